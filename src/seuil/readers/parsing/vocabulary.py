"""Access to the multilingual words of `vocabulary.toml`."""

import re
import tomllib
from pathlib import Path

VOCABULARY: dict[str, dict[str, str]] = tomllib.loads(
    Path(__file__).with_suffix(".toml").read_text("utf-8")
)


def get_words(*concepts: str) -> str:
    """Return the words of some concepts in all languages.

    Parameters
    ----------
    *concepts : str
        Table names in `vocabulary.toml`.

    Returns
    -------
    str
        Regular expressions separated by "|", without an enclosing group.
    """
    return "|".join(words for concept in concepts for words in VOCABULARY[concept].values())


def has_words(text: str, *concepts: str) -> bool:
    """Check whether a text contains a whole word of some concepts.

    Parameters
    ----------
    text : str
        Output of `normalize_words`.
    *concepts : str
        Table names in `vocabulary.toml`.

    Returns
    -------
    bool
        True if a word of any of the concepts is present.
    """
    return bool(re.search(rf"\b(?:{get_words(*concepts)})\b", text))
