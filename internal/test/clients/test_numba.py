"""numba-cuda's kernels, device arrays, reductions and links, against NumPy."""

import math
import unittest

import numpy as np
from numba import cuda, float32
from numpy.testing import assert_allclose, assert_array_equal

random = np.random.default_rng(1)
TILE = 16
WEIGHTS = np.array([1, -2, 3], np.int64)


@cuda.jit
def waves(x, out):
    i = cuda.grid(1)
    if i < x.size:
        out[i] = math.sin(x[i]) * math.exp(-x[i])


@cuda.jit
def matmul(a, b, c):
    left, right = cuda.shared.array((TILE, TILE), float32), cuda.shared.array((TILE, TILE), float32)
    j, i = cuda.grid(2)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    total = float32(0)
    for start in range(0, a.shape[1], TILE):
        left[y, x], right[y, x] = a[i, start + x], b[start + y, j]
        cuda.syncthreads()
        for k in range(TILE):
            total += left[y, k] * right[k, x]
        cuda.syncthreads()
    c[i, j] = total


@cuda.jit
def weighted_count(x, counts):
    weights = cuda.const.array_like(WEIGHTS)
    for i in range(cuda.grid(1), x.size, cuda.gridsize(1)):
        cuda.atomic.add(counts, x[i], weights[i % 3])


cube = cuda.declare_device("cube", "float32(float32)")
CUBE = cuda.CUSource(
    'extern "C" __device__ int cube(float *out, float x) { *out = x * x * x; return 0; }'
)


@cuda.jit(link=[CUBE])
def cubes(x):
    i = cuda.grid(1)
    x[i] = cube(x[i])


class Client(unittest.TestCase):
    def test_forall_picks_a_block(self):
        x = random.random(5000)
        out = cuda.device_array_like(x)
        waves.forall(x.size)(cuda.to_device(x), out)
        assert_allclose(out.copy_to_host(), np.sin(x) * np.exp(-x), rtol=1e-14)

    def test_shared_memory_on_a_stream(self):
        a, b = random.integers(-9, 9, (2, 192, 192)).astype(np.float32)
        stream, c = cuda.stream(), cuda.pinned_array_like(a)
        product = cuda.device_array_like(a, stream)
        matmul[(12, 12), (TILE, TILE), stream](
            cuda.to_device(a, stream), cuda.to_device(b, stream), product
        )
        product.copy_to_host(c, stream)
        stream.synchronize()
        assert_array_equal(c, a @ b)

    def test_constants_atomics_and_managed_memory(self):
        x, counts = random.integers(0, 8, 9000), cuda.managed_array(8, np.int64)
        counts[:] = 0
        weighted_count[128, 32, cuda.per_thread_default_stream()](cuda.to_device(x), counts)
        cuda.synchronize()
        assert_array_equal(counts, np.bincount(x, np.resize(WEIGHTS, x.size)))
        self.assertEqual(list(weighted_count.get_const_mem_size().values()), [WEIGHTS.nbytes])

    def test_a_link_with_cuda_c(self):
        x = random.integers(-99, 99, 128 * 32).astype(np.float32)
        y = cuda.to_device(x)
        cubes[128, 32](y)
        assert_array_equal(y.copy_to_host(), x**3)

    def test_reduction(self):
        x = random.integers(-1000, 1000, 20000)
        self.assertEqual(cuda.reduce(lambda a, b: a + b)(cuda.to_device(x)), x.sum())
