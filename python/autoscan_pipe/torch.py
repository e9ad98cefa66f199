"""PyTorch, with the generated strides: `python3 -m autoscan_pipe.torch [--device cuda]`."""

import argparse
import functools
from typing import Any

import ml_dtypes
import numpy as np
import torch
from torch.nn import functional as nn

from autoscan_pipe import STRIDED, Array, Backend
from autoscan_pipe._frameworks import (
    HAS_PADS_WITHIN_HALF_KERNEL,
    HAS_SYMMETRIC_PADS,
    HAS_UNIFORM_DTYPE,
    IS_FLOAT,
    SAME_NAME_OPERATORS,
    Adapter,
)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--device", default="cpu")
device = torch.device(parser.parse_args().device)
# TF32 keeps 10 bits of each factor, which is less precision than an f32 case requires.
torch.backends.cudnn.allow_tf32 = False

DTYPES_BY_ONNX_TYPE = dict(
    enumerate(
        [
            None,
            torch.float32,
            torch.uint8,
            torch.int8,
            torch.uint16,
            torch.int16,
            torch.int32,
            torch.int64,
            None,
            torch.bool,
            torch.float16,
            torch.float64,
            torch.uint32,
            torch.uint64,
            None,
            None,
            torch.bfloat16,
        ]
    )
)


def convert_to_tensor(x: Array) -> Any:
    is_bfloat16 = x.dtype == ml_dtypes.bfloat16
    tensor = (
        torch.from_numpy(x.view(np.int16)).view(torch.bfloat16)
        if is_bfloat16
        else torch.from_numpy(x)
    )
    # Tensor.to() would make the tensor dense, so its storage is moved to the device instead.
    storage = torch.empty(0, dtype=tensor.dtype).set_(tensor.untyped_storage()).to(device)
    return storage.as_strided(tensor.shape, tensor.stride())


def convert_to_array(y: Any) -> Array:
    is_bfloat16 = y.dtype == torch.bfloat16
    array: Array = (y.view(torch.int16) if is_bfloat16 else y).cpu().numpy()
    return array.view(ml_dtypes.bfloat16) if is_bfloat16 else array


def get_spatial_function(name: str, x: Any) -> Any:
    """Returns the form of the function `name` for the rank of `x`, such as conv2d."""
    return getattr(nn, f"{name}{x.ndim - 2}d")


def run_conv(x: Any, w: Any, b: Any = None, **attributes: Any) -> Any:
    return get_spatial_function("conv", x)(
        x,
        w,
        b,
        attributes["strides"],
        attributes["pads"][: x.ndim - 2],
        attributes["dilations"],
        attributes["group"],
    )


def run_max_pool(x: Any, **attributes: Any) -> Any:
    return get_spatial_function("max_pool", x)(
        x,
        attributes["kernel_shape"],
        attributes["strides"],
        attributes["pads"][: x.ndim - 2],
        attributes["dilations"],
        bool(attributes["ceil_mode"]),
    )


def run_average_pool(x: Any, **attributes: Any) -> Any:
    return get_spatial_function("avg_pool", x)(
        x,
        attributes["kernel_shape"],
        attributes["strides"],
        attributes["pads"][: x.ndim - 2],
        bool(attributes["ceil_mode"]),
        bool(attributes["count_include_pad"]),
    )


def run_gemm(a: Any, b: Any, c: Any, **attributes: Any) -> Any:
    return torch.addmm(
        c,
        a.T if attributes["transA"] else a,
        b.T if attributes["transB"] else b,
        alpha=attributes["alpha"],
        beta=attributes["beta"],
    )


def run_trilu(x: Any, k: Any = None, *, upper: int) -> Any:
    return (torch.triu if upper else torch.tril)(x, 0 if k is None else int(k))


backend = Backend(f"PyTorch {torch.__version__}, {device}", torch.__version__)
adapter = Adapter(
    backend,
    convert_to_tensor,
    convert_to_array,
    STRIDED,
    ["not implemented", "not supported", "does not support"],
)
register_kernel = adapter.register_kernel

for name in [*SAME_NAME_OPERATORS, "Sub", "Mul", "Relu", "Sigmoid", "Greater", "Less"]:
    register_kernel(name, getattr(torch, name.lower()))
for name in ["And", "Or", "Xor", "Not"]:
    register_kernel(name, getattr(torch, f"logical_{name.lower()}"))
    register_kernel(f"Bitwise{name}", getattr(torch, f"bitwise_{name.lower()}"))
for name in ["HardSwish", "Mish", "Softsign"]:
    register_kernel(name, getattr(nn, name.lower()))
# PyTorch's constants are doubles, which ONNX's f32 attributes cannot represent.
register_kernel(
    "Selu", nn.selu, 'abs(alpha - 1.6732632) + abs(gamma - 1.050701) < 1e-6 and dtype(X) != "f64"'
)
register_kernel("Equal", torch.eq)
register_kernel("GreaterOrEqual", torch.ge)
register_kernel("LessOrEqual", torch.le)
register_kernel("Identity", torch.clone)
register_kernel(
    "Div", lambda a, b: torch.div(a, b, rounding_mode=None if a.is_floating_point() else "trunc")
)
register_kernel(
    "Mod",
    lambda a, b, fmod: (torch.fmod if fmod else torch.remainder)(a, b),
    attribute_names="fmod",
)
register_kernel("Pow", torch.pow, IS_FLOAT, HAS_UNIFORM_DTYPE)
register_kernel("Max", lambda *xs: functools.reduce(torch.maximum, xs))
register_kernel("Min", lambda *xs: functools.reduce(torch.minimum, xs))
register_kernel("Clip", torch.clamp, "inputs[1] != null")
register_kernel("IsInf", torch.isinf, "detect_negative and detect_positive")
register_kernel("Cast", lambda x, to: x.to(DTYPES_BY_ONNX_TYPE[to]), attribute_names="to")
register_kernel("Elu", nn.elu, attribute_names="alpha")
register_kernel("Celu", nn.celu, attribute_names="alpha")
register_kernel("Gelu", nn.gelu, attribute_names="approximate")
register_kernel("LeakyRelu", lambda x, alpha: nn.leaky_relu(x, alpha), attribute_names="alpha")
register_kernel("Swish", nn.silu, "alpha == 1")
register_kernel("Softplus", lambda x: nn.softplus(x, threshold=40))
register_kernel("Softmax", torch.softmax, attribute_names="axis")
register_kernel("LogSoftmax", torch.log_softmax, attribute_names="axis")
register_kernel(
    "Transpose", lambda x, perm: x.permute(perm or []).contiguous(), attribute_names="perm"
)
register_kernel("Concat", lambda *xs, axis: torch.cat(xs, axis), attribute_names="axis")
register_kernel("Tile", lambda x, repeats: x.repeat(repeats.tolist()))
register_kernel(
    "Expand",
    lambda x, shape: x.expand(torch.broadcast_shapes(x.shape, tuple(shape.tolist()))).clone(),
)
register_kernel("Trilu", run_trilu, attribute_names="upper")
register_kernel(
    "GatherElements",
    lambda x, i, axis: torch.gather(x, axis, i.long()),
    "size(inputs[1]) > 0 and min_value(inputs[1]) >= 0",
    attribute_names="axis",
)
register_kernel(
    "CumSum",
    lambda x, axis: torch.cumsum(x, int(axis), dtype=x.dtype),
    "not exclusive and not reverse",
)
register_kernel(
    "Einsum",
    lambda *xs, equation: torch.einsum(equation, *xs),
    IS_FLOAT,
    "len(inputs) < 3",
    attribute_names="equation",
)
register_kernel("Gemm", run_gemm, IS_FLOAT, "C != null", attribute_names="transA transB alpha beta")
register_kernel(
    "Conv", run_conv, HAS_SYMMETRIC_PADS, attribute_names="strides pads dilations group"
)
register_kernel(
    "MaxPool",
    run_max_pool,
    HAS_SYMMETRIC_PADS,
    HAS_PADS_WITHIN_HALF_KERNEL,
    "len(outputs) == 1",
    attribute_names="kernel_shape strides pads dilations ceil_mode",
)
register_kernel(
    "AveragePool",
    run_average_pool,
    HAS_SYMMETRIC_PADS,
    HAS_PADS_WITHIN_HALF_KERNEL,
    "max(dilations) == 1",
    attribute_names="kernel_shape strides pads ceil_mode count_include_pad",
)
register_kernel(
    "LayerNormalization",
    lambda x, w, b=None, *, axis, epsilon: nn.layer_norm(x, x.shape[axis:], w, b, epsilon),
    "len(outputs) == 1",
    "all([shape(t) == shape(X)[axis:] for t in inputs[1:] if t != null])",
    attribute_names="axis epsilon",
)
register_kernel(
    "BatchNormalization",
    lambda x, w, b, mean, variance, epsilon: nn.batch_norm(x, mean, variance, w, b, eps=epsilon),
    HAS_UNIFORM_DTYPE,
    "not training_mode",
    attribute_names="epsilon",
)
for name in ["ArgMax", "ArgMin"]:
    register_kernel(
        name,
        lambda x, axis, keepdims, op: getattr(torch, op.lower())(x, axis, bool(keepdims)),
        "not select_last_index",
        attribute_names="axis keepdims op",
    )
adapter.register_reduction(
    "ReduceSum", lambda x, axes, keepdims: torch.sum(x, axes, keepdims, dtype=x.dtype)
)
adapter.register_reduction("ReduceMax", torch.amax)
adapter.register_reduction("ReduceMin", torch.amin)
adapter.register_reduction("ReduceMean", torch.mean, IS_FLOAT)
adapter.register_reduction(
    "ReduceL1", lambda x, axes, keepdims: torch.linalg.vector_norm(x, 1, axes, keepdims), IS_FLOAT
)
adapter.register_reduction(
    "ReduceL2", lambda x, axes, keepdims: torch.linalg.vector_norm(x, 2, axes, keepdims), IS_FLOAT
)

backend.serve()
