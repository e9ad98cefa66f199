"""One-dimensional AveragePool in NumPy, with an intentional bug that --mended corrects."""

import sys

import numpy as np
from autoscan_pipe import Array, Backend

backend = Backend("NumPy pooling", version=np.__version__)


@backend.op(
    "AveragePool",
    accepts="dtype(X) == 'f32' and rank(X) == 3 and auto_pad == 'NOTSET' and not ceil_mode",
)
def average_pool(
    x: Array,
    kernel_shape: list[int],
    strides: list[int],
    dilations: list[int],
    pads: list[int],
    count_include_pad: int,
) -> Array:
    def sum_windows(values: Array) -> Array:
        padded = np.pad(values, [(0, 0), (0, 0), (pads[0], pads[1])])
        span = (kernel_shape[0] - 1) * dilations[0] + 1
        windows = np.lib.stride_tricks.sliding_window_view(padded, span, axis=2)
        window_sums: Array = windows[:, :, :: strides[0], :: dilations[0]].sum(axis=3)
        return window_sums

    # The bug: the divisor includes the padding even if count_include_pad is 0.
    if count_include_pad or "--mended" not in sys.argv:
        return sum_windows(x) / np.float32(kernel_shape[0])
    return sum_windows(x) / sum_windows(np.ones_like(x))


backend.serve()
