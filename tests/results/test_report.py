import base64
import csv
import html
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import check
import docx
import pytest
from markdown_it import MarkdownIt

import tiewave as tw

NAMES = ["<script>alert(1)</script>", "a_b & c", "=1+1", r"$\frac$ | *x* [y](z) 50% #{"]


@pytest.fixture(scope="module")
def awkward(saom):
    """The same fit, with variables whose names are markup in one format or another."""
    data, network, behaviour = saom.model.groups[None], NAMES[0], NAMES[3]
    attributes = {behaviour: data.attributes["drink"], "private_diagnosis": data.attributes["mood"]}
    data = replace(
        data, networks={network: data.networks["friends"]}, attributes=attributes, waves=tuple(NAMES[:3])
    )
    formula = saom.model.formula.replace("friends", f"`{network}`").replace("drink", f"`{behaviour}`")
    model = tw.SAOM(tw.Panel.from_data(data), formula)
    return tw.Fit(model, replace(saom.estimate, labels=model.labels, names=model.names))


@pytest.fixture(scope="module")
def page(awkward, tmp_path_factory):
    extras = [awkward.what_if({NAMES[1]: {"influence": 0}}, draws=4), awkward.time_test(nsim=100)]
    path = tmp_path_factory.mktemp("report") / "report.html"
    return awkward.report(path, title=NAMES[0], gof=awkward.gof(nsim=50), extras=extras)


def cells_of(markup):
    return [html.unescape(cell) for cell in re.findall(r"<t[hd][^>]*>([^<]*)</t[hd]>", markup)]


def test_a_table_lines_up_the_effects_of_several_fits(saom, network_saom, ergm):
    table = tw.table({"small": network_saom, "large": saom}, digits=2)
    (shown,), tidy = table.tables(), table.to_frame()
    rows = {row[0]: row[1:] for row in shown.rows}
    assert rows["friends: transitive triplets"][:3] == [
        "0.20",
        "(fixed)",
        f"{saom.params['friends: transTrip']:.2f}",
    ]
    assert rows["drink: quadratic shape"][:2] == ["", ""]
    assert rows["friends: reciprocity"][3] == f"({saom.bse['friends: recip']:.2f}) ***"
    assert tidy.query("model == 'large'")["estimate"].tolist() == saom.params.tolist()
    assert f"{ergm.aic:.1f}" in str(tw.table(ergm, saom))
    lower, upper = ergm.conf_int().iloc[0]
    plain = str(tw.table(ergm, intervals=True, stars=False, readable=False))
    assert f"[{lower:.3f}, {upper:.3f}]" in plain and "*" not in plain and "nodematch.group" in plain
    with pytest.raises(tw.ModelError, match="2 different names"):
        tw.table(saom, ergm, names=["a", "a"])


def test_names_stay_text_in_every_format(awkward, tmp_path):
    table = tw.table([awkward] * 4, names=NAMES, title=NAMES[0])
    saved = {
        ending: table.save(tmp_path / f"table.{ending}")
        for ending in ["txt", "md", "html", "tex", "docx", "csv"]
    }
    text = {ending: path.read_text(encoding="utf-8") for ending, path in saved.items() if ending != "docx"}
    rendered = MarkdownIt("commonmark").enable("table").render(text["md"])
    word = [cell.text for cell in docx.Document(saved["docx"]).tables[0].rows[0].cells]
    assert cells_of(text["html"])[1:9:2] == cells_of(rendered)[1:9:2] == word[1::2] == NAMES
    assert "<script>" not in text["html"] + rendered + awkward.summary()._repr_html_()
    assert all(name in text["txt"] for name in NAMES)
    assert (
        r"a\_b \& c" in text["tex"]
        and r"\$\textbackslash{}frac\$" in text["tex"]
        and r"50\% \#\{" in text["tex"]
    )
    assert {len(re.findall(r"(?<!\\)&", line)) for line in text["tex"].splitlines()} == {0, 8}
    assert {row["model"] for row in csv.DictReader(text["csv"].splitlines())} == {*NAMES, "'=1+1"} - {"=1+1"}
    with pytest.raises(tw.ModelError, match="file ending"):
        table.save(tmp_path / "table.pdf")


def test_the_report_is_self_contained_and_tells_only_of_the_model(page, awkward):
    text = page.read_text(encoding="utf-8")
    sections = (
        "Data",
        "Estimates",
        "Convergence",
        "Goodness of fit",
        "Interpretation",
        "Further results",
        "Methods",
    )
    assert tuple(re.findall("<h2>(.*)</h2>", text)) == sections
    assert f"in tiewave {tw.__version__} with seed 1" in text and f"{awkward.params.iloc[3]:.3f}" in cells_of(
        text
    )
    assert "<script" not in text and "private_diagnosis" not in text and "Not shown" not in text
    assert all(link.startswith(("#", "data:")) for link in re.findall(r'(?:src|href)="([^"]*)', text))
    figures = [
        ElementTree.fromstring(base64.b64decode(image)) for image in re.findall('base64,([^"]*)', text)
    ]
    assert any(NAMES[3] in "".join(figure.itertext()) for figure in figures)


@pytest.mark.parametrize("name", ["ergm", "tergm"])
def test_reports_of_the_other_families(name, request, tmp_path):
    text = request.getfixturevalue(name).report(tmp_path / "page.html", gof=False).read_text(encoding="utf-8")
    assert all(
        words in text for words in ("xponential random graph", "Odds ratios", "marginal effects", "R-hat")
    )


def test_report_of_several_groups(tmp_path):
    fit = tw.SAOM({name: check.load_panel(f"group_{name}") for name in "ab"}, "friends ~ recip").fit(seed=1)
    cells = cells_of(fit.report(tmp_path / "page.html", gof=False).read_text(encoding="utf-8"))
    assert cells[:2] == ["Group", "Network"] and cells[6:14:6] == ["a", "b"]


FRAMES = """<!doctype html>
<iframe src="report.html" width="1280"></iframe><iframe src="report.html" width="360"></iframe><pre></pre>
<script>
onload = () => document.querySelector("pre").textContent = JSON.stringify(
  [...document.querySelectorAll("iframe")].map(({contentDocument: page}) => ({
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    figures: [...page.images].map(image => image.naturalWidth && image.width),
    scripts: page.scripts.length,
    title: page.querySelector("h1").innerText,
  })));
</script>"""


@pytest.mark.browser
def test_the_report_in_a_browser_at_desktop_and_phone_width(page, tmp_path):
    browser = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    assert browser, "This test needs Chromium on the PATH."
    (frames := page.with_name("frames.html")).write_text(FRAMES)
    options = (
        "--headless --disable-gpu --disable-background-networking --allow-file-access-from-files"
        + " --no-sandbox"
        * (hasattr(os, "geteuid") and os.geteuid() == 0)  # as root it will not start without
    )
    offline = "--host-resolver-rules=MAP * ~NOTFOUND"
    command = [
        browser,
        *options.split(),
        offline,
        f"--user-data-dir={tmp_path}",
        "--dump-dom",
        frames.as_uri(),
    ]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    desktop, phone = json.loads(html.unescape(re.search("<pre>(.*)</pre>", shown)[1]))
    for view in (desktop, phone):
        assert (view["overflow"], view["scripts"], view["title"]) == (0, 0, NAMES[0])
        assert len(view["figures"]) >= 15 and min(view["figures"]) >= 300


def test_wide_tables_fit_their_page(saom, tmp_path):
    for count, turned in (1, False), (5, True):
        table = tw.table([saom] * count)
        document = docx.Document(table.save(tmp_path / "table.docx"))
        page, widths = document.sections[0], [column.width for column in document.tables[0].columns]
        assert (page.page_width > page.page_height) == turned
        assert sum(widths) <= 1.001 * (page.page_width - page.left_margin - page.right_margin)
        assert widths[0] > widths[2] > widths[1]
        assert ("scriptsize" in table.to_latex()) == turned
