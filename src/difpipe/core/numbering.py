"""Number people by what they share, and add up their values by those numbers."""

import numpy as np
lazy from scipy.sparse import csc_array

from difpipe.core.arrays import Array


def renumber(keys: Array) -> tuple[Array, Array]:
    """`np.unique` with its inverse, for keys from 0 up. Where they are dense, it needs no sort."""
    size = int(keys.max(initial=0)) + 1
    if size > 8 * keys.size + 1024:
        order, ranked = sort_keys(keys.ravel())
        begins = np.append(True, ranked[1:] != ranked[:-1])
        numbers = np.empty(keys.size, dtype=np.intp)
        numbers[order] = np.cumsum(begins) - 1
        return ranked[begins], numbers.reshape(keys.shape)
    used = np.zeros(size, dtype=bool)
    used[keys] = True
    return np.flatnonzero(used), (np.cumsum(used) - 1).take(keys)


def sort_keys(keys: Array) -> tuple[Array, Array]:
    """The stable order of keys from 0 up, and the keys in that order.

    NumPy sorts values several times as fast as it finds their order, so each key carries its position.
    """
    bits = len(keys).bit_length()
    if int(keys.max(initial=0)) >> (63 - bits):
        order = np.argsort(keys, kind="stable")
        return order, keys[order]
    packed = keys.astype(np.int64) << bits | np.arange(len(keys))
    packed.sort()
    return packed & ((1 << bits) - 1), packed >> bits


def number_codes(codes: Array) -> Array:
    """(rows,) a number for each distinct row of (rows, variables) group codes, in their sorted order."""
    keys, span = np.zeros(len(codes), dtype=np.int64), 1
    for column in np.ascontiguousarray(codes.T):
        lowest = int(column.min(initial=0))
        base = int(column.max(initial=0)) - lowest + 1
        if span * base >= 2**62:
            distinct, keys = renumber(keys)
            span = len(distinct)
        keys *= base
        keys += column.astype(np.int16) - lowest
        span *= base
    return renumber(keys)[1]


def distinct_codes(codes: Array) -> tuple[Array, Array]:
    """Each row's number, and the (numbers, variables) codes that each number stands for."""
    numbers = number_codes(codes)
    return numbers, codes[examples_of(numbers)]


def number_rows(flags: Array) -> tuple[Array, Array]:
    """Number the distinct rows of a boolean (rows, columns) array.

    Returns each row's number, and for each number the position of one row that has it.
    """
    packed = np.packbits(flags, axis=1)
    words = np.zeros((len(flags), max(1, -(-packed.shape[1] // 8)) * 8), dtype=np.uint8)
    words[:, : packed.shape[1]] = packed
    keys = words.view(np.uint64 if words.shape[1] == 8 else f"V{words.shape[1]}").ravel()
    numbers = np.unique(keys, return_inverse=True)[1]
    return numbers, examples_of(numbers)


def examples_of(numbers: Array) -> Array:
    """For each number, the position of one row that has it."""
    examples = np.empty(numbers.max(initial=-1) + 1, dtype=np.intp)
    examples[numbers] = np.arange(len(numbers))
    return examples


def slots_of(flags: Array, length: int) -> Array:
    """(rows, length) the columns of each row's true flags, padded with one whose flag is false."""
    rows, columns = np.divmod(np.flatnonzero(flags), flags.shape[1])
    slots = np.repeat(flags.argmin(axis=1)[:, None], length, axis=1)
    slots[rows, np.arange(len(rows)) - np.searchsorted(rows, rows)] = columns
    return slots


def adder_for(row: Array, n_rows: int, factors: Array) -> csc_array:
    """The (rows, people) matrix whose product with a person's values adds them, times a factor, to a row."""
    return csc_array((factors, row, np.arange(len(row) + 1)), shape=(n_rows, len(row)))
