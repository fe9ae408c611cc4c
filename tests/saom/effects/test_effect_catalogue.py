"""tw.effects, and the reference page."""

from pathlib import Path

import numpy as np
import pytest

import tiewave as tw
from tiewave.api.effect_check import random_panel
from tiewave.saom.catalogue import reference_tables
from tiewave.saom.effects.definition import REGISTRY

PAGE = Path(__file__).parents[3] / "docs" / "effects.md"
MARK = "<!-- The rest is generated: python tests/saom/effects/test_effect_catalogue.py -->\n\n"


def awkward_panel(waves=3):
    random = np.random.default_rng(2)

    def ties(columns):
        return [1 * (random.random((8, columns)) < 0.4) * (1 - np.eye(8, columns)) for _ in range(waves)]

    return tw.Panel(
        {"best friends": ties(8), "talks": tw.Network(ties(8), symmetrize="either"), "clubs": ties(5)},
        attributes={
            "class": list("aabbccdd"),
            "income": random.random((8, waves)),
            "drinks/week": random.integers(3, size=(8, waves)),
            "late": np.column_stack([np.full((8, waves - 1), np.nan), np.arange(8)]),
        },
        dyads={"distance": ties(8)[0], "fee": ties(5)[0]},
        alter_attributes={"size": random.random(5)},
    )


def test_every_listed_term_is_accepted_and_every_effect_is_listed():
    panel = awkward_panel()
    table = tw.effects(panel)
    assert list(table.columns) == ["variable", "term", "name", "formula", "meaning"]
    assert set(table.variable) == {"best friends", "talks", "clubs", "drinks/week"}
    assert not table.duplicated(["variable", "term"]).any() and (table != "").all(axis=None)
    names = set()
    for variable, rows in table.groupby("variable"):
        model = tw.SAOM(panel, f"`{variable}` ~ {' + '.join(rows.term)}")
        assert [parameter.name for parameter in model.problem.effects] == list(rows.name)
        assert np.isfinite(model.statistics()).all()
        names |= {parameter.factors[0].effect.name for parameter in model.problem.effects}
    assert names == set(REGISTRY)


def test_only_what_fits_is_listed():
    table = tw.effects(awkward_panel(), "clubs")
    assert {"cycle4", "altX(size)", "egoX(income)", "X(fee)", "to(talks)", "rate(outRate)"} <= set(table.term)
    assert not {"recip", "altX(income)", "egoX(class)", "X(distance)", "egoX(late)"} & set(table.term)
    assert "sameX(class)" in set(tw.effects(awkward_panel(), "talks").term)
    with pytest.raises(tw.ModelError, match="Did you mean clubs"):
        tw.effects(awkward_panel(), "club")


def test_groups_list_what_all_admit():
    groups = [random_panel("directed", kind, 7, 7, 0.6, 0) for kind in ("directed", "undirected")]
    terms = set(tw.effects(groups, "x").term)
    assert "crprod(w)" in terms and "crprodRecip(w)" not in terms


def test_one_wave_or_no_panel_is_refused():
    for data in (tw.Panel(np.eye(3)[::-1] * (1 - np.eye(3))), np.eye(3), []):
        with pytest.raises(tw.DataError):
            tw.effects(data)


def current_page():
    return PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK + reference_tables()


def test_the_reference_page_is_current():
    assert PAGE.read_text(encoding="utf-8") == current_page(), f"Run: python {__file__}"


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8")
