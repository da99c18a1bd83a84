"""Keeps the memory of short-lived arrays in the process."""

import numpy as np

LARGEST_KEPT_BYTES = 30 * 2**20


def keep_freed_memory() -> None:
    """Spare a loop of array operations the page faults that can otherwise take a third of its time.

    glibc hands freed blocks back to the system until it has seen a larger one freed, of up to 32 MiB
    (M_MMAP_THRESHOLD in mallopt's manual). This block is never touched, so elsewhere it costs nothing.
    """
    np.empty(LARGEST_KEPT_BYTES, dtype=np.uint8)
