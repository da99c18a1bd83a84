"""Which errors the user can mend, and what to tell them."""

import errno

from difpipe.core.errors import InputError

DISK_FULL = "The disk is full. Free some space and run the same command again: finished stages are kept."


def explain(error: BaseException) -> str | None:
    """The message for a fault that the user can mend, or None for a fault in difpipe."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory. Run fewer jobs at once (--cores 1), or use a larger machine."
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return DISK_FULL
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}. Check that path and its permissions."
    return None
