"""PyCUDA's modules, prepared calls, arrays and generated kernels, against NumPy."""

import unittest

import numpy as np
import pycuda.autoinit
import pycuda.driver as cuda
from numpy.testing import assert_allclose, assert_array_equal
from pycuda import cumath, gpuarray
from pycuda.compiler import SourceModule

SOURCE = """
__constant__ float offset;
__global__ void scale(float *x, float by) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  x[i] = x[i] * by + offset;
}
"""
x = np.random.default_rng(1).integers(-99, 99, 1024).astype(np.float32)


class Client(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        module = SourceModule(SOURCE)
        cuda.memcpy_htod(module.get_global("offset")[0], np.float32(7))
        cls.scale = module.get_function("scale")

    def test_call(self):
        y = x.copy()
        cuda.start_profiler()
        self.scale(cuda.InOut(y), np.float32(3), block=(256, 1, 1), grid=(4, 1))
        cuda.stop_profiler()
        assert_array_equal(y, 3 * x + 7)

    def test_prepared_call_on_a_stream(self):
        stream, pinned = cuda.Stream(), cuda.pagelocked_empty_like(x)
        pinned[:] = x
        y = gpuarray.to_gpu_async(pinned, stream=stream)
        self.scale.prepare("Pf").prepared_async_call((8, 1), (128, 1, 1), stream, y.gpudata, 2)
        y.get_async(stream, pinned)
        stream.synchronize()
        assert_array_equal(pinned, 2 * x + 7)

    def test_generated_kernels(self):
        y = gpuarray.to_gpu(x)
        assert_allclose(cumath.cos(y).get(), np.cos(x), atol=1e-6)
        self.assertEqual(gpuarray.sum(y).get(), x.sum())

    def test_strided_copy(self):
        matrix = x.reshape(32, 32)
        assert_array_equal(gpuarray.to_gpu(matrix)[3:9, 5:20].get(), matrix[3:9, 5:20])

    def test_a_second_context(self):
        other = cuda.Device(1).make_context()
        self.assertEqual(cuda.Context.get_device().pci_bus_id(), "0000:01:00.0")
        other.detach()
        self.assertEqual(cuda.Context.get_device(), pycuda.autoinit.device)
        assert_array_equal(gpuarray.to_gpu(x).get(), x)
