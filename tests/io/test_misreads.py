"""Input that has a plausible wrong reading gets the right one, or an error that names the cause."""

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

import tiewave as tw

pytestmark = pytest.mark.filterwarnings("ignore::tiewave.DataWarning")

PADDED = "id,friend1,friend2\n1,2,3\n2,1,0\n3,0,0\n"
DIRECTED = [[0, 1, 1], [1, 0, 0], [0, 0, 0]]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (PADDED, DIRECTED),
        (PADDED.replace("0", "-"), DIRECTED),
        (",a,b,c\na,-,1,1\nb,1,-,0\nc,0,0,-\n", DIRECTED),
        ("node1,node2\nP1,P2\nP1,P3\nP2,P1\n", DIRECTED),
        ("P1,P2\nP1,P3\nP2,P1\n", DIRECTED),
        ("source,ego,alter\nweb,1,2\nweb,1,3\npaper,2,1\n", DIRECTED),
        (",a,b,c\na,0,,\nb,1,0,\nc,1,0,0\n", [[0, 1, 1], [1, 0, 0], [1, 0, 0]]),
    ],
)
def test_the_right_reading(saved, content, expected):
    assert tw.Panel(tw.read_network(saved(content))).matrix().to_numpy().tolist() == expected


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (PADDED.replace("0", "-9"), {}, "'-9' is named, but looks like a code"),
        ("from,to\n1,2\n2,999\n", {}, "'999' is named"),
        ('ego,alter\n1,"2,3"\n2,1\n3,1\n', {}, "several actors"),
        ("from,to,relation\n1,2,friend\n2,3,enemy\n", {}, "several kinds"),
        ("from,to,close\n1,2,1\n2,3,\n", {}, "further columns"),
        ("from,to,close\n1,2,T\n2,3,F\n", {}, "further columns"),
        (",V1,V2\n1,2,1\n2,4,1\n3,1,2\n4,1,3\n", {}, "cannot be told"),
        ("id,best,friend2,friend3\n1,2,3,4\n2,1,3,\n3,1,2,\n4,3,1,2\n", {}, "hold the nominations"),
        ("id,f11,f12,f21,f22\n1,2,3,4,\n2,1,,3,\n3,1,2,,\n4,3,1,2,\n", {}, "hold the nominations"),
        ("id,f1,f2,f_count\n1,2,3,2\n2,1,,1\n3,1,2,2\n", {"nominations": "f*"}, "different kinds"),
        ("name,nr,f1,f2\nA,1,2,3\nB,2,1,\nC,3,1,\nD,4,1,\n", {"nominations": "f*"}, "ids in id="),
        ("id,1,2,3,4\n1,0,1,0,0\n2,1,0,0,0\n4,0,0,1,0\n", {}, "two_mode=False"),
        ("id,sex,1,2,3\n1,0,0,1,0\n2,1,1,0,0\n3,1,0,1,0\n", {}, r"differ \(sex\)"),
    ],
)
def test_refused(saved, content, options, message):
    with pytest.raises(tw.DataError, match=message):
        tw.Panel(tw.read_network(saved(content), **options))


@pytest.mark.parametrize(
    ("names", "is_clear"),
    [
        (["w2", "w10"], True),
        (["w2019-10", "w2020-03"], True),
        (["w_pre", "w_post"], False),
        (["w1", "w1 - Copy"], False),
        (["w10-2019", "w03-2020"], False),
        (["w1_class1", "w1_class2", "w2_class1"], False),
    ],
)
def test_a_pattern_must_tell_the_order(saved, tmp_path, names, is_clear):
    for number, name in enumerate(names, 2):
        saved(f"from,to\n1,{number}\n", f"{name}.csv")
    if is_clear:
        assert tw.Panel(tw.read_network(tmp_path / "w*.csv")).ties().receiver.tolist() == [2, 3]
    else:
        with pytest.raises(tw.DataError, match="do not tell the order"):
            tw.read_network(tmp_path / "w*.csv")


def test_numbered_waves_are_in_order_whatever_that_of_the_files(saved):
    files = [saved(f"from,to,wave\n1,2,{wave}\n", f"{wave}.csv") for wave in (2020, 2019)]
    assert tw.Panel(tw.read_network(files)).waves == (2019, 2020)


def test_a_gap_in_a_full_matrix_is_no_zero(saved):
    km = tw.read_dyads(saved(",a,b,c\na,,2,3\nb,2,,\nc,3,,\n"))
    values = tw.Panel({}, {"x": {"a": 1, "b": 2, "c": 3}}, {"km": km}).data.dyads["km"][0].toarray()
    np.testing.assert_array_equal(values, [[0, 2, 3], [2, 0, np.nan], [3, np.nan, 0]])


@pytest.mark.parametrize("content", ["name\nAnn Lee\nBob\n", "Ann Lee\nBob\n", "Pupil ID\nAnn Lee\nBob\n"])
def test_a_roster_of_names(saved, content):
    network = tw.read_network(saved("from,to\nBob,Ann Lee\n"), actors=saved(content, "roster.txt"))
    assert tw.Panel(network).actors == ("Ann Lee", "Bob")


def test_a_frames_ids_are_never_matched_by_position():
    wave = pd.DataFrame(DIRECTED, [11, 12, 13], [11, 12, 13])
    pupils = pd.DataFrame({"Student ID": [13, 11, 12], "age": [3, 1, 2]})
    assert tw.Panel(wave, pupils).to_frame().to_dict("list") == {"age": [1, 2, 3]}
    with pytest.raises(tw.DataError, match="'nr' holds the actors' ids"):
        tw.Panel(wave, pupils.rename(columns={"Student ID": "nr"}))
    with pytest.raises(tw.DataError, match="list of ties"):
        tw.Panel(pd.DataFrame({"from": [0, 1, 1], "to": [1, 0, 1]}))


def test_long_ids_beside_gaps_in_polars():
    a, b = 2**56 + 1, 2**56 + 2
    frame = pl.DataFrame({"from": [a, b], "to": [b, None]})
    assert tw.Panel(tw.read_network(frame)).actors == (a, b)


def test_a_point_does_not_become_a_thousands_mark(saved):
    frame = pd.DataFrame({"id": [1, 2, 3], "x": [1.234, 2.345, 3.456], "clubs": ["1,5", "a", "b"]})
    assert tw.read_attributes(frame)["x"].tolist() == [1.234, 2.345, 3.456]
    for source in (saved(frame.to_csv(index=False)), frame.assign(x=["1.200", "35.000", "950"])):
        with pytest.raises(tw.DataError, match="decimals or thousands"):
            tw.read_attributes(source)


def test_a_row_that_spss_declares_missing(tmp_path):
    frame = pd.DataFrame({"id": [1, 2, 3], "friend1": [2, 99, None], "friend2": [None, 99, None]})
    pyreadstat.write_sav(frame, tmp_path / "a.sav", missing_ranges={"friend1": [99], "friend2": [99]})
    panel = tw.Panel(tw.read_network(tmp_path / "a.sav", nominations="friend*"))
    assert panel.matrix().isna().sum(axis=1).tolist() == [0, 2, 0]


def test_columns_by_year_go_with_waves_that_have_no_labels(saved):
    pupils = tw.read_attributes(saved("id,smoke2020,smoke2019\n0,2,1\n1,2,1\n2,3,1\n"))
    panel = tw.Panel([DIRECTED, DIRECTED], pupils)
    assert panel.data.attributes["smoke"].tolist() == [[1, 2], [1, 2], [1, 3]]


@pytest.mark.parametrize(
    ("sections", "message"),
    [('*Arcs "like"\n1 2\n*Arcs "hate"\n2 1\n', "holds like, hate"), ("*Matrix\n0 1\n0 0\n" * 2, "second")],
)
def test_pajeks_relations_are_not_merged(saved, sections, message):
    with pytest.raises(tw.DataError, match=message):
        tw.read_network(saved(f"*Vertices 2\n{sections}", "a.net"))


def test_ucinets_code_for_missing(saved):
    panel = tw.Panel(tw.read_network(saved("dl n=2\ndata:\n0 1E38\n1 0\n", "a.dl"), ties="> 0"))
    np.testing.assert_array_equal(panel.matrix(), [[0, np.nan], [1, 0]])
