"""Linear decision lists, for functions without a known structure."""

import numpy as np

from seuil.common.arrays import BoolArray, IntArray
from seuil.logic.builder import AffineForm, BitList, CircuitBuilder, combine_forms

_STARTS_PER_LABEL = 12  # hyperplanes optimised in parallel
_MAX_WEIGHT = 2**30


def build_decision_list(
    builder: CircuitBuilder, points: IntArray, labels: BoolArray, bits: BitList, max_neurons: int
) -> AffineForm | None:
    """Build a decision list of threshold neurons, whose first active neuron sets the output.

    Each neuron greedily separates as many of the remaining points of one label as possible.

    Parameters
    ----------
    builder : CircuitBuilder
        Pool that receives the neurons.
    points : ndarray of shape (point_count, n)
        Input values of the specified rows.
    labels : ndarray of bool, shape (point_count,)
        Output for each point. Both values must occur.
    bits : list of AffineForm
        The n input bits.
    max_neurons : int
        Maximum length of the list.

    Returns
    -------
    AffineForm or None
        Condition that holds on the true points; None if the list or its weights are too large.

    References
    ----------
    Rivest, R. L. (1987). Learning decision lists. Machine Learning, 2(3).
    """
    rng = np.random.default_rng(0)
    rules: list[tuple[AffineForm, bool]] = []
    while labels.any() and not labels.all():
        if len(rules) == max_neurons:
            return None
        weights, label = _find_best_hyperplane(points, labels, rng)
        sums = points @ weights
        threshold = int(sums[labels != label].max()) + 1
        rules.append((combine_forms(weights.tolist(), bits) - threshold, label))
        points, labels = points[sums < threshold], labels[sums < threshold]
    condition, label = rules.pop()
    condition = condition if label else ~condition
    lower, upper = condition.lower_bound, condition.upper_bound
    weight = 0
    for rule, rule_label in reversed(rules):
        if rule_label != label or not weight:  # consecutive rules of one label share a weight
            label, weight = rule_label, -lower if rule_label else -upper - 1
        condition += builder.add_gate(rule) * weight
        lower, upper = lower + min(weight, 0), upper + max(weight, 0)
    return condition if upper - lower < _MAX_WEIGHT else None


def _find_best_hyperplane(
    points: IntArray, labels: BoolArray, rng: np.random.Generator
) -> tuple[IntArray, bool]:
    """Find by hill climbing the weights and label that separate most points of a single label."""
    n = points.shape[1]
    bipolar = (2 * points - 1).astype(np.float32)  # float32 sums of small integers are exact
    moves = np.vstack([np.eye(n) * size for size in (1, -1, 2, -2)]).astype(np.float32)
    best_count, best = 0, (points[0], True)
    for label in (True, False):
        positives, negatives = bipolar[labels == label], bipolar[labels != label]
        normals = 3 * positives[rng.permutation(len(positives))[:_STARTS_PER_LABEL]]
        for _ in range(2 * n):
            trials = (normals[:, None] + moves).reshape(-1, n)
            margins = positives @ trials.T - (negatives @ trials.T).max(axis=0)
            counts = (margins > 0).sum(axis=0)
            if counts[index := counts.argmax()] > best_count:
                best_count, best = counts[index], (trials[index].astype(np.int64), label)
            # Points just below the hyperplane add to the score, to guide the search on plateaus.
            scores = np.clip(margins, -4, 2).sum(axis=0) + 4 * counts + 4 * rng.random(len(trials))
            normals = normals + moves[scores.reshape(len(normals), -1).argmax(axis=1)]
    return best
