"""Control of the number of threads that training uses."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module

lazy from threadpoolctl import ThreadpoolController

_lock = threading.Lock()


def get_core_count() -> int:
    """Return the number of processor cores that this process may use."""
    return os.process_cpu_count() or 1


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS to one thread, within a `with` block or a decorated function.

    One thread is faster on small matrices, and makes sums independent of the number of cores.

    The context may be nested, or entered from several threads. Some BLAS libraries have one limit
    for the whole process, so only the caller that sets the limit restores it. Enter the context
    before starting worker threads, so that it lasts for all their work.
    """
    with ExitStack() as stack:
        with _lock:
            controller = _get_blas_controller()
            if any(library.num_threads > 1 for library in controller.lib_controllers):
                stack.enter_context(controller.limit(limits=1))
        yield


@cache
def _get_blas_controller() -> ThreadpoolController:
    """Return the controller of the BLAS libraries of NumPy and SciPy."""
    import_module("scipy.linalg")  # threadpoolctl finds only the libraries that are loaded.
    return ThreadpoolController().select(user_api="blas")
