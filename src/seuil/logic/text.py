"""Text form of a weighted sum."""

from collections.abc import Iterable


def format_weighted_sum(weights: Iterable[int], names: Iterable[str]) -> str:
    """Format a weighted sum in algebraic notation, such as ``a + b - 2 c``.

    Parameters
    ----------
    weights : iterable of int
        Coefficients. Terms with a zero coefficient are omitted.
    names : iterable of str
        Variable of each coefficient; an empty name denotes a constant term.

    Returns
    -------
    str
        The sum, or "0" if it has no term.
    """
    terms = [
        f"{'+-'[weight < 0]} {f'{abs(weight)} ' * (abs(weight) != 1 or not name)}{name}".rstrip()
        for weight, name in zip(weights, names, strict=True)
        if weight
    ]
    text = " ".join(terms) or "+ 0"
    return text[2:] if text[0] == "+" else "-" + text[2:]
