"""Just-in-time compilation of numerical kernels."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compile_kernel(fastmath: bool | set[str] = False) -> Callable[[Any], Any]:
    """Create a Numba decorator for a kernel that releases the GIL and is cached on disk.

    Parameters
    ----------
    fastmath : bool or set of str
        LLVM fast-math flags to enable.

    Returns
    -------
    callable
        Decorator that compiles a function on its first call.
    """
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": fastmath}

    def decorate_kernel(function: Any) -> Any:
        try:
            return njit(cache=True, **options)(function)
        except RuntimeError:  # Neither the package directory nor the user cache is writable.
            return njit(**options)(function)

    return decorate_kernel
