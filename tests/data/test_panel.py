"""Panels from arrays, frames and graphs; the data rows of the known pitfalls."""

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import tiewave as tw

NAMES = list("abcdef")
RANDOM = np.random.default_rng(5)
WAVES = [(RANDOM.random((6, 6)) < 0.4) * (1 - np.eye(6)) for _ in range(3)]
FRAMES = [pd.DataFrame(wave, NAMES, NAMES) for wave in WAVES]
DISTANCE = pd.DataFrame(RANDOM.random((6, 6)) * (1 - np.eye(6)), NAMES, NAMES)
AGE = pd.Series(np.arange(10.0, 16), NAMES)


class IGraph:
    """As much of igraph's interface as a panel uses."""

    class Sequence(dict):
        def attributes(self):
            return list(self)

    def __init__(self, matrix, **vertices):
        self.matrix, self.vs, self.es = matrix, self.Sequence(vertices), self.Sequence()

    def is_directed(self):
        return True

    def vcount(self):
        return len(self.matrix)

    def get_edgelist(self):
        return [tuple(pair) for pair in np.argwhere(self.matrix)]


def graph(frame):
    return nx.from_pandas_adjacency(frame, nx.DiGraph)


SHAPES = {
    "arrays": lambda: WAVES,
    "nested lists": lambda: [wave.tolist() for wave in WAVES],
    "waves first": lambda: np.stack(WAVES),
    "waves last": lambda: np.dstack(WAVES),
    "Boolean": lambda: [wave == 1 for wave in WAVES],
    "sparse": lambda: [sparse.csc_matrix(wave) for wave in WAVES],
    "shuffled frames": lambda: [frame.iloc[::-1, [2, 0, 1, 5, 4, 3]] for frame in FRAMES],
    "polars": lambda: [pl.DataFrame(wave, NAMES, orient="row") for wave in WAVES],
    "polars with ids": lambda: [
        pl.DataFrame(wave, NAMES, orient="row").insert_column(0, pl.Series("who", NAMES)).reverse()
        for wave in WAVES
    ],
    "networkx": lambda: [graph(frame.iloc[::-1, ::-1]) for frame in FRAMES],
    "igraph": lambda: [IGraph(wave[::-1, ::-1], name=NAMES[::-1]) for wave in WAVES],
    "tie table": lambda: tw.read_network(tw.Panel({"f": FRAMES}).ties().iloc[::-1], no_answer=False),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_waves(shape):
    panel = tw.Panel({"f": SHAPES[shape]()}, actors=NAMES)
    assert panel.equals(tw.Panel({"f": FRAMES}))
    for stored, wave in zip(panel.data.networks["f"].waves, WAVES, strict=True):
        assert stored.dtype == np.int8
        assert stored.has_canonical_format
        assert (stored.toarray() == wave).all()


@pytest.mark.parametrize("shape", ["arrays", "tie table", "networkx"])
def test_every_shape_gives_the_same_statistics(shape):
    model = tw.SAOM(tw.Panel({"f": SHAPES[shape]()}, {"age": AGE}), "f ~ recip + altX(age)")
    later = WAVES[1] + WAVES[2]
    assert model.statistics()["f: density"] == later.sum()
    assert model.statistics()["f: altX(age)"] == pytest.approx(later.sum(axis=0) @ (AGE - AGE.mean()))


@given(st.permutations(NAMES), st.permutations(NAMES))
def test_covariates_are_matched_by_label(rows, columns):
    panel = tw.Panel({"f": FRAMES}, {"age": AGE[rows]}, {"distance": DISTANCE.loc[rows, columns]})
    assert (panel.data.attributes["age"][:, 0] == AGE).all()
    assert (panel.data.dyads["distance"][0].toarray() == DISTANCE.to_numpy()).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"dyads": {"d": DISTANCE.drop(index="c", columns="c")}}, "lacks the actor c"),
        ({"dyads": {"d": DISTANCE.rename(index={"c": "b"})}}, "repeats the label b"),
        ({"dyads": {"d": np.ones((5, 5))}}, "covers 5 actors"),
        ({"dyads": {"d": [DISTANCE] * 4}}, "4 matrices"),
        ({"attributes": {"age": AGE.rename({"c": "C"})}}, "'c' is not 'C'"),
        ({"attributes": {"age": {**AGE, "z": 1}}}, "actor z, who is in no network"),
        ({"attributes": {"age": np.ones((3, 6))}}, "transpose"),
        ({"attributes": {"age": np.ones((6, 4))}}, "4 columns"),
        ({"attributes": {"age": [1, 2, 3, 4, 5, "n/a"]}}, "mixes numbers with text"),
        ({"attributes": {"age": [1, 2, 3, 4, 5, np.inf]}}, "infinite"),
        ({"attributes": {"f": AGE}}, "Two variables are called f"),
        ({"waves": [2019, 2020]}, "2 labels"),
        ({"present": [[(2019, 2020)]] * 6}, "Times run from 1 to 3"),
        ({"actors": NAMES[:5]}, "has f, not on the roster"),
        ({"alter_attributes": {"size": [1]}}, "no network is two-mode"),
        ({"atributes": {}}, "Did you mean attributes"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(tw.TiewaveError, match=message):
        tw.Panel({"f": FRAMES}, **arguments)


def test_counts_are_never_binarised_in_silence():
    counts = np.array([[0, 3, 1], [9, 0, 2], [10, 0, 0]])
    with pytest.raises(tw.DataError, match=r"values 2, 3, 9.*ties="):
        tw.Panel(counts)
    with pytest.raises(tw.DataError, match="ties="):
        tw.Panel(nx.karate_club_graph())
    with pytest.raises(tw.DataError, match="structural=True or structural=False"):
        tw.Panel(tw.Network(counts, ties=">= 2", missing=9))

    def codes(**options):
        return (
            tw.Panel(tw.Network(counts, missing=9, **options))
            .data.networks["network"]
            .waves[0]
            .toarray()
            .tolist()
        )

    assert codes(ties=[1, 2]) == [[0, 0, 1], [9, 0, 1], [10, 0, 0]]
    assert codes(ties=">= 2", structural=False) == [[0, 1, 0], [9, 0, 1], [1, 0, 0]]
    assert codes(ties=lambda value: value < 3) == [[0, 0, 1], [9, 0, 1], [10, 0, 0]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("filler", [0, np.nan, 10])
def test_a_meaningless_diagonal_passes_quietly(filler):
    wave = WAVES[0].copy()
    np.fill_diagonal(wave, filler)
    assert tw.Panel(wave).equals(tw.Panel(WAVES[0]))


def test_a_self_nomination_is_reported_and_kept_in_the_notes():
    wave = FRAMES[0].copy()
    wave.loc["d", "d"] = 1
    with pytest.warns(tw.DataWarning, match="self-nomination of d") as caught:
        panel = tw.Panel(wave)
    assert caught[0].filename == __file__
    assert panel.equals(tw.Panel(FRAMES[0]))
    assert "self-nomination of d" in panel.data.notes[0]


def test_kinds_are_inferred_or_stated():
    def kind(network):
        found = tw.Panel(network).data.networks["network"]
        return found.kind, found.inferred

    symmetric = np.maximum(WAVES[0], WAVES[0].T)
    assert kind(symmetric) == ("undirected", True)
    assert kind([symmetric, WAVES[0]]) == ("directed", True)
    assert kind(nx.DiGraph(symmetric)) == ("directed", False)
    assert kind(np.ones((3, 5))) == ("two-mode", True)
    assert kind(tw.Network(np.eye(3), two_mode=True)) == ("two-mode", False)
    assert kind(nx.davis_southern_women_graph()) == ("two-mode", False)
    with pytest.raises(tw.DataError, match="symmetrize"):
        tw.Panel(tw.Network(WAVES[0], directed=False))
    with pytest.raises(tw.DataError, match="two_mode="):
        tw.Panel(FRAMES[0].drop(index="a"))


@pytest.mark.parametrize(("rule", "expected"), [("either", [1, 1, 9]), ("both", [0, 9, 0])])
def test_symmetrizing_keeps_what_is_unknown(rule, expected):
    wave = np.array([[0, 1, 1], [0, 0, np.nan], [np.nan, 0, 0]])
    stored = tw.Panel(tw.Network(wave, symmetrize=rule)).data.networks["network"].waves[0].toarray()
    assert (stored == stored.T).all()
    assert stored[np.triu_indices(3, 1)].tolist() == expected


def test_masks_and_na_are_missing():
    masked = np.ma.masked_array([[0, 1], [0, 0]], [[0, 0], [1, 0]])
    nullable = pd.DataFrame([[0, 1], [None, 0]], dtype="Int64")
    attributes = {
        "x": np.ma.masked_equal([1, 9], 9),
        "y": pd.array([None, True]),
        "z": pd.Series(["u", pd.NA]),
    }
    data = tw.Panel([masked, nullable], attributes).data
    assert [wave.toarray().tolist() for wave in data.networks["network"].waves] == [[[0, 1], [9, 0]]] * 2
    np.testing.assert_array_equal(
        np.c_[data.attributes["x"], data.attributes["y"]], [[1, np.nan], [np.nan, 1]]
    )
    assert data.attributes["z"].tolist() == [["u"], [None]]


def test_labels_match_across_types_but_keep_their_zeros():
    wave = pd.DataFrame([[0, 1], [0, 0]], [7, "007"], ["7", "007"])
    panel = tw.Panel(wave, {"x": {"007": 2, 7.0: 1}})
    assert panel.actors == (7, "007")
    assert panel.data.attributes["x"].tolist() == [[1], [2]]


def test_numbered_nodes_out_of_order_beside_a_bare_array_are_refused():
    shuffled = nx.DiGraph([(2, 0), (0, 1)])
    with pytest.raises(tw.DataError, match="order in doubt"):
        tw.Panel(shuffled, {"x": [5, 6, 7]})
    assert tw.Panel(shuffled, {"x": [5, 6, 7]}, actors=range(3)).to_frame()["x"].to_dict() == {
        0: 5,
        1: 6,
        2: 7,
    }


def test_attributes_in_a_frame_and_on_nodes():
    table = pl.DataFrame({"id": NAMES, "sex": list("ffmmff"), "z1": [1] * 6, "z2": [2] * 6, "z3": range(6)})
    attributes = tw.Panel({"f": FRAMES}, table.reverse()).data.attributes
    assert attributes["sex"][:, 0].tolist() == list("ffmmff")
    assert attributes["z"][4].tolist() == [1, 2, 4]
    graphs = [graph(frame) for frame in FRAMES]
    for wave, one in enumerate(graphs):
        nx.set_node_attributes(one, AGE.to_dict(), "age")
        nx.set_node_attributes(one, wave, "mood")
    carried = tw.Panel(graphs).data.attributes
    assert (carried["age"].shape, carried["mood"][0].tolist()) == ((6, 1), [0, 1, 2])


def test_an_attribute_of_one_mode_only():
    clubs = pd.DataFrame([[1, 0], [1, 1], [0, 0]], list("abc"), ["chess", "choir"])
    panel = tw.Panel({"clubs": clubs}, alter_attributes={"fee": {"choir": 2, "chess": 5}})
    assert tw.ERGM(panel, 'clubs ~ b2cov("fee")').statistics().tolist() == [12]


def test_waves_go_by_label():
    smoke = pd.DataFrame({2021: 3, 2019: 1, 2020: 2}, NAMES)
    years = dict(zip((2019, 2020, 2021), FRAMES, strict=True))
    panel = tw.Panel({"f": years, "g": dict(reversed(years.items()))}, {"smoke": smoke})
    assert panel.waves == (2019, 2020, 2021)
    assert panel.data.attributes["smoke"][0].tolist() == [1, 2, 3]
    assert panel.ties("f").equals(panel.ties("g"))
    with pytest.warns(tw.DataWarning, match="no values for wave 1"):
        late = tw.Panel(FRAMES, {"z": pd.DataFrame({"t2": 5, "t3": 6}, NAMES)})
    np.testing.assert_array_equal(late.data.attributes["z"][0], [np.nan, 5, 6])


def test_a_behaviour_alone():
    panel = tw.Panel({}, {"smoke": np.ones((4, 3)), "age": np.ones(4)})
    assert (panel.actors, panel.waves, dict(panel.data.networks)) == ((0, 1, 2, 3), (1, 2, 3), {})


def test_presence_in_each_form():
    table = np.ones((6, 3), bool)
    table[0, 0] = table[1, 1] = False
    spans = [[(1.5, 3)], [(1, 1.5), (2.5, 3)], *[[(1, 3)]] * 4]
    stays = pd.DataFrame([("b", 2.5, 3), ("a", 1.5, 3), ("b", 1, 1.5)], columns=["id", "join", "leave"])
    for present in (
        table,
        pd.DataFrame(table, NAMES).iloc[::-1],
        spans,
        {"b": spans[1], "a": (1.5, 3)},
        stays,
        "here",
    ):
        assert tw.Panel(FRAMES, {"here": table}, present=present).data.present == tuple(map(tuple, spans))
    assert tw.Panel(FRAMES, present=np.ones((6, 3), bool)).data.present is None


def test_an_actor_that_a_wave_lacks_is_absent_and_missing():
    with pytest.warns(tw.DataWarning, match="Wave 1 does not list f"):
        panel = tw.Panel([FRAMES[0].iloc[:5, :5], FRAMES[1]])
    assert panel.data.present[5] == ((1.5, 2),)
    assert panel.matrix(wave=1).isna().sum().tolist() == [1, 1, 1, 1, 1, 5]


def test_selecting_actors_and_waves():
    whole = tw.Panel(FRAMES, {"z": np.arange(18).reshape(6, 3)}, {"d": DISTANCE}, present={"e": (2.5, 3)})
    kept = ["e", "a", "c"]
    expected = tw.Panel(
        {"network": {wave: FRAMES[wave - 1].loc[kept, kept] for wave in (1, 3)}},
        {"z": [[12, 14], [0, 2], [6, 8]]},
        {"d": DISTANCE.loc[kept, kept]},
        present={"e": (1.75, 2)},
    )
    assert whole.select(kept, waves=[1, 3]).equals(expected)
    assert not whole.select(kept, waves=[1, 2]).equals(expected)


def test_groups_store_no_missing_ties_between_them():
    size = 30_000
    pupils = pd.DataFrame({"id": range(size), "school": np.arange(size) // 300})
    ties = pd.DataFrame({"sender": range(0, size, 2), "receiver": range(1, size, 2)})
    network = tw.read_network(ties, no_answer=True, two_mode=False)
    with pytest.raises(tw.DataError, match=r"limit.*Panel\.groups"):
        tw.Panel({"f": network}, pupils)
    groups = tw.Panel.groups("school", {"f": network}, pupils)
    assert list(groups) == list(range(100))
    assert groups[7].data.networks["f"].missing(0).nnz == 150 * 299


def test_ties_between_groups_are_counted():
    crossing = int(sum(wave[:3, 3:].sum() + wave[3:, :3].sum() for wave in WAVES))
    with pytest.warns(tw.DataWarning, match=f"left out {crossing} ties between"):
        groups = tw.Panel(FRAMES, {"class": list("xxxyyy")}).split("class")
    assert groups["y"].matrix(wave=2).to_numpy().tolist() == WAVES[1][3:, 3:].tolist()


def test_sparse_input_stays_sparse_and_limits_hold():
    size = tw.limits.MAX_ACTORS
    wave = sparse.eye_array(size, k=1)
    assert tw.Panel(wave, dyads={"d": wave}).data.networks["network"].waves[0].nnz == size - 1
    with pytest.raises(tw.DataError, match="limit"):
        tw.Panel(sparse.eye_array(size + 1, k=1))
    with pytest.raises(tw.DataError, match="limit"):
        tw.Panel([WAVES[0]] * (tw.limits.MAX_WAVES + 1))


def test_the_panel_does_not_share_the_users_arrays():
    age, wave = np.ones(6), sparse.csr_array(WAVES[0])
    panel = tw.Panel(wave, {"age": age})
    age[:], wave.data[:] = 2, 0
    assert panel.equals(tw.Panel(WAVES[0], {"age": np.ones(6)}))


def test_an_ergm_attribute_with_missing_values_names_the_actors():
    sex = dict(zip(range(12), ["f", "m"] * 5 + [None, None], strict=True))
    with pytest.raises(tw.TiewaveError, match="10, 11"):
        tw.ERGM(
            tw.Panel({"g": nx.cycle_graph(12)}, {"sex": sex}), 'g ~ edges + nodematch("sex")'
        ).statistics()


@pytest.mark.parametrize(("formula", "advice"), [("f ~ recipp", "recip"), ("f ~ egoX(agee)", "age")])
def test_a_misspelt_name_gets_the_nearest(formula, advice):
    with pytest.raises(tw.TiewaveError, match=f"Did you mean.* {advice}[ ?]"):
        tw.SAOM(tw.Panel({"f": FRAMES}, {"age": AGE}), formula)
