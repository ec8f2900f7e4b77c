from itertools import product, repeat

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seuil import InputError
from seuil.logic import Function, synthesize


def test_first_input_is_most_significant_bit():
    f = Function.from_table([0, 0, 1, 0])
    assert (f([1, 0]), f([0, 1])) == (1, 0)
    assert f([[1, 0], [1, 1]]).tolist() == [1, 0]
    assert Function.parse("b & ~a") == Function.from_table("0010", ["b", "a"])
    assert Function.parse("b & ~a", inputs=["a", "b"]).table == (0, 1, 0, 0)
    assert Function.from_callable(lambda a, b: a > b, 2) == f


@pytest.mark.parametrize(
    "table",
    [
        "01 -1",
        "01x1",
        [False, True, None, True],
        ["0", "1", "-", "1"],
        np.array([0, 1, np.nan, 1]),
        np.ma.array([0, 1, 0, 1], mask=[0, 0, 1, 0]),
        iter([0, np.True_, float("nan"), 1.0]),
    ],
)
def test_table_formats(table):
    f = Function.from_table(table)
    assert f.table == (0, 1, None, 1)
    assert not f.is_complete
    assert f([1, 0]) is None
    assert f([[1, 0], [1, 1]]).tolist() == [-1, 1]
    assert repr(f) == "Function.from_table('01-1', inputs=('x1', 'x2'))"


@pytest.mark.parametrize(
    ("table", "expected_message"),
    [
        ([], "power of two"),
        ([0, 1, 1], "3 rows"),
        (np.zeros(6, int), "power of two"),
        (np.zeros(2**21, bool), "limit"),
        (repeat(0), "limit"),
        ([0, 2], "Row 1"),
        (np.array([1, -1]), "Row 1"),
        ([[0, 1], [1, 0]], "Row 0"),
        (np.eye(2), "Row 0"),
        ({0: 1, 1: 0}, "list of outputs"),
        (6, "list of outputs"),
    ],
)
def test_invalid_tables_are_rejected(table, expected_message):
    with pytest.raises(InputError, match=expected_message):
        Function.from_table(table)


def test_invalid_names_and_rows_are_rejected():
    for names in (["a"], ["a", "a"], ["a", ""], ["a", 2]):
        with pytest.raises(InputError, match="name"):
            Function.from_table("0110", names)
    with pytest.raises(InputError, match="'b'"):
        Function.parse("a & b", inputs=["a"])
    with pytest.raises(InputError, match="20 inputs"):
        Function.from_callable(max, 64)
    for row in ([1], [1, 2], [1, np.nan], ["1", "0"], [[1, 0], [1]], 1):
        with pytest.raises(InputError):
            Function.parse("a & b")(row)


@pytest.mark.parametrize(
    ("table", "operators"),
    [
        ("0001", "& && and AND * . · ∧ /\\"),
        ("0111", "| || or Or + ∨ \\/"),
        ("0110", "^ xor XOR ⊕ ⊻ !="),
        ("1101", "-> --> => ==> → ⇒ implies >>"),
        ("1001", "<-> <=> ↔ == iff xnor"),
        ("1110", "nand ↑"),
        ("1000", "nor ↓"),
    ],
)
def test_operator_synonyms(table, operators):
    for operator in operators.split():
        separator = " " * operator.isalpha()
        assert Function.parse(f"a{separator}{operator}{separator}b") == Function.from_table(
            table, "ab"
        )


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("!a | b & ¬c ^ a", lambda a, b, c: (1 - a) | ((b & (1 - c)) ^ a)),
        ("a'.b + NOT c", lambda a, b, c: (not a and b) or not c),
        ("a -> b -> c", lambda a, b, c: a <= (b <= c)),
        ("a <-> b -> c", lambda a, b, c: a == (b <= c)),
        ("a <-> b <-> c", lambda a, b, c: (a == b) == c),
        ("a nand b nand c", lambda a, b, c: not (not (a and b) and c)),
        ("nand(a, b, c)", lambda a, b, c: not (a and b and c)),
        ("a or(b and(c))", lambda a, b, c: a or (b and c)),
        ("Majority (a, b, c, 1)", lambda a, b, c: a + b + c + 1 > 2),
        ("maj(a, b, c, d, e)", lambda *x: sum(x) > 2),
        ("implies(a, false) & True", lambda a: not a),
        ("note & order & maj & x[1] & x₂ & é", lambda *x: all(x)),
        ("0", lambda: 0),
    ],
)
def test_operator_precedence_and_calls(text, rule):
    f = Function.parse(text)
    assert f.table == Function.from_callable(rule, len(f.inputs)).table


def _extend_expressions(subexpressions):
    def apply_operator(template, rule, *operands):
        texts, rules = zip(*operands, strict=True)
        return template.format(*texts), lambda x: rule(*(r(x) for r in rules))

    return st.one_of(
        st.builds(
            apply_operator,
            st.just(template),
            st.just(rule),
            *[subexpressions] * template.count("{}"),
        )
        for template, rule in {
            "~{}": lambda p: 1 - p,
            "({} & {})": min,
            "({} | {} | {})": max,
            "({} ^ {} ^ {})": lambda *p: sum(p) % 2,
            "({} -> {})": lambda p, q: int(p <= q),
            "maj({}, {}, {})": lambda *p: sum(p) // 2,
        }.items()
    )


_LEAVES = [(name, lambda x, i=i: x[i]) for i, name in enumerate("abcde")] + [("1", lambda x: 1)]


@given(st.recursive(st.sampled_from(_LEAVES), _extend_expressions, max_leaves=15))
def test_parsed_table_and_circuit_match_reference_evaluation(expression):
    text, rule = expression
    f, rows = Function.parse(text, inputs="abcde"), list(product((0, 1), repeat=5))
    assert list(f.table) == synthesize(f)(rows).tolist() == [rule(x) for x in rows]


@pytest.mark.parametrize(
    ("text", "position"),
    [
        ("", 1),
        ("a &", 4),
        ("a & & b", 5),
        ("a and or", 7),
        ("a b", 3),
        ("(a | b", 7),
        ("a | b)", 6),
        ("a $ b", 3),
        ("a &\n2", 5),
        ("open('x')", 5),
    ],
)
def test_syntax_error_reports_position(text, position):
    with pytest.raises(InputError, match=f"at position {position}\\.") as error:
        Function.parse(text)
    assert str(error.value).splitlines()[-1] == " " * (position + 1) + "^"


def test_syntax_error_omits_control_characters():
    with pytest.raises(InputError) as error:
        Function.parse("a & \x1b[2J")
    assert "\x1b" not in str(error.value)


@pytest.mark.parametrize(
    "text",
    [
        "(" * 5000 + "a" + ")" * 5000,
        "~" * 5000 + "a",
        "a" + "'" * 5000,
        "a -> " * 5000 + "a",
        "a nand " * 5000 + "a",
        "&".join(f"x{i}" for i in range(21)),
        "a|" * 10**6 + "a",
        "maj(" + "a," * 2000 + "a)",
    ],
    ids=len,
)
def test_oversized_expressions_are_rejected(text):
    with pytest.raises(InputError, match=r"limit|at most"):
        Function.parse(text)


def test_deepest_and_long_expressions_are_accepted():
    deep = "maj(a, b, " * 200 + "c" + ")" * 200
    assert len(synthesize(Function.parse(deep)).neurons) == 1
    assert Function.parse("a ^ " * 2000 + "b").table == (0, 1, 0, 1)
