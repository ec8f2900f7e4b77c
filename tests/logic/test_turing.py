from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seuil import InputError
from seuil.logic import from_turing


def simulate_machine(machine, tape, steps):
    rows = dict(zip("ABCDE", machine.split("_"), strict=False))
    state, head, cells = "A", 0, dict(enumerate(tape))
    for _ in range(steps + 1):
        yield state if state in rows else None, head, {i: s for i, s in cells.items() if s}
        if state not in rows:
            return
        read = cells.get(head, 0)
        write, move, state = rows[state][3 * read : 3 * read + 3].replace("---", f"{read}RZ")
        cells[head] = int(write)
        head += 1 if move == "R" else -1


def run_and_verify(machine, tape, steps):
    trace = list(from_turing(machine).trace(tape, max_steps=steps))
    assert [(c.state, c.head, c.tape) for c in trace] == list(
        simulate_machine(machine, tape, steps)
    )
    assert all(type(c.left) is type(c.right) is Fraction for c in trace)
    return trace[-1]


@pytest.mark.parametrize(
    ("machine", "steps", "nonblank_count"),
    [
        ("1RB1LB_1LA1RZ", 6, 4),
        ("1RB1RZ_0RC1RB_1LC1LA", 14, 6),
        ("1RB1LB_1LA0LC_1RZ1LD_1RD0RA", 107, 13),
        ("1RB2LB1RZ_2LA2RB1LB", 38, 9),
    ],
)
def test_busy_beavers(machine, steps, nonblank_count):
    final = run_and_verify(machine, [], 200)
    assert (final.halted, final.steps, len(final.tape)) == (True, steps, nonblank_count)


@given(st.integers(1, 4), st.integers(2, 5), st.randoms(use_true_random=True))
def test_random_machine_matches_reference_at_each_step(states, symbols, rng):
    rules = [f"{s}{m}{t}" for s in range(symbols) for m in "LR" for t in "ABCD"[:states]]
    rows = ["".join(rng.choices([*rules, "1LH", "---"], k=symbols)) for _ in range(states)]
    run_and_verify("_".join(rows), rng.choices(range(symbols), k=rng.randrange(6)), 30)


def test_step_limit():
    final = from_turing("1RA1RA").run("01", max_steps=300)
    assert (final.halted, final.steps, final.ones) == (False, 300, 300)
    assert from_turing("1RB1RZ_0RC1RB_1LC1LA").run(max_steps=14).halted


def test_invalid_input_is_rejected():
    for machine, expected_message in (
        ("1RB1XZ", "position 4"),
        ("1RB2RZ", "position 4"),
        ("1RB1RZ_1LA", "position 11"),
        ("1RB1RZ_1LA1LA1", "position 14"),
        ("", "symbols"),
        ("1RA1RA_" * 10**5, "25 states"),
    ):
        with pytest.raises(InputError, match=expected_message):
            from_turing(machine)
    for options in ({"tape": [2]}, {"tape": "1" * 10**6}, {"max_steps": -1}, {"max_steps": 10**9}):
        with pytest.raises(InputError):
            from_turing("1RA1RA").run(**options)
