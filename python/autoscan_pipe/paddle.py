"""PaddlePaddle's eager kernels: `python3 -m autoscan_pipe.paddle [--onednn]`."""

import argparse
from typing import Any

import ml_dtypes
import numpy as np
import paddle
from paddle.nn import functional as nn

from autoscan_pipe import Backend
from autoscan_pipe._frameworks import (
    HAS_PADS_WITHIN_HALF_KERNEL,
    HAS_SYMMETRIC_PADS,
    IS_FLOAT,
    SAME_NAME_OPERATORS,
    Adapter,
)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--onednn", action="store_true")
is_onednn_enabled = parser.parse_args().onednn
paddle.set_device("cpu")
paddle.set_flags({"FLAGS_use_onednn": is_onednn_enabled})


def run_conv(x: Any, w: Any, b: Any = None, **attributes: Any) -> Any:
    return getattr(nn, f"conv{x.ndim - 2}d")(
        x,
        w,
        b,
        attributes["strides"],
        attributes["pads"][: x.ndim - 2],
        attributes["dilations"],
        attributes["group"],
    )


def run_max_pool(x: Any, **attributes: Any) -> Any:
    return getattr(nn, f"max_pool{x.ndim - 2}d")(
        x, attributes["kernel_shape"], attributes["strides"], attributes["pads"][: x.ndim - 2]
    )


backend = Backend(
    f"PaddlePaddle {paddle.__version__}, oneDNN {'on' if is_onednn_enabled else 'off'}",
    paddle.__version__,
)
adapter = Adapter(
    backend,
    lambda x: paddle.to_tensor(x.view(np.uint16) if x.dtype == ml_dtypes.bfloat16 else x),
    lambda y: y.numpy().view(ml_dtypes.bfloat16) if y.dtype == paddle.bfloat16 else y.numpy(),
    ["row-major"],
    ["is not registered", "not support", "Unimplemented"],
)
# Paddle interprets NumPy's uint16 as bf16, and has no wider unsigned type.
HAS_SUPPORTED_DTYPES = "all([dtype(t) not in ['u16', 'u32', 'u64'] for t in inputs if t != null])"

for name in SAME_NAME_OPERATORS:
    adapter.register_kernel(name, getattr(paddle, name.lower()), HAS_SUPPORTED_DTYPES)
for name in ["Relu", "Sigmoid", "HardSwish", "Softsign"]:
    adapter.register_kernel(name, getattr(nn, name.lower()), IS_FLOAT)
for name, function_name in {
    "Sub": "subtract",
    "Mul": "multiply",
    "Equal": "equal",
    "Greater": "greater_than",
    "Less": "less_than",
}.items():
    adapter.register_kernel(name, getattr(paddle, function_name), HAS_SUPPORTED_DTYPES)
adapter.register_kernel("Div", paddle.divide, IS_FLOAT)
adapter.register_kernel("Elu", nn.elu, attribute_names="alpha")
adapter.register_kernel(
    "LeakyRelu", lambda x, alpha: nn.leaky_relu(x, alpha), attribute_names="alpha"
)
adapter.register_kernel("Softmax", nn.softmax, attribute_names="axis")
adapter.register_kernel(
    "Concat",
    lambda *xs, axis: paddle.concat(xs, axis),
    HAS_SUPPORTED_DTYPES,
    attribute_names="axis",
)
adapter.register_kernel(
    "Transpose",
    lambda x, perm: paddle.transpose(x, perm or []),
    HAS_SUPPORTED_DTYPES,
    attribute_names="perm",
)
adapter.register_kernel(
    "Conv", run_conv, HAS_SYMMETRIC_PADS, attribute_names="strides pads dilations group"
)
adapter.register_kernel(
    "MaxPool",
    run_max_pool,
    IS_FLOAT,
    HAS_SYMMETRIC_PADS,
    HAS_PADS_WITHIN_HALF_KERNEL,
    "len(outputs) == 1 and max(dilations) == 1 and not ceil_mode",
    attribute_names="kernel_shape strides pads",
)
adapter.register_reduction(
    "ReduceSum", lambda x, axes, keepdims: paddle.sum(x, axes, keepdim=keepdims), IS_FLOAT
)
adapter.register_reduction(
    "ReduceMean", lambda x, axes, keepdims: paddle.mean(x, axes, keepdim=keepdims), IS_FLOAT
)

backend.serve()
