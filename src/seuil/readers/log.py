"""The log of one call of `read`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from seuil.common.messages import Message
from seuil.records.quality_finding import QualityFinding


@dataclass
class ReadLog:
    """Conversions applied and quality warnings recorded during one call of `read`.

    Attributes
    ----------
    files : list of str
        Paths of the files opened so far.
    notes : list of Message
        Conversions and assumptions applied.
    warnings : list of QualityFinding
        Quality warnings about the files.
    candidates : dict of str to dict
        Names found in the files, as ordered sets, under "column", "sheet" and "station".
    matched_options : set of (str, str)
        Option names and values that matched something in the files.
    """

    files: list[str] = field(default_factory=list)
    notes: list[Message] = field(default_factory=list)
    warnings: list[QualityFinding] = field(default_factory=list)
    candidates: dict[str, dict[str, None]] = field(default_factory=dict)
    matched_options: set[tuple[str, str]] = field(default_factory=set)

    def add_note(self, key: str, **values: Any) -> None:
        """Record a conversion or an assumption.

        Parameters
        ----------
        key : str
            Catalogue key, with its domain.
        **values
            Placeholder values. Notes that differ only in `count` are merged by summing it.
        """
        self._append_message(self.notes, Message(key, values))

    def add_warning(self, key: str, **values: Any) -> None:
        """Record a quality warning about a file.

        Parameters
        ----------
        key : str
            Catalogue key, with its domain.
        **values
            Placeholder values. Warnings are merged in the same way as notes.
        """
        self._append_message(self.warnings, QualityFinding(key, values))

    def add_candidates(self, option: str, names: Iterable[str]) -> None:
        """Record valid values of an option, so that an error message can list them.

        Parameters
        ----------
        option : {"column", "sheet", "station"}
            Option that can select these names.
        names : iterable of str
            Names found in a file.
        """
        self.candidates.setdefault(option, {}).update(dict.fromkeys(names))

    def shorten_location(self, text: str) -> str:
        """Remove directories and English words from a location, for reports in any language.

        Parameters
        ----------
        text : str
            Text that may contain a path, a sheet name and a cell reference.

        Returns
        -------
        str
            Shortened text. A directory is kept if two files have the same name.
        """
        for file in sorted(self.files, key=len, reverse=True):
            if file in text and sum(Path(f).name == Path(file).name for f in self.files) == 1:
                text = text.replace(file, Path(file).name)
        return re.sub(r", sheet '(.*?)'(?=,|$)", r" [\1]", text).replace(", cell ", ", ")

    def _append_message[T: Message](self, messages: list[T], message: T) -> None:
        """Append `message` with shortened locations, or merge it into a recent duplicate."""
        values = message.values
        values |= {
            name: self.shorten_location(v) for name, v in values.items() if isinstance(v, str)
        }
        for other in messages[-200:]:
            if other.key == message.key and other.values | {"count": 0} == values | {"count": 0}:
                if "count" in values:
                    other.values["count"] += values["count"]
                return
        messages.append(message)
