from numba.core import caching

from seuil.common.jit import compile_kernel


def double_value(x):
    return 2 * x


def test_kernel_runs_without_a_writable_cache(monkeypatch):
    def raise_permission_error(*arguments, **options):
        raise PermissionError

    monkeypatch.setattr(caching.tempfile, "TemporaryFile", raise_permission_error)
    kernel = compile_kernel()(double_value)
    assert kernel(4) == 8
    assert kernel.stats.cache_path is None
