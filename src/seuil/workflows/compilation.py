"""A notice on the terminal while Numba compiles."""

import sys
from contextlib import AbstractContextManager

from numba.core import event

from seuil.common.messages import translate_message


class _CompilationListener(event.Listener):
    """Listener that prints a notice at the first compilation."""

    def __init__(self, lang: str) -> None:
        self.lang, self.has_printed = lang, False

    def on_start(self, _: event.Event) -> None:
        if not self.has_printed and sys.stderr.isatty():
            print(translate_message("cli.compiling", self.lang), file=sys.stderr, flush=True)
        self.has_printed = True

    def on_end(self, _: event.Event) -> None:
        pass


def report_compilation(lang: str) -> AbstractContextManager[None]:
    """Create a context that prints one notice if Numba compiles instead of using its cache.

    Parameters
    ----------
    lang : {"en", "fr"}
        Language of the notice.
    """
    return event.install_listener("numba:compile", _CompilationListener(lang))
