"""Classification of the flags that accompany values."""

import re
from enum import IntEnum

from seuil.common.text import normalize_words
from seuil.readers.parsing.vocabulary import get_words, has_words


class ValueFlag(IntEnum):
    """Meaning of a flag."""

    VALID = 0
    DOUBTFUL = 1
    MISSING = 2
    MISSING_IF_CONSTANT = 3  # only placeholder zeros are missing: "M" also means "measured"
    ACCUMULATED = 4
    TRACE = 5
    MISSING_IF_ZERO = 6  # a remark, which may be about something else


_LETTER_FLAGS = frozendict(e=ValueFlag.DOUBTFUL, m=ValueFlag.MISSING_IF_CONSTANT, t=ValueFlag.TRACE)
_CODE = r"(?<![\w.])(?:\d{1,3}|[A-Z])"
_LEGEND_PATTERN = re.compile(rf"({_CODE})(?: ?[=:] ?| - | )((?:(?!{_CODE}\b)[^,;=)]){{2,40}})")


def find_flag_legend(name: str, title_lines: list[str]) -> dict[str, str]:
    """Find the meanings of the codes of a flag column.

    Parameters
    ----------
    name : str
        Column name. One such as "Missing" or "Valid" denotes a Boolean column.
    title_lines : list of str
        Title, which may have a legend such as "1 = good, 9 = missing".

    Returns
    -------
    dict of str to str
        Meaning of each normalised code.
    """
    key = normalize_words(name)
    if re.fullmatch(f"(?:is )?(?:{get_words('missing', 'doubtful', 'accumulated')})", key):
        return dict.fromkeys(("1", "true", "yes", "y", "x", "oui"), key)
    if re.fullmatch(get_words("valid"), key):
        return dict.fromkeys(("0", "false", "no", "n", "non"), "invalid")
    return {
        normalize_words(code): meaning
        for line in title_lines
        for code, meaning in _LEGEND_PATTERN.findall(line[:1000])
        if classify_flag(meaning) is not ValueFlag.VALID or "=" in line
    }


def classify_flag(text: str) -> ValueFlag:
    """Classify a flag that is written in words or as a usual letter.

    Parameters
    ----------
    text : str
        Cell of a flag column.

    Returns
    -------
    ValueFlag
        `VALID` for any unknown flag.
    """
    words = normalize_words(text)
    # "Estimated, gauge missing" describes a value that exists, so doubt takes precedence.
    for flag in (ValueFlag.ACCUMULATED, ValueFlag.DOUBTFUL, ValueFlag.MISSING):
        if has_words(words, flag.name.lower()):
            is_remark = flag is ValueFlag.MISSING and len(words.split()) > 2
            return ValueFlag.MISSING_IF_ZERO if is_remark else flag
    return _LETTER_FLAGS.get("t" if words == "trace" else words, ValueFlag.VALID)
