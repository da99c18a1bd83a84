"""Notice a missing code, such as 999, that nobody declared in a column of numbers."""

import re

import numpy as np

from difpipe.core.arrays import Array

_CODE_LIKE = re.compile(r"-?(9*[6-9]|7+|8+|9+\.9+)|-[1-5]")
# 0 or 9 is a code below scale scores of 200 to 800, but not below ages of 12 to 16.
LOWEST_SCALE_SCORE = 50


def is_code_like(value: float) -> bool:
    return _CODE_LIKE.fullmatch(f"{value:.12g}") is not None


def stray_codes(values: Array) -> list[float]:
    """The values that are spelled like a missing code and lie well outside the others. NaN is passed over."""
    scale = np.unique(values[~np.isnan(values)])
    ends = np.unique(np.concatenate([scale[:5], scale[-5:]]))
    codes = np.array([value for value in ends if value == 0 or is_code_like(value)])
    strays = []
    for code in codes:
        # 8 does not look ordinary just because 9 is beside it.
        ordinary = scale[~np.isin(scale, codes[(np.abs(codes) >= abs(code)) | (codes * code < 0)])]
        if len(ordinary) < 2 or 0 <= code < ordinary[0] < LOWEST_SCALE_SCORE:
            continue
        gap = max(code - ordinary[-1], ordinary[0] - code)
        usual_step = np.median(np.diff(ordinary))
        if gap >= max(2 * usual_step, 2, 0.1 * np.ptp(ordinary)):
            strays.append(float(code))
    return strays
