"""Three tests through MLIR's ExecutionEngine, of which the second faults.

usage: PYTHONPATH=PREFIX/lib/python pytest test_kernels.py
"""

import ctypes

from mlir.execution_engine import ExecutionEngine
from mlir.ir import Context, Module
from mlir.passmanager import PassManager

# Stores 42 at an index of a buffer of four elements, and returns the first.
SOURCE = """
func.func @store(%index: index) -> i32 attributes {llvm.emit_c_interface} {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %buffer = gpu.alloc host_shared () : memref<4xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
             threads(%tx, %ty, %tz) in (%sx = %one, %sy = %one, %sz = %one) {
    %value = arith.constant 42 : i32
    memref.store %value, %buffer[%index] : memref<4xi32>
    gpu.terminator
  }
  %first = memref.load %buffer[%zero] : memref<4xi32>
  return %first : i32
}
"""
PIPELINE = "builtin.module(gpu-lower-to-nvvm-pipeline{cubin-format=isa})"


def store(library: str, index: int) -> int:
    with Context():
        module = Module.parse(SOURCE)
        PassManager.parse(PIPELINE).run(module.operation)
        engine = ExecutionEngine(module, shared_libs=[library])
    if hasattr(engine, "initialize"):  # From MLIR 22 on, this loads the kernels.
        engine.initialize()
    argument, result = ctypes.c_int64(index), ctypes.c_int32()
    engine.invoke("store", ctypes.pointer(argument), ctypes.pointer(result))
    return result.value


def test_before(cuasync_library: str) -> None:
    assert store(cuasync_library, 0) == 42


def test_out_of_bounds(cuasync_library: str) -> None:
    store(cuasync_library, 1000)


def test_after(cuasync_library: str) -> None:
    assert store(cuasync_library, 0) == 42
