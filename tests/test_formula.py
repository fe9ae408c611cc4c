import pytest
from hypothesis import given
from hypothesis import strategies as st

from tiewave import FormulaError
from tiewave.formula import parse, products, summands


def terms(text):
    return [(line.left, [(sign, node.text) for sign, node in summands(line.right)]) for line in parse(text)]


def test_lines_run_on_at_operators_and_inside_brackets():
    text = """
        friends ~ recip +   # a comment; with (a bracket
            gwespFF( p = 69 )
            - density
        `my drink` ~ avXAlt(age,
                            friends); y ~ f("a # b")
    """
    assert terms(text) == [
        ("friends", [(1, "recip"), (1, "gwespFF(p=69)"), (-1, "density")]),
        ("my drink", [(1, "avXAlt(age,friends)")]),
        ("y", [(1, 'f("a # b")')]),
    ]


def test_arguments_follow_r():
    (line,) = parse("~ Form(~edges + f(1:3, c(-1, 2.5), fixed=TRUE, k=2L))")
    call = summands(line.right.arguments[0].arguments[0])[1][1]
    assert call.arguments[0].is_operator(":")
    assert [node.value for node in call.arguments[1].arguments] == [-1, 2.5]
    assert {key: node.value for key, node in call.keywords} == {"fixed": True, "k": 2}


def test_interactions_multiply_out():
    (line,) = parse("y ~ a*(b + c)")
    assert ["".join(node.text for node in product) for product in products(line.right)] == [
        "a",
        "b",
        "c",
        "ab",
        "ac",
    ]


def test_a_long_sum_is_fine():
    assert len(terms("y ~ " + " + ".join(["a"] * 4000))[0][1]) == 4000


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("recip", 'no "~"'),
        ("y ~ f(x", "ends too early"),
        ("y ~ a b", "Cannot read"),
        ("a + b ~ c", "one variable"),
        ("y ~ " + "f(" * 30 + ")" * 30, "limit"),
        ("y ~ " + "-" * 5000 + "a", "limit"),
        ("y ~ " + "a + " * 9000 + "a", "at most"),
    ],
    ids=range(8),
)
def test_bad_formulas_are_refused(text, message):
    with pytest.raises(FormulaError, match=message):
        parse(text)


@given(st.text("ab1.~+-*:&|!(),=\"'` \n#;", max_size=30))
def test_any_text_parses_or_is_refused(text):
    try:
        lines = parse(text)
    except FormulaError as error:
        assert str(error)
    else:
        assert [line.right for line in parse("\n".join(f"y~{line.right.text}" for line in lines))] == [
            line.right for line in lines
        ]
