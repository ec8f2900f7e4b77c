"""Start-up behaviour of the command line."""

import subprocess
import sys

import numba

from seuil.cli import COMMANDS
from seuil.workflows.compilation import report_compilation


def test_help_summaries_are_not_truncated(run_cli):
    listed = run_cli("--help")[1].partition("Commands:\n")[2].splitlines()
    assert [line.split()[0] for line in listed] == list(COMMANDS)
    assert all(line.endswith(".") and not line.endswith("...") for line in listed)


def test_help_imports_nothing_heavy():
    code = "import sys, seuil.cli\ntry: seuil.cli.main()\nfinally: print(*sys.modules)"
    result = subprocess.run([sys.executable, "-c", code, "--help"], capture_output=True, text=True)
    assert "seuil.cli.fit" in result.stdout.split()
    assert not {"numpy", "pandas", "numba"} & set(result.stdout.split())


def test_compilation_is_reported_once(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    double_value = numba.njit(lambda x: 2 * x)
    for notice_count in (1, 0):
        with report_compilation("en"):
            assert (double_value(1), double_value(1.5)) == (2, 3)
        assert capsys.readouterr().err.count("compiling") == notice_count


def test_subpackages_need_no_import_of_their_own():
    code = "import seuil; print(seuil.scores.nse(observed=[1, 2], simulated=[1, 2]))"
    assert float(subprocess.check_output([sys.executable, "-c", code])) == 1
