"""Sharing the cores between threads that use torch."""

from __future__ import annotations

import threading
from collections.abc import Callable

import torch


def use_threads(count: Callable[[int], int]) -> None:
    """Set torch's thread count for the calling thread alone. ``count`` is given the present one."""
    usual = torch.get_num_threads()
    torch.set_num_threads(count(usual))
    # That also became the count of threads yet to start, so another thread sets it back.
    (other := threading.Thread(target=torch.set_num_threads, args=(usual,))).start()
    other.join()
