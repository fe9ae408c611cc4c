import json

import check
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tiewave as tw
from tiewave.data import descriptives


def random_waves(seed, n, density, count=2):
    return (np.random.default_rng(seed).random((count, n, n)) < density) * (1 - np.eye(n))


@given(st.integers(0, 10**6))
def test_descriptives_leave_out_what_is_missing_or_absent(seed):
    random, x = np.random.default_rng(seed), random_waves(seed, 13, 0.4)
    x[(random.random(x.shape) < 0.1) & ~np.eye(13, dtype=bool)] = np.nan
    z = random.integers(1, 4, (13, 2)).astype(float)
    z[0, 1] = np.nan
    x[:, 12], x[:, :, 12] = 0, 0
    present = [[(1, 2)]] * 12 + [[(1, 1.5)]]
    described = tw.Panel({"net": list(x)}, {"z": z}, present=present).describe()
    before, after = x[:, :12, :12] + np.diag([np.nan] * 12)
    ties, wave = np.nan_to_num(after), described.networks.loc["net", 2]
    paths, both = ties @ ties, before + after
    assert wave["density"] == pytest.approx(np.nanmean(after))
    assert wave["missing"] == pytest.approx((np.isnan(after).sum() - 12) / 132)
    assert wave["reciprocity"] == pytest.approx(np.nanmean(after.T[after == 1]))
    assert wave["transitivity"] == pytest.approx(np.nansum(paths * after) / paths[~np.isnan(after)].sum())
    assert described.jaccard.item() == pytest.approx((both == 2).sum() / (both > 0).sum())
    centred = z[1:12, 1] - z[1:12, 1].mean()
    assert described.moran.loc["net", "z"][2] == pytest.approx(
        np.outer(centred, centred)[ties[1:, 1:] > 0].mean() / centred.var()
    )
    assert described.behaviour_changes["up"].item() == (np.diff(z[1:12]) > 0).sum()


def test_an_undirected_tie_counts_once(monkeypatch):
    monkeypatch.setattr(descriptives, "_PATHS_AT_ONCE", 100)
    graph = nx.gnm_random_graph(30, 80, seed=1)
    wave = tw.Panel({"net": [graph]}).describe().networks.iloc[0]
    assert wave[["ties", "density", "transitivity"]].tolist() == pytest.approx(
        [80, nx.density(graph), nx.transitivity(graph)]
    )


def test_words_for_thin_and_fast_data(school):
    def warnings(waves):
        return " ".join(tw.Panel({"net": list(waves)}).describe().warnings)

    first, second = random_waves(1, 30, 0.1)
    assert "period 1: ties change too fast" in warnings([first, second])
    assert "no tie changes" in warnings([first, first])
    assert "thin" in warnings(random_waves(1, 30, 0.01))
    assert "fast" not in warnings([first, np.maximum(first, random_waves(2, 30, 0.7)[0])])
    assert not school.describe().warnings


@pytest.mark.parametrize(
    ("name", "network", "color"),
    [("composition32", None, "drink"), ("twomode30", "clubs", "age"), ("ergm_undirected", None, "group")],
)
def test_every_kind_of_panel_is_described_and_drawn(name, network, color):
    panel = check.load_panel(name)
    assert "Mean degree" in str(panel.describe()) and json.dumps(panel.describe().to_dict(), allow_nan=False)
    figure, data = panel.plot(network, color), panel.data
    dots = [{tuple(dot) for part in axes.collections for dot in part.get_offsets()} for axes in figure.axes]
    assert list(map(len, dots)) == [
        data.present_at(k + 1).sum() + len(data.alters) for k in range(len(data.waves))
    ]
    assert len(set.union(*dots)) == len(data.actors) + len(data.alters)  # everyone keeps one place


def test_panels_with_little_in_them():
    empty = tw.Panel({"net": tw.Network([np.zeros((3, 3))] * 2, directed=True)})
    assert np.isnan(empty.describe().jaccard.item()) and len(empty.plot().axes) == 2
    assert "Steps in all" in str(tw.Panel(attributes={"z": [[1, 2], [2, 2], [1, 1]]}).describe())
    with pytest.raises(tw.DataError, match="Unknown attribute"):
        empty.plot(color="sex")
