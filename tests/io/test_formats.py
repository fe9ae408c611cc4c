"""Pajek, UCINET, GraphML and R files, and round trips through every writer."""

import numpy as np
import pandas as pd
import pytest
import rdata
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import tiewave as tw
from tiewave.io.attributes import read_stays

pytestmark = pytest.mark.filterwarnings("ignore::tiewave.DataWarning")

VERTICES = '*Vertices 3\n1 "Ann Lee" 0.1 0.2\n2 Bob\n3 "007"\n'
LABELS = 'labels:\n"Ann Lee",Bob,007\n'
DIRECTED = [[0, 1, 1], [1, 0, 0], [0, 0, 0]]
SYMMETRIC = [[0, 1, 1], [1, 0, 0], [1, 0, 0]]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (VERTICES + "*Arcs\n1 2\n2 1 1\n% a remark\n1 3 1.0 c Red\n*Edges\n", DIRECTED),
        (VERTICES + "*ARCSLIST\n1 2 3\n2 1\n", DIRECTED),
        (VERTICES + "*Arcs\n1 3\n*Edges\n1 2\n", DIRECTED),
        (VERTICES + "*Edgeslist\n1 2 3\n", SYMMETRIC),
        (
            "*Network a\n" + VERTICES + "*Matrix\n0 1 1\n1 0 0\n0 0 0\n*Partition p\n*Vertices 3\n1\n1\n2\n",
            DIRECTED,
        ),
        (f"DL N=3\n{LABELS}data:\n0 1 1 1\n0 0 0 0 0", DIRECTED),
        (f"dl n = 3, format = fullmatrix diagonal absent\n{LABELS}data:\n1 1\n1 0\n0 0", DIRECTED),
        (f"DL N=3 FORMAT=LOWERHALF\n{LABELS}DATA:\n0\n1 0\n1 0 0", SYMMETRIC),
        (f"DL N=3 FORMAT=UH DIAGONAL=ABSENT\n{LABELS}DATA:\n1 1\n0", SYMMETRIC),
        (f"dl n=3 format=nodelist1\n{LABELS}data:\n1 2 3\n2 1", DIRECTED),
        (
            'dl n=3 format=edgelist1\nlabels embedded\ndata:\n"Ann Lee" Bob\n"Ann Lee" 007 1\nBob "Ann Lee"',
            DIRECTED,
        ),
        (
            'dl n=3\nlabels embedded\ndata:\n"Ann Lee" Bob 007\nBob 1 0 0\n007 0 0 0\n"Ann Lee" 0 1 1',
            DIRECTED,
        ),
    ],
)
def test_pajek_and_ucinet(saved, content, expected):
    panel = tw.Panel(tw.read_network(saved(content, "network.txt")))
    assert (panel.actors, panel.matrix().to_numpy().tolist()) == (("Ann Lee", "Bob", "007"), expected)


@pytest.mark.parametrize(
    "content",
    [
        '*Vertices 2\n*Arcs :1 "likes"\n1 2\n*Arcs :2 "helps"\n2 1\n',
        "dl n=2 nm=2\nmatrix labels:\nlikes helps\ndata:\n0 1 0 0\n0 0 1 0",
        "dl n=2 nm=2 format=el1\nmatrix labels:\nlikes helps\ndata:\n1 2\n!\n2 1",
    ],
)
def test_several_relations_are_never_merged(saved, content):
    with pytest.raises(tw.DataError, match=r"likes, helps.*objects="):
        tw.read_network(saved(content))
    assert tw.Panel(tw.read_network(saved(content), objects="helps")).matrix().loc[2, 1] == 1


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.net", "*Vertices 2\n*Arcs\n1 3\n", "line 3 has '3' where a vertex"),
        ("a.net", "*Vertices 2\n*Arcs\n1 2 1 [1-3]\n", "time intervals"),
        ("a.net", "*Vertices 2\n*Matrix\n0 1\n", "1 of its 2 rows"),
        ("a.net", "*Vertices 2\n1 a\n2 a\n*Arcs\n", "repeats the label a"),
        ("a.net", "1 2\n", r"no \*Vertices"),
        ("a.dl", "dl n=2\ndata:\n0 1 0", "ends before"),
        ("a.dl", "dl n=2\ndata:\n0 1 0 0 1", "more values"),
        ("a.dl", "dl n=2 format=blockmatrix\ndata:\n", "Unknown format"),
        *(
            (f"a.{suffix}", "not that", "cannot be read as")
            for suffix in ("graphml", "rds", "xlsx", "sav", "dta")
        ),
    ],
)
def test_damaged_files(saved, name, content, message):
    with pytest.raises(tw.DataError, match=message):
        tw.read_network(saved(content, name))


def test_graphml_as_igraph_writes_it(saved):
    content = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
    <key id="a" for="node" attr.name="name" attr.type="string"/>
    <key id="b" for="node" attr.name="age" attr.type="double"><default>12</default></key>
    <key id="c" for="edge" attr.name="Weight" attr.type="double"/>
    <graph edgedefault="directed">
    <node id="n0"><data key="a">Ann</data></node>
    <node id="n1"><data key="a">7</data><data key="b">13</data></node>
    <edge source="n0" target="n1"><data key="c">3</data></edge>
    <edge source="n1" target="n0"><data key="c">1</data></edge></graph></graphml>"""
    panel = tw.Panel(tw.read_network(saved(content, "a.graphml"), ties=">= 2"))
    assert panel.ties()[["sender", "receiver"]].to_numpy().tolist() == [["Ann", 7]]
    assert panel.to_frame()["age"].to_dict() == {"Ann": 12, 7: 13}


def test_r_arrays_lists_and_networks(tmp_path):
    wave = np.array([[0, 1, np.nan], [0, 0, 1], [0, 0, 0]])
    edges = [(1, 2, False), (1, 3, True), (2, 3, False)]
    statnet = {
        "mel": [None, *({"outl": i, "inl": j, "atl": {"na": na}} for i, j, na in edges)],
        "gal": {"n": 3, "directed": True, "bipartite": False},
        "val": [{"na": False, "vertex.names": k} for k in (1, 2, 3)],
    }
    objects = {"cube": np.dstack([wave, wave]), "series": [wave, wave], "net1": statnet, "net2": statnet}
    rdata.write_rda(tmp_path / "a.RData", objects)
    for chosen in ("cube", "series", "net*"):
        panel = tw.Panel(tw.read_network(tmp_path / "a.RData", objects=chosen))
        assert panel.equals(tw.Panel([wave, wave], actors=[1, 2, 3]))


WORDS = st.text("abXé語 ,;=-'0123456789", min_size=1, max_size=5).map(lambda word: f"{word.strip()}z1")
LABEL_LISTS = st.lists(st.integers(0, 999) | WORDS | st.just("007"), min_size=9, max_size=9, unique_by=str)


@st.composite
def panels(draw, values=(0, 0, 0, 1, 1, np.nan, 10, 11)):
    labels = [label for label in draw(LABEL_LISTS) if not str(label).startswith("'")]
    kind, size = (
        draw(st.sampled_from(["directed", "undirected", "two-mode"])),
        draw(st.sampled_from([2, 4, 5, 6])),
    )
    labels += range(1000, 1009)
    shape = (2, size, 3 if kind == "two-mode" else size)
    waves = draw(arrays(float, shape, elements=st.sampled_from(values)))
    if kind != "two-mode":
        waves = np.triu(waves, 1) + (np.tril(waves, -1) if kind == "directed" else np.triu(waves, 1).mT)
    options = {"directed": kind != "undirected", "two_mode": kind == "two-mode"}
    alters = labels[6:9] if kind == "two-mode" else None
    return tw.Panel({"f": tw.Network(list(waves), **options)}, actors=labels[:size], alters=alters), options


@pytest.mark.parametrize("suffix", ["net", "dl", "dat", "csv", "tsv", "graphml"])
@given(st.data())
def test_a_network_survives_the_round_trip(tmp_path_factory, suffix, data):
    panel, options = data.draw(panels((0, 1)) if suffix == "graphml" else panels())
    paths = [tmp_path_factory.getbasetemp() / f"wave{wave}.{suffix}" for wave in panel.waves]
    for wave, path in zip(panel.waves, paths, strict=True):
        panel.write_network(path, wave=wave)
    if suffix in ("net", "dl", "dat"):
        options |= {"missing": 9, "layout": "matrix"}
    roster = (
        {"actors": panel.actors, "alters": panel.alters or None} if suffix in ("dat", "csv", "tsv") else {}
    )
    assert tw.Panel({"f": tw.read_network(paths, **options, **roster)}).equals(panel)


@given(panels((0, 1)), st.sampled_from(",;\t"), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_matrices_and_nominations_survive_the_round_trip(tmp_path_factory, drawn, separator, encoding):
    panel, options = drawn[0].select(waves=[1]), drawn[1]
    path, matrix = tmp_path_factory.getbasetemp() / "table.csv", panel.matrix()
    rows = [[*row.index[row == 1], *[None] * 6][:6] for _, row in matrix.iterrows()]
    named = pd.DataFrame(rows, matrix.index, dtype=object).add_prefix("friend")
    for table, more in (
        (matrix, {"layout": "matrix"}),
        (named, {"nominations": "friend*", "alters": panel.alters or None}),
    ):
        table.to_csv(path, sep=separator, encoding=encoding, decimal="," if separator == ";" else ".")
        assert tw.Panel({"f": tw.read_network(path, actors=panel.actors, **options, **more)}).equals(panel)


def test_a_two_mode_matrix_may_have_named_rows_and_numbered_columns(tmp_path):
    (path := tmp_path / "clubs.csv").write_text("id,101,102,103\nAnn,0,1,1\nBob,1,0,0\n")
    panel = tw.Panel({"clubs": tw.read_network(path, two_mode=True)})
    assert (list(panel.actors), list(panel.alters)) == (["Ann", "Bob"], [101, 102, 103])
    assert panel.matrix().to_numpy().tolist() == [[0, 1, 1], [1, 0, 0]]


@given(st.data())
def test_a_whole_panel_survives_the_round_trip(tmp_path_factory, data):
    bare, options = data.draw(panels())
    size, numbers = len(bare.actors), st.floats(-1e6, 1e6) | st.just(np.nan)
    attributes = {
        "z": data.draw(arrays(float, (size, 2), elements=numbers)),
        "club": data.draw(st.lists(st.sampled_from(["=1+1", "a, b", "Süd"]), min_size=size, max_size=size)),
    }
    arguments = {"alters": bare.alters or None, "actors": bare.actors}
    panel = tw.Panel(
        {"f": tw.Network([bare.matrix(wave=wave) for wave in bare.waves], **options)},
        attributes,
        {"km": 0.5 + data.draw(arrays(float, (size, size), elements=numbers)) ** 2},
        present={bare.actors[0]: (1.25, 2)},
        **arguments,
    )
    folder = tmp_path_factory.getbasetemp()
    panel.write(folder)
    read = tw.Panel(
        {"f": tw.read_network(folder / "f.csv", **options)},
        tw.read_attributes(folder / "actors.csv"),
        {"km": tw.read_dyads(folder / "km.csv")},
        present=read_stays(folder / "present.csv"),
        **arguments,
    )
    assert read.equals(panel)
    assert not pd.read_csv(folder / "actors.csv")["club"].str.startswith("=").any()


@given(panels((0, 1)))
def test_a_graph_survives_the_round_trip(drawn):
    panel, _ = drawn
    assert tw.Panel({"f": [panel.to_networkx(wave=wave) for wave in panel.waves]}).equals(panel)


def test_a_failed_write_leaves_the_old_file(saved, tmp_path):
    path = saved("earlier", "a.net")
    with pytest.raises(tw.DataError, match="cannot hold the label"):
        tw.Panel(np.zeros((2, 2)), actors=['a"b', "c"]).write_network(path)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("earlier", [path])
