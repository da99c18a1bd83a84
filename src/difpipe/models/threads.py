"""How a MIMIC analysis uses the threads that linear algebra is allowed. Results do not depend on them."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context

from difpipe.core.sample import Sample
from difpipe.core.threads import thread_pools

# Below this many parameters the matrices are too small to share, and threads do better on shares of people.
FEWEST_PARAMETERS_FOR_THREADS = 3000
FEWEST_RESPONSES_TO_SHARE = 2**19
MOST_SHARES = 4  # More would only wait for the interpreter's lock.

_workers: ContextVar[ThreadPoolExecutor | None] = ContextVar("workers", default=None)


def count_shares(responses: int, parameters: int) -> int:
    """Into how many shares to split a block of people."""
    if responses < FEWEST_RESPONSES_TO_SHARE or parameters >= FEWEST_PARAMETERS_FOR_THREADS:
        return 1
    return 2 if responses < 16 * FEWEST_RESPONSES_TO_SHARE else MOST_SHARES


@contextmanager
def threads_for(sample: Sample) -> Iterator[None]:
    if len(sample.responses.items) * (len(sample.groups.comparisons) + 2) >= FEWEST_PARAMETERS_FOR_THREADS:
        yield
        return
    blas = thread_pools().select(user_api="blas")
    allowed = min((pool["num_threads"] for pool in blas.info()), default=1)
    large = sum(booklet.codes.size for booklet in sample.responses.booklets) >= FEWEST_RESPONSES_TO_SHARE
    with blas.limit(limits=1), ThreadPoolExecutor(max(min(allowed, MOST_SHARES) - 1, 1)) as workers:
        token = _workers.set(workers if large and allowed > 1 else None)
        try:
            yield
        finally:
            _workers.reset(token)


def side_by_side[Item, Result](function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """`map`, on several threads where `threads_for` has them to spare."""
    workers = _workers.get()
    if workers is None or len(items) < 2:
        return map(function, items)
    # The workers start from the end, and this thread from the start. A context holds NumPy's error settings.
    futures = [workers.submit(copy_context().run, function, item) for item in items[:0:-1]]
    rest = zip(items[1:], futures[::-1], strict=True)
    return iter([function(items[0]), *(function(item) if f.cancel() else f.result() for item, f in rest)])
