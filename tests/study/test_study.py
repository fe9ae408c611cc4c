import json
from pathlib import Path

import check
import pytest

import tiewave as tw
from tiewave.study.draft import draft_study

pytestmark = pytest.mark.filterwarnings("ignore::tiewave.DataWarning")

EXAMPLES = Path(__file__).parents[2] / "examples"


def study_in(folder, text, **files):
    for name, content in files.items():
        (folder / f"{name}.csv").write_text(content)
    (folder / "study.toml").write_text(text)
    return tw.read_study(folder)


def test_every_mistake_is_reported_at_once(tmp_path):
    text = """
    seed = "one"
    [networks.friends]
    file = "tie.csv"
    dirceted = true
    ties = true
    [attributes]
    id = "pupil"
    [models.a]
    formula = "friends ~ recip +"
    constraints = "bd(maxout=3)"
    [models.b]
    type = "ergn"
    formula = "friends ~ edges"
    """
    with pytest.raises(tw.DataError) as caught:
        study_in(tmp_path, text, ties="from,to\n1,2\n")
    for words in (
        "has 8 problems",
        "seed: 'one' should be an integer",
        "Did you mean directed?",
        "networks.friends.ties: True should be",
        "Did you mean ties.csv?",
        "attributes.file: This is required",
        "models.a.formula:",
        'models.a.constraints: This does not go with type = "saom"',
        "models.b.type: 'ergn' should be 'saom', 'ergm' or 'tergm'",
    ):
        assert words in str(caught.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed = \n", "not valid TOML.*line 1"),
        ("seed = 1", "There are no data"),
        ("models = 3\nnetworks = [1]\ndata = 2\nattributes = 'a'", "5 problems"),
        ('[networks]\nfriends = "a.csv"', r"must be a section, such as \[networks.name\]"),
        ('[data]\ndataset = "school"\nactors = [1]', "takes no other data"),
        (f'[data]\ndataset = "school"\n[models.a]\nformula = "f ~ {"(" * 99}x{")" * 99}"', "limit|deep"),
        (f'[data]\ndataset = "school"\n[models.a]\nformula = "f ~ {"x + " * 9999}x"', "at most 20,000"),
    ],
    ids=range(7),
)
def test_bad_study_files(tmp_path, text, message):
    with pytest.raises(tw.DataError, match=message):
        study_in(tmp_path, text)


def test_the_data_are_found_beside_the_file_and_joined(tmp_path):
    text = r"""
    [data]
    actors = "roster.csv"
    waves = [2019, 2020]
    present = "stays.csv"
    [networks.friends]
    file = ['.\first.csv', "second.csv"]
    ties = ">= 2"
    no_answer = { 2020 = [3] }
    [[attributes]]
    file = "pupils.csv"
    missing = { smoke = 9 }
    [dyads.km]
    file = "first.csv"
    """
    study = study_in(
        tmp_path,
        text,
        roster="3\n1\n2\n",
        stays="id,join,leave\n2,1,1.5\n",
        first="from,to,value\n1,2,2\n2,1,1\n",
        second="from,to,value\n1,3,3\n",
        pupils="id,smoke1,smoke2\n1,1,2\n2,2,9\n3,3,3\n4,1,1\n",
    )
    nan = float("nan")
    expected = tw.Panel(
        {"friends": [[[0, 0, 0], [0, 0, 1], [0, 0, 0]], [[0, nan, nan], [1, 0, 0], [0, 0, 0]]]},
        {"smoke": [[3, 3], [1, 2], [2, nan]]},
        {"km": [[0, 0, 0], [0, 0, 2], [0, 1, 0]]},
        present={2: (1, 1.5)},
        waves=[2019, 2020],
        actors=[3, 1, 2],
    )
    assert study.data.equals(expected)


def test_all_bad_files_and_all_bad_models_are_named(tmp_path):
    text = '[networks.a]\nfile = "a.csv"\n[attributes]\nfile = "b.csv"\n'
    with pytest.raises(tw.DataError, match=r"(?s)networks\.a: a\.csv.*attributes: b\.csv"):
        study_in(tmp_path, text, a="from,to\n", b="x,y\n1,2\n").panels  # noqa: B018
    text = (
        '[data]\ndataset = "school"\n[models.a]\nformula = "friends ~ x"\n[models.b]\nformula = "y ~ recip"'
    )
    with pytest.raises(tw.TiewaveError, match=r"(?s)models\.a: .*models\.b: "):
        study_in(tmp_path, text).models()


def test_a_draft_reads_what_a_panel_wrote(tmp_path):
    school = tw.datasets.school()
    school.write(tmp_path)
    (tmp_path / "broken.xlsx").write_text("?")
    (tmp_path / "others.csv").write_text("id,age\nx,3\ny,4\n")
    draft = draft_study(tmp_path)
    study = study_in(tmp_path, draft.text())
    assert study.data.equals(school)
    assert study.model("basic").dependent == ("friends",)
    assert len(draft.remarks) == 2


def test_a_draft_groups_waves_and_asks_what_values_mean(tmp_path):
    files = {f"class3_w{wave}": "from,to,value\n1,2,1\n2,3,2\n" for wave in (1, 2)}
    for name, content in files.items():
        (tmp_path / f"{name}.csv").write_text(content)
    text = draft_study(tmp_path).text()
    assert 'file = ["class3_w1.csv", "class3_w2.csv"]' in text
    assert "# TO DO: Network 'class3' holds the values 2" in text


def test_the_school_example_builds():
    assert list(tw.read_study(EXAMPLES / "school.toml").models()) == ["coevolution", "series"]


def test_the_glasgow_example_has_the_four_published_models(shared, monkeypatch):
    monkeypatch.setenv("TIEWAVE_GLASGOW", str(shared / "files" / "glasgow"))
    cases = {
        case["id"]: case
        for case in json.loads((shared / "reference/cases/saom_published.json").read_text("utf-8"))
    }
    models = tw.read_study(EXAMPLES / "glasgow.toml").models()
    assert len(models) == 4
    for name, model in models.items():
        case = cases[f"glasgow-{name[:7]}.{name[8]}"]
        reference = tw.SAOM(check.load_panel(case["data"], shared / "reference"), case["formula"])
        assert model.statistics().to_dict() == pytest.approx(reference.statistics().to_dict())
