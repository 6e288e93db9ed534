"""The garbage collector's settings, for the processes that are the product's own."""

import atexit
import gc


def collect_seldom() -> None:
    """Libraries' objects are never garbage. Searching them while torch loads, and at exit, takes 0.7 s."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
