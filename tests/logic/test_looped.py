import re
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seuil import InputError
from seuil.logic import (
    Acceptor,
    LoopedNetwork,
    counter,
    from_automaton,
    from_regex,
    latch,
    serial_adder,
)


def enumerate_words(alphabet, max_length):
    return ["".join(w) for n in range(max_length + 1) for w in product(alphabet, repeat=n)]


def assert_matches_re(pattern, alphabet, max_length):
    network, words = from_regex(pattern, alphabet), enumerate_words(alphabet, max_length)
    assert list(filter(network.accepts, words)) == [w for w in words if re.fullmatch(pattern, w)]


@given(st.lists(st.tuples(st.booleans(), st.booleans())))
def test_latch(steps):
    state, expected = 0, []
    for set_, reset in steps:
        expected.append(state := (state or set_) and not reset)
    assert latch().run(steps).tolist() == expected


@given(st.integers(0, 2**80), st.integers(0, 2**80))
def test_serial_adder(a, b):
    digits = serial_adder().run([[a >> i & 1, b >> i & 1] for i in range(82)])
    assert sum(digit << i for i, digit in enumerate(digits.tolist())) == a + b


@pytest.mark.parametrize("bits", [1, 3, 64])
def test_counter(bits):
    ticks = np.random.default_rng(0).integers(2, size=40)
    rows = counter(bits).run(ticks).reshape(40, bits)
    assert [int("".join(map(str, row)), 2) for row in rows] == [
        count % 2**bits for count in ticks.cumsum().tolist()
    ]


def test_invalid_networks_and_steps_are_rejected():
    for steps in ([1, 0], [[1, 0, 1]], [[2, 0]], [[1, 0], [1]], 1):
        with pytest.raises(InputError):
            latch().run(steps)
    for bits in (0, 10**9, 1.5):
        with pytest.raises(InputError, match="1 to 64"):
            counter(bits)
    with pytest.raises(InputError, match="feedback"):
        LoopedNetwork(latch().circuit, (9,))


_STATES = st.integers(0, 3)


@given(st.dictionaries(st.tuples(_STATES, st.sampled_from("ab")), st.sets(_STATES)), st.data())
def test_nondeterministic_automaton_matches_reference(transitions, data):
    accepting = data.draw(st.sets(st.sampled_from([0, *(state for state, _ in transitions)])))
    network = from_automaton(transitions, 0, accepting, alphabet="ab")
    for word in enumerate_words("ab", 4):
        states = {0}
        for symbol in word:
            states = {t for state in states for t in transitions.get((state, symbol), ())}
        assert network.accepts(word) == bool(states & accepting)


def test_deterministic_automaton_with_integer_symbols():
    multiples_of_3 = from_automaton(
        {(r, b): (2 * r + b) % 3 for r in range(3) for b in (0, 1)}, 0, [0]
    )
    for number in range(50):
        assert multiples_of_3.accepts(map(int, f"{number:b}")) == (number % 3 == 0)


def test_invalid_automata_are_rejected():
    for arguments, expected_message in (
        (({0: {"a": 1}}, 0, {1}), "state, symbol"),
        (({("p", "a"): "q"}, "p", "q"), "set of states"),
        (({("p", "a"): "q"}, "p", {"r"}), "'r'"),
        (({("p", "a"): "q"}, "p", {"q"}, "b"), "alphabet"),
        (({(i, "a"): i + 1 for i in range(6000)}, 0, {1}), "too large"),
    ):
        with pytest.raises(InputError, match=expected_message):
            from_automaton(*arguments)


_ATOMS = ["a", "b", ".", "[^a]", r"\n", r"\w", "()", "(?:^)", "(?:$)", r"(?:\b)", r"(?:\B)"]
_REPEATS = ["*", "+", "?", "*?", "{2}", "{,2}", "{1,}", "{2,3}?", "{0}"]
_PATTERNS = st.recursive(
    st.sampled_from(_ATOMS),
    lambda subpatterns: (
        st.builds("{}{}".format, subpatterns, subpatterns)
        | st.builds("({}|{})".format, subpatterns, subpatterns)
        | st.builds("(?:{}){}".format, subpatterns, st.sampled_from(_REPEATS))
    ),
    max_leaves=8,
)


@settings(max_examples=150)
@given(st.sampled_from(["", "(?m)", "(?s)"]), _PATTERNS)
def test_compiled_expressions_agree_with_re(flags, pattern):
    assert_matches_re(flags + pattern, "ab\n", 3)


@pytest.mark.parametrize(
    "pattern",
    [
        "",
        "a|",
        r"[]a-]+\d?",
        r"[^\W\d]{2}",
        r"(?i)a(?-i:a)?É?",
        r"(?a:\w)\w",
        r"(?x) a + \- # comment",
        r"(?P<name>\x61|\N{HYPHEN-MINUS})(?#note)\Z",
        r"\A.\b.$",
        r"(?a).\b.",
        "a{,}]{",
        "z|a",
    ],
)
def test_re_syntax_is_supported(pattern):
    assert_matches_re(pattern, "aAé1-]{", 3)


def test_network_size_is_linear_in_pattern_length():
    network = from_regex("(a|b)*a(a|b){30}", "ab")
    assert len(network.neurons) < 70
    assert network.accepts("ab" * 500 + "a") and not network.accepts("ab" * 500)


def test_acceptance_is_computed_by_the_network():
    swapped = Acceptor(("b", "a"), from_regex("ab*", "ab").network)
    assert swapped.accepts("baa") and not swapped.accepts("abb")
    assert swapped.network.run([[1, 0], [0, 1], [1, 0], [0, 0]]).tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize(
    ("pattern", "expected_message"),
    [
        ("a(b", "position 2"),
        ("a**", "position 3"),
        (r"(a)\1", "back-reference"),
        ("(?=a)a", "look-ahead"),
        ("a*+", "possessive"),
        ("a{1000000000}", "too large"),
        ("((a{99}){99}){99}", "too large"),
        ("(){1000000000}", "too large"),
        ("(a?){3000}", "too large"),
        ("a{99999999999999999999}", "too large"),
        ("(" * 300 + "a" + ")" * 300, "too deep"),
        ("(" * 4000 + "a" + ")" * 4000, "too deep"),
        ("a" * 20000, "limit"),
    ],
    ids=lambda text: text[:12],
)
def test_invalid_patterns_are_rejected(pattern, expected_message):
    with pytest.raises(InputError, match=expected_message):
        from_regex(pattern, "ab")


def test_invalid_alphabets_are_rejected():
    with pytest.raises(InputError, match="Symbol 2"):
        from_regex(".*", "ab").accepts("ac")
    for alphabet in (["ab"], None, map(chr, range(5000))):
        with pytest.raises(InputError, match="alphabet"):
            from_regex("a", alphabet)
