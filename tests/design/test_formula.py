import formulaic
import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from oracles import assert_close, assert_same_fit, estimates, exact_fit, staff

import leastwise as lw
from leastwise.design.limits import MOST_LEVELS

RNG = np.random.default_rng(0)
NUMBERS = {name: RNG.uniform(1, 3, 60) for name in "abcdy"}
STAFF = staff()


def names(formula, data=STAFF):
    return list(lw.fit(data, formula).coefficients)


SIDES = st.recursive(
    st.sampled_from("abcd"),
    lambda side: st.builds("({}) {} ({})".format, side, st.sampled_from("++:*-"), side),
    max_leaves=6,
)


@settings(max_examples=100)
@given(SIDES | st.sampled_from(["(a + b + c)^2", "(a + b + c + d)**3 - a:b", "a*b*c - 1", "0 + a"]))
def test_terms_expand_as_in_formulaic(side):
    theirs = {frozenset(map(str, term.factors)) for term in formulaic.Formula(f"y ~ {side}").rhs}
    try:
        found = names(f"y ~ {side}", NUMBERS)
    except lw.LeastwiseError as error:  # A term times itself, which formulaic reads as that term.
        assume("would just be" not in str(error))
        raise
    ours = [name.replace("Intercept", "1").split(":") for name in found]
    assert set(map(frozenset, ours)) == theirs
    assert list(map(len, ours)) == sorted(map(len, ours))


@pytest.mark.parametrize(
    "side", ["g:h", "0 + g:h", "x:g + x:h", "h + g:h", "x + x:g:h", "g*h*x - g:h", "0 + x:g + h"]
)
def test_categories_span_the_same_columns_as_in_formulaic(side):
    matrix = formulaic.model_matrix(side, STAFF.to_pandas()).to_numpy(float)
    _, rss, rank, _ = np.linalg.lstsq(matrix, STAFF["y"].to_numpy())
    fit = lw.fit(STAFF, f"y ~ {side}")
    assert fit.rank == rank
    assert_close(fit.rss, rss)


@pytest.mark.parametrize(
    ("side", "expected"),
    [
        ("x:g + z", "Intercept z x:g[a] x:g[b] x:g[c]"),
        ("poly(x, 3) + x", "Intercept x x^2 x^3"),
        ("np.log(x) + sqrt(x)", "Intercept log(x) sqrt(x)"),
        ("0 + g + h", "g[a] g[b] g[c] h[yes]"),
        ("C(g, Treatment(reference='C'))", "Intercept g[a] g[b]"),
        (". - w - g", "Intercept x z h[yes]"),
        ("X + `z`", "Intercept x z"),
        ("1", "Intercept"),
    ],
)
def test_terms_are_named_and_ordered_as_documented(side, expected):
    assert names(f"y ~ {side}") == expected.split()


@pytest.mark.parametrize(
    ("levels", "expected"),
    [
        ([10, 9, 2], ["k[9]", "k[10]"]),
        (["b", "C", "A"], ["k[b]", "k[C]"]),
        ([2.5, -0.0, 0.0], ["k[2.5]"]),
    ],
)
def test_the_baseline_is_first_by_number_or_ignoring_case(levels, expected):
    assert names("y ~ C(k)", {"k": levels * 3, "y": np.arange(9.0)})[1:] == expected


@pytest.mark.parametrize(
    "text",
    [
        "a - b - c",
        "a / b / c",
        "-a^2",
        "2^-a",
        "a^b^0.5",
        "(a + b) * c",
        "a / (b * c)",
        "(-a)^3",
        "a - (b - c)",
        "1e-3 * a + 2",
        "(a^2)^b",
    ],
)
def test_arithmetic_binds_as_in_python_and_is_printed_faithfully(text):
    fit = lw.fit(NUMBERS, f"y ~ I({text})")
    column = eval(text.replace("^", "**"), dict(NUMBERS))
    assert_close(estimates(fit), exact_fit(column, NUMBERS["y"]).coefficients, 1e-10)
    assert_same_fit(lw.fit(NUMBERS, fit.formula), fit)


def test_any_name_can_be_written_in_backticks():
    data = {"2020": NUMBERS["a"], "pay (€) `net`": NUMBERS["b"], "a:b ~ c": NUMBERS["y"]}
    fit = lw.fit(data, "`a:b ~ c` ~ `2020` + log(`pay (€) ``net```)")
    assert list(fit.coefficients) == ["Intercept", "2020", "log(pay (€) `net`)"]
    assert_same_fit(lw.fit(data, fit.formula), fit)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x^2", r"poly\(x, 2\)"),
        ("y ~ x**2", r"poly\(x, 2\)"),
        ("y ~ x + + ", r"cannot have \+"),
        ("y ~ (x", "ends too soon"),
        ("y ~ x z", "backticks"),
        ("y ~ x / z", r"I\(a / b\)"),
        ("y = x", "needs a ~"),
        ("y ~ xx", r"(?s)xx.*\n +\^\^$"),
        ("y ~ sinh(x)", "no function sinh"),
        ("y ~ __import__('os')", "no function __import__"),
        ("y ~ log(z)", "log of zero or less"),
        ("y ~ log(g)", "g holds text"),
        ("g ~ x", "g holds text"),
        ("y ~ y", "is the target"),
        ("y ~ 0", "no terms"),
        ("y ~ poly(x, 99)", "from 1 to 30"),
        ("y ~ C(g, baseline='q')", 'no level "q"'),
        ("y ~ C(x)", "its own level"),
        ("y ~ " + "log(" * 60 + "x" + ")" * 60, "nested"),
        ("y ~ poly(x, 30):poly(z, 30):poly(w, 30)", "limit is 10,000"),
        ("y ~ " + " * ".join(f"I(x + {n})" for n in range(40)), "more than 10,000 terms"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_is_named(formula, message):
    with pytest.raises(lw.LeastwiseError, match=message):
        lw.fit(STAFF, formula)


def test_too_many_levels_are_refused_before_the_rest_is_read():
    def frames():
        for start in range(0, 200 * MOST_LEVELS, 2 * MOST_LEVELS):
            yield pl.DataFrame({"k": np.arange(start, start + 2 * MOST_LEVELS), "y": 1.0})

    stream = frames()
    with pytest.raises(lw.LeastwiseError, match="k has more than 5,000 levels"):
        lw.fit(stream, "y ~ C(k)")
    assert next(stream, None) is not None


def test_a_huge_interaction_is_refused_by_name():
    index = np.arange(20_000)
    data = {"p": index % 3000, "q": index % 2999, "r": index % 50, "y": index * 1.0}
    with pytest.raises(lw.LeastwiseError, match=r"p:q:r makes at least .* limit is 10,000"):
        lw.fit(data, "y ~ C(p):C(q):C(r)")


TOKENS = [*"xzgh+-*:^()(),.01~=`'/", " ", "2", "1e999", "log(", "I(", "C(", "poly(", "Q(", "exp("]
TOKENS += [*"|<>[]!&", "==", " in ", " not ", "ns(", "offset(", "scale(", "Sum", "c("]
ARGUMENTS = st.recursive(
    st.sampled_from(
        [
            "x",
            "z",
            "g",
            "0",
            "2",
            "1e300",
            "'b'",
            "''",
            ".",
            "raw=T",
            "degree=2",
            "Sum",
            "[3, 4]",
            "min_rows=45",
        ]
    ),
    lambda inner: (
        st.builds("{}{}{}".format, inner, st.sampled_from([*"+-*/^,,>&", "==", " in "]), inner)
        | st.builds(
            "{}({})".format, st.sampled_from(["", "-", *"ICQ", "poly", "log", "exp"]), inner
        )
    ),
    max_leaves=4,
)


@settings(max_examples=600)
@given(
    st.lists(st.sampled_from(TOKENS), max_size=9).map(lambda tokens: "y ~ " + "".join(tokens))
    | st.builds(
        "y ~ {}({})".format,
        st.sampled_from(["", *"ICQ", "poly", "bs", "scale", "offset"]),
        ARGUMENTS,
    )
    | st.builds("I({}) ~ x".format, ARGUMENTS)
    | st.text(max_size=12)
)
def test_any_text_gives_a_fit_or_our_own_error(formula):
    try:
        fit = lw.fit(STAFF, formula)
    except lw.LeastwiseError as error:
        assert str(error)
    else:
        assert lw.fit(STAFF, fit.formula).to_dict()["terms"] == fit.to_dict()["terms"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("Clrek", "Clerk"), ("Enginer", "Engineer"), ("Buyer", None), ("Band 7", None)],
)
def test_the_nearest_level_is_named_only_for_a_likely_misspelling(typed, meant):
    fit = lw.fit({"t": ["Clerk", "Engineer", "Band 6"] * 3, "y": np.arange(9.0)}, "y ~ t")
    with pytest.raises(lw.LeastwiseError) as caught:
        fit.predict({"t": [typed]})
    problem = caught.value.problem
    assert (problem.code, problem.column, problem.value) == ("unseen_level", "t", typed)
    assert (f'nearest is "{meant}"' in str(caught.value)) == ("nearest" in str(caught.value))
    assert ("nearest" in str(caught.value)) == bool(meant)


@pytest.mark.parametrize(
    ("x", "facts"),
    [(np.inf, ("infinite", "x", "")), (0.0, ("undefined", "log(x)", "the log of zero or less"))],
)
def test_an_error_about_a_value_carries_its_facts(x, facts):
    with pytest.raises(lw.LeastwiseError) as caught:
        lw.fit({"x": [1.0, 2.0, x], "y": [1, 2, 4]}, "y ~ log(x)")
    problem = caught.value.problem
    assert (problem.code, problem.column, problem.value) == facts
