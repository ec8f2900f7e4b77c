"""Reproducible training of ensemble members on threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from seuil.training.threads import get_core_count, limit_blas_threads


def train_ensemble[Member](
    train_member: Callable[[int, np.random.Generator], Member],
    member_count: int,
    seed: int | tuple[int, ...],
    thread_count: int | None = None,
) -> list[Member]:
    """Train the members of an ensemble in parallel.

    Each member has its own random stream and one BLAS thread, so the result does not depend on
    `thread_count`.

    Parameters
    ----------
    train_member : callable
        `train_member(member_index, generator)` trains one member and returns it.
    member_count : int
        Number of members.
    seed : int or tuple of int
        Seed from which the members' generators are spawned.
    thread_count : int, optional
        Number of worker threads; by default the number of cores that this process may use.

    Returns
    -------
    list
        The members, in index order.
    """
    generators = np.random.default_rng(seed).spawn(member_count)
    with limit_blas_threads(), ThreadPoolExecutor(thread_count or get_core_count()) as pool:
        return list(pool.map(limit_blas_threads()(train_member), range(member_count), generators))
