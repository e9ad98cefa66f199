"""Serves Python functions to `autoscan run --backends "pipe:command='python3 mine.py'"`."""

import inspect
import json
import os
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from typing import Any, BinaryIO, TypeVar

import numpy as np
from numpy.typing import NDArray

__all__ = ["STRIDED", "Array", "Backend", "Unsupported"]

Array = NDArray[Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])
_Runner = Callable[[dict[str, Any], list[Array | None], bytes], Any]

#: Every layout that strides can describe.
STRIDED = ("row-major", "channels-last", "permuted", "gapped", "zero-strides")

_NUMPY_PREFIXES = {"f": "float", "bf": "bfloat", "i": "int", "u": "uint"}
_NUMPY_DTYPE_NAMES = {"bool": "bool"} | {
    f"{prefix}{bits}": f"{numpy_prefix}{bits}"
    for prefix, numpy_prefix in _NUMPY_PREFIXES.items()
    for bits in (8, 16, 32, 64)
}
_AUTOSCAN_DTYPE_NAMES = {numpy_name: name for name, numpy_name in _NUMPY_DTYPE_NAMES.items()}


class Unsupported(Exception):
    """Marks the current case as unsupported. Any other exception is reported as a finding."""


def _get_numpy_dtype(name: str) -> np.dtype[Any]:
    if name == "bf16" and "ml_dtypes" not in sys.modules:
        raise Unsupported("dtype bf16 requires ml_dtypes, which has not been imported")
    return np.dtype(_NUMPY_DTYPE_NAMES[name])


def _decode_attribute(value: Any) -> Any:
    if isinstance(value, dict):
        # A tensor attribute. Its non-finite elements are strings such as "nan".
        data = [float(item) if isinstance(item, str) else item for item in value["data"]]
        return np.array(data, _get_numpy_dtype(value["dtype"])).reshape(value["shape"])
    return value


def _read_frame(stream: BinaryIO) -> tuple[dict[str, Any], bytes] | None:
    """Returns the header and the data of the next frame, or None at the end of `stream`."""
    fields = stream.readline().split()
    if not fields:
        return None
    header_size, data_size = int(fields[1]), int(fields[2])
    return json.loads(stream.read(header_size)), stream.read(data_size)


def _write_frame(stream: BinaryIO, header: dict[str, Any], data: bytes = b"") -> None:
    encoded_header = json.dumps(header).encode()
    stream.write(b"AUTOSCAN %d %d\n%s%s" % (len(encoded_header), len(data), encoded_header, data))
    stream.flush()


class Backend:
    """A registry of kernel functions by operator name, served over the pipe protocol.

    Set `slow` if a case takes 0.1 seconds or more; autoscan then uses fewer shrinking steps.
    """

    def __init__(self, description: str = "Python", version: str = "", slow: bool = False) -> None:
        self._handshake = {
            "protocol": 1,
            "description": description,
            "version": version,
            "slow": slow,
        }
        self._capabilities: dict[str, dict[str, Any]] = {}
        self._runners: dict[str, _Runner] = {}

    def op(
        self, *ops: str, accepts: str = "", layouts: Sequence[str] = ("row-major",)
    ) -> Callable[[_Function], _Function]:
        """Returns a decorator that registers a function as the kernel of `ops`.

        The function receives the inputs as positional arrays, with None for an omitted input. It
        also receives each attribute, `op`, `opset` and `outputs` (the number of requested outputs)
        that its signature names, as a keyword argument. It returns an array or a list or tuple of
        arrays. `accepts` is a condition on the generated cases, and `layouts` lists their layouts.
        """

        def register(function: _Function) -> _Function:
            parameters = inspect.signature(function).parameters
            has_var_keyword = any(
                parameter.kind == parameter.VAR_KEYWORD for parameter in parameters.values()
            )

            def run(request: dict[str, Any], inputs: list[Array | None], _: bytes) -> Any:
                nodes = request["nodes"]
                keyword_values = {
                    name: value for node in nodes for name, value in node["attributes"].items()
                }
                keyword_values.update(
                    op=request["op"], opset=request["opset"], outputs=nodes[-1]["outputs"]
                )
                return function(
                    *inputs,
                    **{
                        name: _decode_attribute(value)
                        for name, value in keyword_values.items()
                        if has_var_keyword or name in parameters
                    },
                )

            self._register_runner(ops, run, {"accepts": accepts, "layouts": list(layouts)})
            return function

        return register

    def model(self, *ops: str, accepts: str = "") -> Callable[[_Function], _Function]:
        """Returns a decorator that registers a function that runs ONNX models.

        The function receives the serialized model and a list of the graph's inputs, and returns the
        outputs. If `ops` is empty, the function handles every operator and pattern for which no
        other function is registered.
        """

        def register(function: _Function) -> _Function:
            def run(request: dict[str, Any], inputs: list[Array | None], model: bytes) -> Any:
                return function(
                    model,
                    [
                        x
                        for x, descriptor in zip(inputs, request["inputs"])
                        if descriptor and not descriptor["constant"]
                    ],
                )

            self._register_runner(ops or ["*"], run, {"accepts": accepts, "model": True})
            return function

        return register

    def serve(self) -> None:
        """Handles requests until standard input closes. Redirects standard output to stderr."""
        sys.stdout.flush()
        with os.fdopen(os.dup(0), "rb") as requests, os.fdopen(os.dup(1), "wb") as replies:
            os.dup2(2, 1)
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            sys.stdout = sys.stderr
            # Cases overflow and hold NaN by design, so NumPy's warnings are disabled.
            np.seterr(all="ignore")
            _read_frame(requests)
            _write_frame(replies, {**self._handshake, "ops": self._capabilities})
            while frame := _read_frame(requests):
                try:
                    reply = self._handle_request(*frame)
                except Unsupported as error:
                    reply = {"unsupported": str(error)}, b""
                except Exception as error:
                    reply = (
                        {"error": f"{type(error).__name__}: {error}\n{traceback.format_exc()}"},
                        b"",
                    )
                _write_frame(replies, *reply)

    def _register_runner(
        self, ops: Sequence[str], runner: _Runner, capability: dict[str, Any]
    ) -> None:
        for op in ops:
            self._runners[op] = runner
            self._capabilities[op] = capability

    def _handle_request(self, request: dict[str, Any], data: bytes) -> tuple[dict[str, Any], bytes]:
        inputs: list[Array | None] = []
        # By input index: the received bytes, and the writable copy that the kernel may modify.
        input_buffers = {}
        for index, descriptor in enumerate(request["inputs"]):
            if descriptor is None:
                inputs.append(None)
                continue
            received, data = data[: descriptor["bytes"]], data[descriptor["bytes"] :]
            input_buffers[index] = received, bytearray(received)
            dtype = _get_numpy_dtype(descriptor["dtype"])
            strides = [stride * dtype.itemsize for stride in descriptor["strides"]]
            inputs.append(
                np.ndarray(descriptor["shape"], dtype, input_buffers[index][1], strides=strides)
                if received
                else np.empty(descriptor["shape"], dtype)
            )
        start_time = time.perf_counter()
        results = (self._runners.get(request["op"]) or self._runners["*"])(request, inputs, data)
        seconds = time.perf_counter() - start_time
        is_sequence = isinstance(results, list | tuple)
        outputs = [np.asarray(result) for result in (results if is_sequence else [results])][
            : request["nodes"][-1]["outputs"]
        ]
        modified_inputs = {
            index: buffer
            for index, (received, buffer) in input_buffers.items()
            if received != buffer
        }
        header = {
            "outputs": [
                {"dtype": _AUTOSCAN_DTYPE_NAMES.get(y.dtype.name, y.dtype.name), "shape": y.shape}
                for y in outputs
            ],
            "changed": list(modified_inputs),
            "seconds": seconds,
        }
        return header, b"".join([*(y.tobytes() for y in outputs), *modified_inputs.values()])
