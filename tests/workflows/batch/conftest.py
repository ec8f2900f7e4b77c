import subprocess
import sys
from contextlib import ExitStack

import pytest

from tests import synthetic_catchments as synthetic

LOOPBACK = "127.0.0.1"


@pytest.fixture(scope="session")
def csv_texts():
    """Return four synthetic monthly records as CSV text, in order of increasing noise."""
    return [
        synthetic.aggregate_monthly(
            synthetic.generate_daily_catchment(15, seed=1, noise=0.1 + k)
        ).to_csv()
        for k in range(4)
    ]


@pytest.fixture
def write_catchment_list(tmp_path, csv_texts):
    """Return a function that writes a list of catchments r0, r1... and their files."""

    def write_files(count=3):
        (data := tmp_path / "data").mkdir(exist_ok=True)
        for k in range(count):
            (data / f"r{k}.csv").write_text(csv_texts[k % len(csv_texts)])
        (data / "list.csv").write_text("id\n" + "".join(f"r{k}\n" for k in range(count)))
        return data / "list.csv"

    return write_files


@pytest.fixture(scope="package")
def cluster(tmp_path_factory):
    """Yield a client of a real scheduler with two worker processes, in its own directory."""
    distributed = pytest.importorskip("distributed")
    directory = tmp_path_factory.mktemp("cluster")
    common_flags = ["--host", LOOPBACK, "--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0"]
    common_flags += ["--scheduler-file", str(directory / "scheduler.json")]
    with ExitStack() as stack:

        def start_process(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *common_flags]
            process = subprocess.Popen(command, cwd=directory, stderr=subprocess.DEVNULL)
            stack.callback(process.wait)
            stack.callback(process.terminate)

        start_process("scheduler", "--port", "0")
        start_process(
            "worker", "--nworkers", "2", "--nthreads", "1", "--local-directory", str(directory)
        )
        options = {"timeout": 120, "set_as_default": False}
        with distributed.Client(
            scheduler_file=str(directory / "scheduler.json"), **options
        ) as client:
            client.wait_for_workers(2, timeout=120)
            yield client
