"""Tables as people save them give the clean file's result, or an error that names the cause."""

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

import tiewave as tw

pytestmark = pytest.mark.filterwarnings("ignore::tiewave.DataWarning")

IDS = ["Zoé", "Ann Lee", "Bob", "Jürgen", "Eli"]
TIES = {("Zoé", "Ann Lee"), ("Zoé", "Bob"), ("Ann Lee", "Zoé"), ("Jürgen", "Eli"), ("Eli", "Bob")}
TABLES = {
    "ties": [["sender", "receiver"], *map(list, sorted(TIES))],
    "valued": [["from", "to", "weight"], *([*tie, "1.5"] for tie in sorted(TIES))],
    "nominations": [["id", "friend1", "friend2"]]
    + [[ego, *[*sorted(b for a, b in TIES if a == ego), "", ""][:2]] for ego in IDS],
    "matrix": [["", *IDS]] + [[ego, *(str(int((ego, alter) in TIES)) for alter in IDS)] for ego in IDS],
    "attributes": [["id", "height", "sex"]] + [[ego, f"1.{k + 5}", "fm"[k % 2]] for k, ego in enumerate(IDS)],
}


def text(rows, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


HABITS = {
    "clean": text,
    "semicolons and decimal commas": lambda rows: text(rows, ";").replace(".", ","),
    "quoted decimal commas": lambda rows: text([[f'"{x.replace(".", ",")}"' for x in row] for row in rows]),
    "tabs": lambda rows: text(rows, "\t"),
    "Windows line ends": lambda rows: text(rows, end="\r\n"),
    "old Mac line ends": lambda rows: text(rows, end="\r"),
    "no last line end": lambda rows: text(rows)[:-1],
    "byte-order mark": lambda rows: text(rows).encode("utf-8-sig"),
    "Windows-1252": lambda rows: text(rows).encode("cp1252"),
    "UTF-16": lambda rows: text(rows, "\t", "\r\n").encode("utf-16"),
    "separate accents": lambda rows: text(rows).replace("é", "e\u0301", 1),
    "title": lambda rows: "Survey of class 3b\n\n" + text(rows),
    "title with separators": lambda rows: (
        "Survey 2019, spring;;\nExported by;Office;\n;;\n" + text(rows, ";")
    ),
    "separator line": lambda rows: "sep=;\n" + text(rows, ";"),
    "empty rows": lambda rows: text([*rows[:2], [""], ["", ""], *rows[2:], [" "]]),
    "empty columns": lambda rows: text([["", *row, ""] for row in rows]),
    "stray spaces": lambda rows: text([[f" {x} " for x in row] for row in rows]),
    "capitals": lambda rows: text([[x.upper() for x in rows[0]], *rows[1:]]),
}


def pairs(panel, wave=1, value=1):
    ties = panel.ties().fillna({"value": 9}).query("wave == @wave and value == @value")
    return set(zip(ties.sender, ties.receiver, strict=True))


def check(table, source):
    if table == "attributes":
        frame = tw.Panel({}, tw.read_attributes(source)).to_frame()
        assert frame.to_dict("split") == {
            "index": IDS,
            "columns": ["height", "sex"],
            "data": [[1.5, "f"], [1.6, "m"], [1.7, "f"], [1.8, "m"], [1.9, "f"]],
        }
    else:
        panel = tw.Panel(tw.read_network(source, ties=[1.5 if table == "valued" else 1]))
        assert (set(panel.actors), pairs(panel), len(panel.ties())) == (set(IDS), TIES, len(TIES))


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("table", TABLES)
def test_a_habit_of_saving_changes_nothing(saved, table, habit):
    check(table, saved(HABITS[habit](TABLES[table])))


@pytest.mark.parametrize("table", TABLES)
def test_frames_and_spreadsheets(saved, tmp_path, table):
    path = saved(text(TABLES[table]))
    frame = pd.read_csv(path, index_col=0 if table == "matrix" else None)
    check(table, frame)
    check(table, pl.read_csv(path))
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame(["How this was made"]).to_excel(book, sheet_name="Read me")
        frame.to_excel(book, sheet_name="Data", index=table == "matrix", startrow=2, startcol=1)
        book.sheets["Data"]["A1"] = "Survey of class 3b"
    check(table, tmp_path / "book.xlsx")


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_spss_and_stata(tmp_path, suffix):
    path = tmp_path / f"pupils.{suffix}"
    frame = pd.DataFrame({"ID": [7.0, 8.0], "Smoke": [2.0, np.nan], "School": ["Süd", "Ost"]})
    getattr(pyreadstat, f"write_{suffix}")(frame, str(path))
    read = tw.Panel({}, tw.read_attributes(path)).to_frame()
    assert read.fillna(-1).to_dict("index") == {
        7: {"smoke": 2, "school": "Süd"},
        8: {"smoke": -1, "school": "Ost"},
    }


def test_spss_missing_codes_are_missing(tmp_path):
    frame = pd.DataFrame({"id": [1.0, 2.0], "smoke": [2.0, 9.0]})
    pyreadstat.write_sav(frame, str(tmp_path / "a.sav"), missing_ranges={"smoke": [9]})
    assert tw.read_attributes(tmp_path / "a.sav")["smoke"].isna().tolist() == [False, True]


def test_short_utf8_is_not_taken_for_another_encoding(saved):
    assert tw.Panel(tw.read_network(saved("from,to\n葫帘纷廉,Bob\n"))).actors == ("Bob", "葫帘纷廉")


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("1 2\n2 3\n1 3\n", {}, {(1, 2), (2, 3), (1, 3)}),
        ("# made in 2019\n# three ties\n1 2\n2 3\n1 3\n", {}, {(1, 2), (2, 3), (1, 3)}),
        ("Ties of the class\nwho whom\n1 2\n2 3\n1 3\n", {}, {(1, 2), (2, 3), (1, 3)}),
        ("a,b\nb,c\na,c\n", {}, {("a", "b"), ("b", "c"), ("a", "c")}),
        ("s1,s2\ns3,s4\ns5,s6\n", {}, {("s1", "s2"), ("s3", "s4"), ("s5", "s6")}),
        ("to,from\n1,2\n", {}, {(2, 1)}),
        ("Collected by,Ann\nfrom,to\nAnn,Bob\n", {}, {("Ann", "Bob")}),
        ("Ann,Bob\nBob,Head\nAnn,Head\n", {}, {("Ann", "Bob"), ("Bob", "Head"), ("Ann", "Head")}),
        ("Source,Target,Type,Id,Weight\n2,1,Undirected,0,1\n2,3,Undirected,1,1\n", {}, {(1, 2), (2, 3)}),
        ("from,to\n007,7\n7.0,1e+05\n", {}, {("007", 7), (7, 100000)}),
        ("from,to\nNA,ZA\nZA,NA\nZA,BW\nBW,ZW\nZW,MZ\n", {"directed": True}, None),
        ("from,to,kind\n1,2,friend\n2,3,foe\n", {"only": {"Kind": "Friend"}}, {(1, 2)}),
        ("from,to,age\n1,2,0\n", {"value": False}, {(1, 2)}),
        ("from,to\n1,2\n2,1\n3,2\n", {"directed": False}, {(1, 2), (2, 3)}),
        ("from,to\n1,2\n2,1\n3,2\n", {"symmetrize": "both"}, {(1, 2)}),
        ("from,club\n1,1\n2,chess\n", {"two_mode": True}, {(1, 1), (2, "chess")}),
        ("1 2 3\n2 3\n3\n", {"layout": "nominations"}, {(1, 2), (1, 3), (2, 3)}),
        ("id,f1,f2\n1,2\n2,1,3,4\n3\n4\n", {}, {(1, 2), (2, 1), (2, 3), (2, 4)}),
        ("0 1 0\n0 0 1\n0 0 0\n", {}, {(1, 2), (2, 3)}),
        ("7,8,9\n0,1,0\n0,0,1\n0,0,0\n", {}, {(7, 8), (8, 9)}),
        ("id,7,8,9\n9,0,0,0\n7,0,1,0\n8,0,0,1\n", {}, {(7, 8), (8, 9)}),
        ("0,7,8,9\n7,0,1,0\n8,0,0,1\n9,0,0,0\n", {}, {(7, 8), (8, 9)}),
        ("Wave 1\n,7,8,9\n7,0,1,0\n8,0,0,1\n9,0,0,0\n", {}, {(7, 8), (8, 9)}),
        ('"X7" "X8" "X9"\n"7" 0 1 0\n"8" 0 0 1\n"9" 0 0 0\n', {}, {(7, 8), (8, 9)}),
        ('"","V1","V2","V3"\n"a",0,1,0\n"b",0,0,1\n"c",0,0,0\n', {}, {("a", "b"), ("b", "c")}),
        (",a,b,c\na,,1,\nb,,,1\nc,,,\n", {}, {("a", "b"), ("b", "c")}),
        (",a,b,c,Remarks\na,0,1,0,ill\nb,0,0,1,\nc,0,0,0,\n", {}, {("a", "b"), ("b", "c")}),
        (
            "id,chess,choir\na,1,0\nb,0,1\nc,0,1\n",
            {"two_mode": True},
            {("a", "chess"), ("b", "choir"), ("c", "choir")},
        ),
        ("1 0\n0 1\n0 1\n", {"two_mode": True}, {(1, 1), (2, 2), (3, 2)}),
        ("p1,p2,p3\n0,1,0\n0,0,1\n0,0,0\n", {"id_prefix": "p", "rename": {3: "c"}}, {(1, 2), (2, "c")}),
    ],
)
def test_layouts(saved, content, options, expected):
    panel = tw.Panel(tw.read_network(saved(content), **options))
    expected = expected or {tuple(line.split(",")) for line in content.split()[1:]}
    assert (pairs(panel), len(panel.ties())) == (expected, len(expected))


def test_a_frame_with_numbered_rows_in_another_order():
    frame = pd.DataFrame([[0, 0, 0], [0, 1, 0], [0, 0, 1]], [9, 7, 8], [7, 8, 9])
    assert pairs(tw.Panel(tw.read_network(frame))) == {(7, 8), (8, 9)}


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        ("from,to\n", {}, "no rows below"),
        ("Ann,Bob\nCem,Dina\n", {}, "header=True or header=False"),
        ("from,to,close,often\n1,2,0,3\n2,1,1,0\n", {}, "name it in value="),
        ("from,to,friends\n1,2,yes\n2,1,no\n", {}, "name it in value="),
        ("from,to,weight\n1,2,1\n2,1,often\n", {}, "line 3, column 'weight' has 'often'"),
        ("who,whom,weight\n1,2,often\n2,1,1\n1,3,1\n", {}, "line 2, column 'weight' has 'often'"),
        ("from,to,weight\n1,2,1\n1,2,2\n", {}, "line 3 repeats the tie 1 to 2 of line 2"),
        ("from,to,moment\n1,2,spring\n1,2,autumn\n", {}, "another 'moment'"),
        ("from,to,wave\n1,2,spring\n1,2,autumn\n", {}, "in order in waves="),
        ("from,to,wave\n1,2,01/02/2024\n1,2,03/01/2024\n", {}, "in order in waves="),
        ("from;to;weight\n1;2;1.234\n2;1;2\n", {}, "decimal="),
        ("from;to;weight\n1;2;1.5\n2;1;2,5\n", {}, "all one way"),
        ("from,to,weight\n1,2,1,5\n2,1,2\n2,3,1\n", {}, "line 2 has more cells"),
        ('from,to\n1,"2\n2,1\n', {}, "line 2: a quotation mark"),
        ("from,to\n1,2\n,3\n", {}, "line 3, column 'from' has no id"),
        ("from,to\n1,2\nfrom,to\n2,3\n", {}, "line 3.*headings"),
        ("from,to\n1,2\n1,1.23457E+12\n", {}, "lost this id"),
        ("from,to\nAnn,Bob\nbob,Ann\n", {}, "'bob' and 'Bob'"),
        ("from,to\n1,2\n1,9\n", {"actors": [1, 2]}, "has 9, not on the roster"),
        ("from,to\n1,2\n", {"no_answer": [1]}, "also said to have given no answer"),
        ("from,to\n1,2\n", {"sender": "frm"}, "Did you mean from"),
        ("from,to\n1,2\n", {"sendr": "from"}, "Did you mean sender"),
        ("id,f1,f2\n1,2,\n2,1,\n1,2,\n", {}, "line 4 repeats the id 1"),
        ("id,f1,f2,e1,e2\n1,2,,3,\n2,1,,3,\n3,1,,2,\n", {}, "nominations="),
        ("wave,from,to\n" + "".join(f"{k // 10},{k},{k}0{k}\n" for k in range(20)), {}, "no actor in common"),
        ("who,whom\nAnn,Bob\nBob,Head\nAnn,Cem\n", {}, "header=True or header=False"),
        ("id,friend,other\na,b,c\nb,a,\nc,a,b\n", {}, "actors in the column 'other' too"),
        ("id,friend_w1,friend_w2\n1,2,3\n2,1,1\n3,1,2\n4,3,1\n", {}, "nominations="),
        (",code,f1,f2\n1,2,1,\n2,1,2,\n3,4,1,2\n4,3,,\n", {}, "first column, or in 'code'"),
        ("a,b,c\n0,1,0\nx,0,0\n0,0,1\n", {}, "line 3, column 'a' has 'x'"),
        ("0 1 0\n0 0\n1 0 0\n", {}, "line 2 has 2 cells"),
        ("0 1 0\n0 0 1\n", {}, "must be square"),
        ("p3,p2,p1\n0,1,0\n0,0,1\n0,0,0\n", {}, "order of the rows is in doubt"),
    ],
)
def test_what_is_in_doubt_is_refused_by_name(saved, content, options, message):
    with pytest.raises(tw.DataError, match=message):
        tw.Panel(tw.read_network(saved(content), **options))


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("from,to\n1,2\n1,2\n", {}, r"1 repeated ties.*1 to 2 \(line 3\)"),
        ("id,f1,f2\n1,2,2\n2,1,\n", {"nominations": "f"}, "1 repeated ties"),
        ("from,to\n1,2\n1,1\n", {}, "self-nomination of 1"),
        ("from,to\n1,2\n1,9\n", {"actors": [1, 2], "unknown": "drop"}, "left out the ties of 9"),
        ("from,to\n1,2\n", {}, "no roster"),
        ("from,to\n1,2\n", {}, "2 named nobody"),
    ],
)
def test_nothing_is_dropped_in_silence(saved, content, options, message):
    with pytest.warns(tw.DataWarning) as caught:
        panel = tw.Panel(tw.read_network(saved(content), **options))
    assert pd.Series([str(warning.message) for warning in caught]).str.contains(message).any()
    assert pd.Series(panel.data.notes).str.contains(message).any()


def silent(panel, wave=1):
    return {sender for sender, _ in pairs(panel, wave, 9)}


def test_who_gave_no_answer_is_missing_not_friendless(saved):
    def read(content, **options):
        return tw.Panel(tw.read_network(saved(content), actors=range(1, 6), **options))

    # 2 named nobody, 3 and 4 are marked as not answering, and 5 has no row.
    assert silent(read("id,f1,f2\n1,5,\n2,,\n3,NA,NA\n4,99,99\n", missing=99, nominations="f*")) == {3, 4, 5}
    assert silent(read("id,f1,f2\n1,5,NA\n2,NA,NA\n3,1,2\n4,1,NA\n")) == {5}
    assert silent(read("from,to\n1,2\n2,\n3,NA\n")) == {3}
    assert silent(read("from,to\n1,2\n", no_answer=True)) == {2, 3, 4, 5}
    by_wave = read("from,to,year\n1,2,2020\n1,2,2019\n", no_answer={2020: [4]})
    assert (by_wave.waves, silent(by_wave, 2019), silent(by_wave, 2020)) == ((2019, 2020), set(), {4})


def test_the_attributes_are_the_roster(saved):
    pupils = tw.read_attributes(
        saved("id,wave,smoke,sex\n3,1,1,f\n1,1,1,m\n2,1,2,m\n1,2,3,\n3,2,1,f\n", "a.csv")
    )
    panel = tw.Panel({"f": tw.read_network(saved("wave,from,to\n1,1,2\n2,1,2\n"))}, pupils)
    assert panel.actors == (3, 1, 2)
    assert (silent(panel, 1), silent(panel, 2)) == (set(), {2})
    np.testing.assert_array_equal(panel.data.attributes["smoke"], [[1, 1], [1, 3], [2, np.nan]])
    assert panel.data.attributes["sex"].tolist() == [["f"], ["m"], ["m"]]


def test_files_and_nominations_by_wave(saved, tmp_path):
    for wave in (1, 2, 10):
        saved(f"from,to\n1,{wave + 1}\n", f"wave{wave}.csv")
    panel = tw.Panel(tw.read_network(tmp_path / "wave*.csv", waves=["a", "b", "c"]))
    assert [pairs(panel, wave) for wave in "abc"] == [{(1, 2)}, {(1, 3)}, {(1, 11)}]
    wide = saved("id,w1_f1,w1_f2,w2_f1,w2_f2\n1,2,3,2,\n2,,,1,\n3,,,,\n")
    panel = tw.Panel(tw.read_network(wide, nominations={1: "w1_f*", 2: "w2_f*"}))
    assert (pairs(panel, 1), pairs(panel, 2)) == ({(1, 2), (1, 3)}, {(1, 2), (2, 1)})


def test_ids_that_start_again_in_each_class(saved):
    pupils = saved("class,id,age\nA,1,12\nA,2,13\nB,1,14\nB,2,15\n", "a.csv")
    with pytest.raises(tw.DataError, match="group="):
        tw.read_attributes(pupils)
    network = tw.read_network(saved("class,from,to\nA,1,2\nB,2,1\n"), group="class")
    groups = tw.Panel.groups("class", {"f": network}, tw.read_attributes(pupils, group="class"))
    assert {name: pairs(panel) for name, panel in groups.items()} == {
        "A": {("A/1", "A/2")},
        "B": {("B/2", "B/1")},
    }


def test_columns_codes_and_spellings_of_attributes(saved):
    path = saved(
        "Pupil ID;Smoke W1;Smoke W2;Income;Sex;Notes\n1;9;2;1.200,5;Girl;3\n2;1;-99;9;girl;x\n3;1;1;;girl;4\n"
    )
    with pytest.raises(tw.DataError, match="line 3, column 'Notes' has 'x'"):
        tw.read_attributes(path, decimal=",")
    read = tw.read_attributes(
        path, columns=["smoke", "Income", "sex"], missing={"smoke": [9, -99]}, decimal=","
    )
    np.testing.assert_array_equal(read["smoke"], [[np.nan, 2], [1, np.nan], [1, 1]])
    np.testing.assert_array_equal(read["Income"], [1200.5, 9, np.nan])
    assert read["sex"].tolist() == ["girl"] * 3
    with pytest.raises(tw.DataError, match="Did you mean income"):
        tw.read_attributes(path, columns=["sex", "incom"], decimal=",")


def test_sienas_attribute_files_have_no_header(saved):
    smoke = tw.read_attributes(saved("1 2\n1 1\n3 9\n", "s3-smoke.dat"), missing=9)
    waves = [saved("0 1 0\n0 0 1\n0 0 0\n", f"w{wave}.dat") for wave in (1, 2)]
    panel = tw.Panel({"f": tw.read_network(waves)}, smoke)
    np.testing.assert_array_equal(panel.data.attributes["smoke"], [[1, 2], [1, 1], [3, np.nan]])


def test_each_roster_orders_its_own_matrix(saved):
    path = saved("0 1 0\n0 0 0\n0 0 0\n")
    panel = tw.Panel({name: tw.read_network(path, actors=list(name)) for name in ("abc", "cab")})
    assert panel.matrix("abc").loc["a", "b"] == panel.matrix("cab").loc["c", "a"] == 1


def test_a_dyadic_covariate_keeps_its_values(saved):
    as_list = tw.read_dyads(saved("from;to;km\na;b;1,5\nc;a;9\n"), value="km", directed=False)
    as_matrix = tw.read_dyads(saved("0 1.5 9\n1.5 0 0\n9 0 0\n", "km.txt"))
    dyads = tw.Panel(np.zeros((3, 3)), dyads={"a": as_list, "b": as_matrix}, actors=list("abc")).data.dyads
    assert (
        dyads["a"][0].toarray().tolist()
        == dyads["b"][0].toarray().tolist()
        == [[0, 1.5, 9], [1.5, 0, 0], [9, 0, 0]]
    )


def test_limits(saved, monkeypatch):
    monkeypatch.setattr("tiewave.io.grid.MAX_TABLE_CELLS", 1000)
    with pytest.raises(tw.DataError, match="limit"):
        tw.read_network(saved("from,to\n" + "1,2\n" * 100 + "," * 100))
    with (path := saved("x")).open("wb") as file:
        file.truncate(tw.limits.MAX_FILE_BYTES + 1)
    with pytest.raises(tw.DataError, match="limit"):
        tw.read_network(path)
    with pytest.raises(tw.DataError, match="limit"):
        tw.read_network(saved("*Vertices 99999999999\n", "a.net"))
