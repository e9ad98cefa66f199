"""Apache TVM, through its ONNX importer: `python3 -m autoscan_pipe.tvm [--target llvm|opencl]`."""

import argparse
import functools
from typing import Any

import numpy as np
import onnx
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx

from autoscan_pipe import Array, Backend, Unsupported

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--target", default="llvm")
target = tvm.target.Target(parser.parse_args().target, host="llvm")
device = tvm.cpu() if target.kind.name == "llvm" else tvm.device(target.kind.name)
if not device.exist:
    parser.error(f"--target is {target.kind.name}, but this build of TVM has no such device")
backend = Backend(f"TVM {tvm.__version__}, {target.kind.name}", tvm.__version__, slow=True)


@functools.lru_cache(maxsize=8)
def compile_model(model: bytes) -> Any:
    try:
        module = from_onnx(onnx.load_model_from_string(model))
    except (NotImplementedError, tvm.error.OpNotImplemented) as error:
        raise Unsupported(str(error)) from error
    module = relax.transform.DecomposeOpsForInference()(module)
    return relax.VirtualMachine(tvm.compile(module, target), device)["main"]


@backend.model(accepts="all([dtype(t) != 'bf16' for t in inputs + outputs if t != null])")
def run_model(model: bytes, inputs: list[Array]) -> list[Any]:
    result = compile_model(model)(*(tvm.runtime.tensor(x, device) for x in inputs))
    if isinstance(result, tvm.runtime.Tensor):
        return [result.numpy()]
    # The Shape operator returns a tuple of integers.
    if all(isinstance(item, int) for item in result):
        return [np.array(result, np.int64)]
    return [item.numpy() for item in result]


backend.serve()
