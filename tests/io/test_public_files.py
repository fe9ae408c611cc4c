"""Public data, as researchers saved them."""

import check
import numpy as np
import pytest

import tiewave as tw

pytestmark = pytest.mark.filterwarnings("ignore::tiewave.DataWarning")

NEEDED = {
    "class182_networkdata.csv": {"value": "friend_tie", "ties": [1, 2]},
    "Glasgow-friendship.RData": {"ties": [1, 2]},
    "florentine.RData": {"objects": "flomarriage"},
    "samplk.RData": {"objects": "samplk*"},
    "knecht.rda": {"objects": "friendship"},
}


def test_every_file_loads_with_one_call(shared):
    paths = [path for path in (shared / "files").rglob("*") if path.is_file()]
    assert len(paths) == 29
    for path in paths:
        if "attribute" in path.name or (path.parent.name == "glasgow" and path.name not in NEEDED):
            assert tw.Panel({}, tw.read_attributes(path)).data.attributes
        else:
            options = {"missing": 9} if path.parent.name == "siena" else NEEDED.get(path.name, {})
            assert len(tw.Panel(tw.read_network(path, **options)).ties()) >= 20


def test_one_class_in_three_shapes(shared):
    folder = shared / "files" / "classroom"
    pupils = tw.read_attributes(folder / "class555_attributedata.csv")
    first, *others = (
        tw.Panel({"f": tw.read_network(folder / f"class555_{shape}.csv", id_prefix="id")}, pupils)
        for shape in ("matrix", "edgelist", "adjacency_list")
    )
    np.testing.assert_array_equal(
        first.matrix(), np.loadtxt(folder / "class555_matrix.csv", delimiter=",", skiprows=1)
    )
    assert all(map(first.equals, others))


def test_sienas_three_shapes(shared):
    folder = shared / "files" / "siena"
    first, *others = (
        tw.Panel(
            tw.read_network(folder / name, missing=9, actors=range(1, 51) if name == "s50e.dat" else None)
        )
        for name in ("s50-network*.dat", "s50_d*.net", "s50e.dat")
    )
    np.testing.assert_array_equal(first.matrix(wave=2).fillna(9), np.loadtxt(folder / "s50-network2.dat"))
    assert all(map(first.equals, others))


def test_a_class_whose_members_change(shared):
    folder = shared / "files" / "classroom"
    pupils = tw.read_attributes(folder / "class237_sem*_attributes.txt")
    panel = tw.Panel(tw.read_network(folder / "class237_sem*_edgelist.txt"), pupils, present=pupils.listed)
    stays = dict(zip(panel.actors, panel.data.present, strict=True))
    assert (len(stays), stays[125567], stays[127761]) == (26, ((1, 1.5),), ((1.5, 2),))
    assert panel.matrix(wave=2).loc[125567].isna().sum() == 25


def test_non_respondents_in_a_matrix(shared):
    folder = shared / "files" / "classroom"
    network = tw.read_network(folder / "sorority_matrix_wmissingdata.csv", id_prefix="id")
    panel = tw.Panel(network, tw.read_attributes(folder / "sorority_attributes_wmissingdata.csv"))
    assert (panel.matrix().isna().any(axis=1) == panel.to_frame()["missing"]).all()


@pytest.mark.parametrize(
    ("name", "reference"),
    [("samplk.RData", "tergm_samplk"), ("knecht.rda", "knecht"), ("florentine.RData", "ergm_florentine")],
)
def test_r_files_equal_the_reference_data(shared, name, reference):
    ours = tw.Panel(tw.read_network(shared / "files" / name, **NEEDED[name])).data.networks["network"]
    theirs = next(iter(check.load_panel(reference, shared / "reference").data.networks.values()))
    assert ours.kind == theirs.kind
    assert not any((a != b).nnz for a, b in zip(ours.waves, theirs.waves, strict=True))
