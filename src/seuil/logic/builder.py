"""Build circuits by arithmetic on signals, creating each distinct neuron once."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from seuil.logic.circuit import Circuit, Gate, find_dependencies

_MAX_MERGED_WEIGHT = 1 << 24

type BitList = list[AffineForm]  # forms whose values are 0 or 1


@dataclass(frozen=True)
class AffineForm:
    """Weighted sum of binary signals, plus a constant.

    A form is used either as a *bit*, whose value is always 0 or 1, or as a *condition*, which
    holds if its value is at least 0. `CircuitBuilder.add_gate` converts a condition to a bit.

    Attributes
    ----------
    terms : mapping of int to int
        Weight of each signal, by signal index.
    constant : int
        Constant term.
    """

    terms: Mapping[int, int]
    constant: int = 0

    def __add__(self, other: AffineForm | int) -> AffineForm:
        """Add a form or a constant."""
        if isinstance(other, int):
            return AffineForm(self.terms, self.constant + other)
        return combine_forms([1, 1], [self, other])

    def __mul__(self, factor: int) -> AffineForm:
        """Multiply by a constant."""
        return combine_forms([factor], [self])

    def __sub__(self, other: AffineForm | int) -> AffineForm:
        """Subtract a form or a constant."""
        return self + other * -1

    def __invert__(self) -> AffineForm:
        """Negate the condition."""
        return self * -1 - 1

    @property
    def lower_bound(self) -> int:
        """Minimum value if the signals vary independently."""
        return self.constant + sum(weight for weight in self.terms.values() if weight < 0)

    @property
    def upper_bound(self) -> int:
        """Maximum value if the signals vary independently."""
        return self.constant + sum(weight for weight in self.terms.values() if weight > 0)


def combine_forms(coefficients: Iterable[int], forms: Iterable[AffineForm]) -> AffineForm:
    """Compute a linear combination of affine forms.

    Parameters
    ----------
    coefficients : iterable of int
        One coefficient for each form.
    forms : iterable of AffineForm
        Forms to combine.

    Returns
    -------
    AffineForm
        The combination, without the terms whose weights cancel.
    """
    terms: dict[int, int] = {}
    constant = 0
    for coefficient, form in zip(coefficients, forms, strict=True):
        constant += coefficient * form.constant
        for signal, weight in form.terms.items():
            terms[signal] = terms.get(signal, 0) + coefficient * weight
    return AffineForm({signal: weight for signal, weight in terms.items() if weight}, constant)


def sum_forms(forms: Sequence[AffineForm]) -> AffineForm:
    """Add affine forms.

    Parameters
    ----------
    forms : sequence of AffineForm
        Forms to add.

    Returns
    -------
    AffineForm
        Their sum.
    """
    return combine_forms([1] * len(forms), forms)


class CircuitBuilder:
    """Pool of distinct neurons, from which `build_circuit` extracts those that the outputs need.

    Parameters
    ----------
    inputs : tuple of str
        Input names.

    Attributes
    ----------
    input_bits : list of AffineForm
        Bit of each input.
    gates : list of Gate
        Neurons created so far, in order of signal index.
    """

    def __init__(self, inputs: tuple[str, ...]) -> None:
        self.inputs = inputs
        self.input_bits = [AffineForm({signal: 1}) for signal in range(len(inputs))]
        self.gates: list[Gate] = []
        self._gate_signals: dict[Gate, int] = {}

    def add_gate(self, condition: AffineForm) -> AffineForm:
        """Convert a condition to a bit, adding a neuron only if necessary.

        Constants and single signals need no neuron. A condition and its negation share one.

        Parameters
        ----------
        condition : AffineForm
            Form to compare with 0.

        Returns
        -------
        AffineForm
            Bit that is 1 if `condition` is at least 0.
        """
        if condition.lower_bound >= 0 or condition.upper_bound < 0:
            return AffineForm({}, int(condition.lower_bound >= 0))
        if condition.terms[min(condition.terms)] < 0:
            return ~self.add_gate(~condition) + 2
        if len(condition.terms) == 1:
            return AffineForm(dict.fromkeys(condition.terms, 1))
        sources, weights = zip(*sorted(condition.terms.items()), strict=True)
        divisor = math.gcd(*weights)
        gate = Gate(tuple(w // divisor for w in weights), -(condition.constant // divisor), sources)
        next_signal = len(self.inputs) + len(self.gates)
        if (signal := self._gate_signals.setdefault(gate, next_signal)) == next_signal:
            self.gates.append(gate)
        return AffineForm({signal: 1})

    def build_or(self, conditions: Sequence[AffineForm]) -> AffineForm:
        """Build the disjunction of conditions.

        One operand is merged into the result and needs no neuron: the bits of the other operands
        get a weight that is large enough to override it.

        Parameters
        ----------
        conditions : sequence of AffineForm
            Operands.

        Returns
        -------
        AffineForm
            Condition that holds if any operand holds.
        """
        mergeable = [
            i
            for i, condition in enumerate(conditions)
            if len(condition.terms) > 1 and 0 < -condition.lower_bound < _MAX_MERGED_WEIGHT
        ]
        merged = min(mergeable, key=lambda i: -conditions[i].lower_bound, default=None)
        others = sum_forms([self.add_gate(c) for i, c in enumerate(conditions) if i != merged])
        if merged is None:
            return others - 1
        return conditions[merged] - others * conditions[merged].lower_bound

    def build_and(self, conditions: Sequence[AffineForm]) -> AffineForm:
        """Build the conjunction of conditions.

        Parameters
        ----------
        conditions : sequence of AffineForm
            Operands.

        Returns
        -------
        AffineForm
            Condition that holds if all operands hold.
        """
        return ~self.build_or([~condition for condition in conditions])

    def build_mux(self, bit: AffineForm, if_zero: AffineForm, if_one: AffineForm) -> AffineForm:
        """Build a two-way multiplexer.

        Parameters
        ----------
        bit : AffineForm
            Selector bit.
        if_zero, if_one : AffineForm
            Conditions selected when `bit` is 0, and 1 respectively.

        Returns
        -------
        AffineForm
            Condition that holds if the selected condition holds.
        """
        branches = [bit * -1, if_zero], [bit - 1, if_one]
        return self.build_or([self.build_and(branch) for branch in branches])

    def find_required_gates(self, bit: AffineForm) -> set[int]:
        """Find the neurons on which a bit depends, directly or indirectly.

        Parameters
        ----------
        bit : AffineForm
            Bit to compute.

        Returns
        -------
        set of int
            Signal indices of the neurons.
        """
        n = len(self.inputs)
        return {signal for signal in find_dependencies(self.gates, n, bit.terms) if signal >= n}

    def build_circuit(self, outputs: dict[str, AffineForm]) -> Circuit:
        """Extract the circuit that computes the given bits.

        Parameters
        ----------
        outputs : dict of str to AffineForm
            Bit of each output, by name.

        Returns
        -------
        Circuit
            The required neurons, renumbered, with a separate neuron for each output.
        """
        n = len(self.inputs)
        # The reversed order assigns a shared neuron to the first output that uses it.
        owners = {s: name for name in reversed(outputs) for s in outputs[name].terms if s >= n}
        # An output of the form 1 - signal is obtained by inverting that neuron in place.
        inverted = {signal for signal, name in owners.items() if outputs[name].constant}
        required = sorted(set().union(*map(self.find_required_gates, outputs.values())))
        new_indices = {old: new for new, old in enumerate([*range(n), *required])}

        def create_gate(condition: AffineForm) -> Gate:
            """Create the gate of a condition, allowing for inverted and renumbered sources."""
            terms = condition.terms
            weights = tuple(-w if s in inverted else w for s, w in terms.items())
            threshold = -condition.constant - sum(terms[s] for s in inverted & terms.keys())
            return Gate(weights, threshold, tuple(new_indices[s] for s in terms))

        neurons = []
        for signal in required:
            gate = self.gates[signal - n]
            form = AffineForm(dict(zip(gate.sources, gate.weights, strict=True)), -gate.threshold)
            neurons.append(create_gate(~form if signal in inverted else form))
        signals = {name: new_indices[signal] for signal, name in owners.items()}
        for name, bit in outputs.items():
            if name not in signals:
                signals[name] = n + len(neurons)
                neurons.append(create_gate(bit - 1))
        return Circuit(self.inputs, tuple(neurons), {name: signals[name] for name in outputs})
