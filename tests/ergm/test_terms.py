"""Every term against its definition. A statistic is the sum of its change statistics over the ties."""

import re
from pathlib import Path

import numpy as np
import pytest
from ergm.definitions import COST, DEFINITIONS, DIRECTED, SAME, matrix_of, pairs_of, panel_of
from hypothesis import example, given, settings
from hypothesis import strategies as st

import tiewave as tw
from tiewave.ergm import engine
from tiewave.ergm.catalogue import built_in, reference_page

networks = st.tuples(st.integers(0, 10**6), st.sampled_from([0.1, 0.3, 0.6, 0.9]))


def random_network(kind, seed, density):
    return matrix_of(kind, np.random.default_rng(seed).random(len(pairs_of(kind))) < density)


def defined(definitions, y):
    return np.concatenate([np.ravel(definition(y)) for definition in definitions.values()])


@pytest.mark.parametrize("most_with_bits", [0, 2048])
@pytest.mark.parametrize("kind", DEFINITIONS)
@settings(max_examples=10)
@given(network=networks)
@example(network=(0, 0.0))
@example(network=(0, 1.0))
def test_statistics_equal_their_definitions(kind, most_with_bits, network):
    y = random_network(kind, *network)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(engine, "MOST_ACTORS_WITH_BITS", most_with_bits)
        got = tw.ERGM(panel_of(kind, [y]), "y ~ " + " + ".join(DEFINITIONS[kind])).statistics()
    assert list(got.index[~np.isclose(got, defined(DEFINITIONS[kind], y), atol=1e-5)]) == []


@pytest.mark.parametrize("kind", DEFINITIONS)
def test_change_statistics_of_ties_and_non_ties(kind):
    y, definitions = random_network(kind, 1, 0.4), DEFINITIONS[kind]
    model = tw.ERGM(panel_of(kind, [y]), "y ~ " + " + ".join(definitions))
    params = np.random.default_rng(0).normal(0, 0.02, len(model.labels))
    decays = np.char.endswith(model.labels, ".decay")
    table = model._tie_probabilities(np.where(decays, 0.4, params))
    for (i, j), probability in zip(pairs_of(kind), table["probability"], strict=True):
        toggled = y + (1 - 2 * y[i, j]) * matrix_of(kind, [pair == (i, j) for pair in pairs_of(kind)])
        change = (defined(definitions, toggled) - defined(definitions, y)) * (1 - 2 * y[i, j])
        assert np.log(probability / (1 - probability)) == pytest.approx(change @ (params * ~decays))


@settings(max_examples=5)
@given(before=networks, after=networks)
def test_temporal_operators_apply_terms_to_union_and_intersection(before, after):
    past, y = random_network("directed", *before), random_network("directed", *after)
    terms = " + ".join(DIRECTED)
    model = tw.TERGM(panel_of("directed", [past, y]), f"y ~ Form(~{terms}) + Diss(~{terms}) + {terms}")
    expected = [defined(DIRECTED, np.maximum(past, y)), -defined(DIRECTED, past * y), defined(DIRECTED, y)]
    np.testing.assert_allclose(model.statistics(), np.concatenate(expected), atol=1e-8)


def test_change_applies_independent_terms_to_the_pairs_that_changed():
    past, y = (random_network("directed", seed, 0.4) for seed in range(2))
    panel, changed = panel_of("directed", [past, y]), past != y
    got = tw.TERGM(panel, 'y ~ Change(~edges + edgecov("cost"))').statistics()
    assert got.to_dict() == pytest.approx(
        {"Change(1)~edges": changed.sum(), "Change(1)~edgecov.cost": COST[changed].sum()}
    )
    fit = tw.TERGM(panel, "y ~ Change(~edges)").fit()
    assert fit.params.item() == pytest.approx(np.log(changed.sum() / (56 - changed.sum())))


def test_levels_have_the_order_and_the_names_of_r():
    ages = ["<18", ">65", "18-65", "a_b", "a-b", "Écart", "eco", "Z"]
    panel = tw.Panel({"y": random_network("directed", 0, 0.3)}, {"age": ages[::-1], "x": np.arange(8)})
    model = tw.ERGM(
        panel, 'y ~ nodefactor("age", levels=TRUE) + nodefactor(~x > 2) + idegrange(1, by=~x > 2)'
    )
    rest = ["nodefactor.x>2.TRUE", "ideg1+.x>2FALSE", "ideg1+.x>2TRUE"]
    assert list(model.labels) == [f"nodefactor.age.{age}" for age in ages] + rest


def test_expressions_of_attributes_follow_r():
    y, x, job = random_network("directed", 0, 0.4), np.arange(8.0), np.array(list("abcabcab"))
    expressions = {
        "!x > 2 | x > 5 & x != 7": ~(x > 2) | (x == 6),
        'function %in% c("a", "c")': job != "b",
        "x %in% 2:4": (x >= 2) & (x <= 4),
        "x - mean(x)": x - 3.5,
        "scale(x)": (x - 3.5) / np.sqrt(6),
    }
    terms = " + ".join(f"nodeocov(~{expression})" for expression in expressions)
    got = tw.ERGM(tw.Panel({"y": y}, {"x": x, "function": job}), f"y ~ {terms}").statistics()
    np.testing.assert_allclose(got, [y.sum(axis=1) @ values for values in expressions.values()])


def test_temporal_terms():
    waves = [random_network("directed", seed, 0.4) for seed in range(4)]
    definitions = {
        "memory()": lambda t: 2 * waves[t - 1] - 1,
        'memory("autoregression", lag=2)': lambda t: waves[t - 2],
        'memory("innovation")': lambda t: 1 - waves[t - 1],
        'memory("loss")': lambda t: -waves[t - 1],
        "delrecip(TRUE, 2)": lambda t: 2 * waves[t - 2].T - 1,
        "timecov(minimum=4)": lambda t: 4 * (t == 3),
        'timecov("cost", transform=~t^2)': lambda t: COST * (t + 1) ** 2,
        "timecov(transform = function (u) 1 / u)": lambda t: 1 / (t + 1),
        "mutual:timecov()": lambda t: waves[t].T * (t + 1) / 2,
    }
    got = tw.TERGM(panel_of("directed", waves), "y ~ " + " + ".join(definitions)).statistics()
    np.testing.assert_allclose(
        got, [sum(np.sum(waves[t] * x(t)) for t in (2, 3)) for x in definitions.values()]
    )
    assert got.index[1] == "memory.autoregression.lag2"


def test_every_term_has_a_definition_here():
    formulas = " ".join(term for definitions in DEFINITIONS.values() for term in definitions)
    tested = {*re.findall(r"[\w.]+", formulas), "memory", "delrecip", "timecov"}
    assert {definition.name for definition in built_in()} <= tested


def test_the_reference_page_is_current():
    page = Path(__file__).parents[2] / "docs" / "terms.md"
    assert page.read_text(encoding="utf-8") == reference_page(), "run: python -m tiewave.ergm.catalogue"


def test_shared_partners_have_no_cut_off():
    y = (np.random.default_rng(0).random((100, 100)) < 0.5) * (1 - np.eye(100))
    expected = np.sum(y * np.exp(3) * (1 - (1 - np.exp(-3)) ** (y @ y)))
    assert tw.ERGM(y, "y ~ gwesp(3, fixed=TRUE)").statistics().item() == pytest.approx(expected)


def test_gwdegree_without_decay_counts_the_actors_with_ties():
    y = random_network("undirected", 3, 0.1)
    assert tw.ERGM(y, "y ~ gwdegree(0, fixed=TRUE)").statistics().item() == y.any(axis=0).sum() < 8


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ("edgse", "Did you mean edges"),
        ('nodematch("gg")', "Did you mean g"),
        ('nodematch("g", dif=TRUE)', "Did you mean diff"),
        ("kstar(2)", "this one is directed"),
        ("istar", "k is missing"),
        ("istar(1.5)", "whole number"),
        ("idegree(0:99999999)", "limit"),
        ("gwesp(fixed=TRUE)", "decay must be a number"),
        ('esp(1, type="OPT")', "Unknown type"),
        ('nodefactor("g", levels=7)', "by position"),
        ('nodecov(~system("ls"))', "Unknown function"),
        ("nodecov(~log(x))", "not a finite number"),
        ('mutual:nodematch("g")', "only dyad-independent"),
        ("edges - mutual", "cannot be subtracted"),
        ("memory()", "looks back"),
        ("cycle(30)", "limit"),
        ("F(~edges, ~mutual)", "Unknown filter"),
        ('mutual("g", TRUE)', "same or by"),
        ("nodecov(g ~ x)", "Name an attribute"),
        ("1 + edges", "not a term"),
    ],
)
def test_errors_name_the_cause(terms, message):
    with pytest.raises(tw.TiewaveError, match=message):
        tw.ERGM(panel_of("directed", [random_network("directed", 0, 0.3)]), f"y ~ {terms}")


@pytest.mark.parametrize(
    ("terms", "constraints", "message"),
    [
        ("mutual", "bd(minout=3) + bd(maxout=3)", "minout equals maxout"),
        ("mutual", "~edges", "add the term edges"),
        ("mutual", '~blockdiag("g")', r"rules out \d+ of the observed ties"),
        ("Change(~mutual)", None, "only dyad-independent"),
    ],
)
def test_errors_of_constraints_and_operators(terms, constraints, message):
    panel = panel_of("directed", [random_network("directed", 0, 0.3)] * 2)
    with pytest.raises(tw.ModelError, match=message):
        tw.TERGM(panel, f"y ~ {terms}", constraints=constraints)


@pytest.mark.parametrize("kind", DEFINITIONS)
def test_blocks_are_structural_zeros(kind):
    y = random_network(kind, 1, 0.6) * SAME
    blocked = tw.ERGM(panel_of(kind, [y]), "y ~ edges", constraints='~blockdiag("g")').fit()
    coded = tw.ERGM(panel_of(kind, [np.where(SAME, y, 10)]), "y ~ edges").fit()
    assert (blocked.params.item(), blocked.bic) == pytest.approx((coded.params.item(), coded.bic))
