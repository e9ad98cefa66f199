"""Conditions and kernel registration that the adapters of eager frameworks share."""

from collections.abc import Callable, Sequence
from typing import Any

from autoscan_pipe import Array, Backend, Unsupported

Kernel = Callable[..., Any]
#: Operators whose framework function has the same name in lowercase and the same semantics.
SAME_NAME_OPERATORS = (
    "Abs Acos Acosh Add Asin Asinh Atan Atanh Ceil Cos Cosh Erf Exp Floor Log Neg Reciprocal Round "
    "Sign Sin Sinh Sqrt Tan Tanh IsNaN MatMul Where"
).split()
IS_FLOAT = "is_float(dtype(X))"
HAS_UNIFORM_DTYPE = "all([dtype(t) == dtype(X) for t in inputs if t != null])"
#: Frameworks apply the same padding to both sides of an axis.
HAS_SYMMETRIC_PADS = (
    "rank(X) < 6 and size(X) > 0 and size(Y) > 0 and auto_pad == 'NOTSET' and "
    "pads[:rank(X) - 2] == pads[rank(X) - 2:]"
)
HAS_PADS_WITHIN_HALF_KERNEL = "all([2 * p <= k for p, k in zip(pads[:rank(X) - 2], kernel_shape)])"


class Adapter:
    """Registers kernels that take and return a framework's tensors.

    An exception whose text contains one of `unsupported_messages` marks the case as unsupported.
    """

    def __init__(
        self,
        backend: Backend,
        convert_to_tensor: Callable[[Array], Any],
        convert_to_array: Callable[[Any], Array],
        layouts: Sequence[str],
        unsupported_messages: Sequence[str],
    ) -> None:
        self.backend = backend
        self.convert_to_tensor = convert_to_tensor
        self.convert_to_array = convert_to_array
        self.layouts = layouts
        self.unsupported_messages = unsupported_messages

    def register_kernel(
        self, op: str, kernel: Kernel, *conditions: str, attribute_names: str = ""
    ) -> None:
        """Registers `kernel` for the cases of `op` that satisfy all `conditions`.

        `kernel` receives the inputs as positional arguments, and the attributes in the
        space-separated `attribute_names` as keyword arguments.
        """

        @self.backend.op(op, accepts=" and ".join(conditions), layouts=self.layouts)
        def run(*arrays: Array | None, **attributes: Any) -> list[Array]:
            try:
                tensors = [None if x is None else self.convert_to_tensor(x) for x in arrays]
                result = kernel(
                    *tensors, **{name: attributes.get(name) for name in attribute_names.split()}
                )
            except Exception as error:
                if any(message in str(error) for message in self.unsupported_messages):
                    raise Unsupported(str(error).strip().splitlines()[0]) from error
                raise
            return [
                self.convert_to_array(y)
                for y in (result if isinstance(result, list | tuple) else [result])
            ]

    def register_reduction(
        self, op: str, reduce: Callable[[Any, list[int], bool], Any], *conditions: str
    ) -> None:
        """Registers `reduce(x, axes, keepdims)`. The axes come from an attribute or an input."""

        def kernel(x: Any, axes_input: Any = None, *, axes: list[int] | None, keepdims: int) -> Any:
            selected_axes = axes or (axes_input.tolist() if axes_input is not None else [])
            return reduce(x, selected_axes or list(range(x.ndim)), bool(keepdims))

        self.register_kernel(
            op,
            kernel,
            "not noop_with_empty_axes",
            "size(X) > 0",
            *conditions,
            attribute_names="axes keepdims",
        )
