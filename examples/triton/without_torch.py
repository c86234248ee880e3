"""Runs Triton's kernels on NumPy data, with no PyTorch.

Triton asks PyTorch for the current device and stream, and PyTorch needs the CUDA
runtime, which the emulated driver cannot serve. This module answers from the driver
API instead. It works on a GPU too.
"""

import ctypes
import time
import weakref
from collections.abc import Callable, Sequence

import numpy as np
import numpy.typing as npt
import triton
from triton.backends.nvidia.driver import CudaDriver, CudaLauncher, CudaUtils

_libcuda = ctypes.CDLL("libcuda.so.1")


def _call(name: str, *arguments: object) -> None:
    if code := getattr(_libcuda, name)(*arguments):
        text = ctypes.c_char_p()
        _libcuda.cuGetErrorName(code, ctypes.byref(text))
        raise RuntimeError(f"{name}: {(text.value or b'').decode()}")


class DeviceArray:
    """A dense array in device memory, which a kernel takes as a pointer."""

    def __init__(self, shape: Sequence[int], dtype: npt.DTypeLike) -> None:
        self.shape, self.dtype = tuple(shape), np.dtype(dtype)
        self._bytes = ctypes.c_size_t(int(np.prod(shape)) * self.dtype.itemsize)
        self._address = ctypes.c_void_p()
        _call("cuMemAlloc_v2", ctypes.byref(self._address), self._bytes)
        weakref.finalize(self, _libcuda.cuMemFree_v2, self._address)

    def data_ptr(self) -> int:
        return self._address.value or 0

    def numpy(self) -> npt.NDArray[np.generic]:
        """Waits for the kernels launched so far, and returns a copy."""
        host = np.empty(self.shape, self.dtype)
        _call("cuMemcpyDtoH_v2", ctypes.c_void_p(host.ctypes.data), self._address, self._bytes)
        return host


def to_device(data: npt.ArrayLike) -> DeviceArray:
    """Returns a copy of the data in device memory."""
    host = np.ascontiguousarray(data)
    array = DeviceArray(host.shape, host.dtype)
    _call("cuMemcpyHtoD_v2", array._address, ctypes.c_void_p(host.ctypes.data), array._bytes)
    return array


def _time_once(launch: Callable[[], object], quantiles: Sequence[float]) -> list[float]:
    _call("cuCtxSynchronize")
    start = time.perf_counter()
    launch()
    _call("cuCtxSynchronize")
    return [1000 * (time.perf_counter() - start)] * len(quantiles)


class _Driver(CudaDriver):
    def __init__(self) -> None:  # the base class's would import PyTorch
        self.utils, self.launcher_cls = CudaUtils(), CudaLauncher

    def get_current_device(self) -> int:
        return 0

    def get_current_stream(self, _device: int) -> int:
        return 0

    def get_device_capability(self, device: int) -> tuple[int, int]:
        major, minor = ctypes.c_int(), ctypes.c_int()
        _call("cuDeviceComputeCapability", ctypes.byref(major), ctypes.byref(minor), device)
        return major.value, minor.value

    def get_benchmarker(self) -> Callable[..., list[float]]:
        return _time_once


def activate() -> None:
    """Makes this thread launch Triton's kernels on device 0 and its default stream."""
    context = ctypes.c_void_p()
    _call("cuInit", 0)
    _call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    _call("cuCtxSetCurrent", context)
    triton.runtime.driver.set_active(_Driver())
    triton.set_allocator(lambda size, _alignment, _stream: DeviceArray([size], np.uint8))
