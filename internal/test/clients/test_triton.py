"""Triton's own compiler, loader and launcher, against NumPy."""

import subprocess
import sys
import unittest
from pathlib import Path

import numpy as np
import triton
import triton.language as tl
import without_torch
from numpy.testing import assert_allclose, assert_array_equal
from triton.tools.tensor_descriptor import TensorDescriptor
from without_torch import DeviceArray, to_device

random = np.random.default_rng(1)


def setUpModule():
    without_torch.activate()


@triton.autotune([triton.Config({}, num_warps=1), triton.Config({}, num_warps=4)], key=[])
@triton.jit
def softmax(x, out, columns, block: tl.constexpr):
    j = tl.arange(0, block)
    at = tl.program_id(0) * columns + j
    row = tl.load(x + at, mask=j < columns, other=-float("inf"))
    e = tl.exp(row - tl.max(row))
    tl.store(out + at, e / tl.sum(e), mask=j < columns)


@triton.jit
def count_and_scan(x, counts, sums, ordered, n: tl.constexpr):
    i = tl.program_id(0) * n + tl.arange(0, n)
    values = tl.load(x + i)
    tl.atomic_add(counts + values, 1)
    tl.store(sums + i, tl.cumsum(values))
    tl.store(ordered + i, tl.sort(values))


@triton.jit
def matmul(a, b, c, size: tl.constexpr, tile: tl.constexpr, step: tl.constexpr):
    i = tl.program_id(0) * tile + tl.arange(0, tile)[:, None]
    j = tl.program_id(1) * tile + tl.arange(0, tile)[None, :]
    total = tl.zeros((tile, tile), tl.float32)
    for start in range(0, size, step):
        k = start + tl.arange(0, step)
        total = tl.dot(
            tl.load(a + i * size + k[None, :]), tl.load(b + k[:, None] * size + j), total
        )
    tl.store(c + i * size + j, total)


@triton.jit
def square(a, c, element: tl.constexpr, n: tl.constexpr):
    at = tl.arange(0, n)[:, None] * n + tl.arange(0, n)[None, :]
    tile = tl.load(a + at).to(element)
    tl.store(c + at, tl.dot(tile, tile).to(tl.float32))


@triton.jit
def matmul_descriptors(a, b, c, size: tl.constexpr, tile: tl.constexpr):
    i, j = tl.program_id(0) * tile, tl.program_id(1) * tile
    total = tl.zeros((tile, tile), tl.float32)
    for k in range(0, size, tile):
        total = tl.dot(a.load([i, k]), b.load([k, j]), total)
    c.store([i, j], total)


@triton.jit
def describe(p, size: tl.constexpr, tile: tl.constexpr):
    return tl.make_tensor_descriptor(p, [size, size], [size, 1], [tile, tile])


@triton.jit
def matmul_device_descriptors(a, b, c, size: tl.constexpr, tile: tl.constexpr):
    matmul_descriptors(
        describe(a, size, tile), describe(b, size, tile), describe(c, size, tile), size, tile
    )


@triton.jit
def matmul_specialized(a, b, c, n):
    left = tl.make_tensor_descriptor(a, [n, n], [n, 1], [128, 64])
    right = tl.make_tensor_descriptor(b, [n, n], [n, 1], [64, 128])
    out = tl.make_tensor_descriptor(c, [n, n], [n, 1], [128, 128])
    for tile in tl.range(tl.program_id(0), 4, 2, warp_specialize=True):
        i, j = tile // 2 * 128, tile % 2 * 128
        total = tl.zeros((128, 128), tl.float32)
        for k in range(0, n, 64):
            total = tl.dot(left.load([i, k]), right.load([k, j]), total)
        out.store([i, j], total)


@triton.jit
def attention(q, k, v, out, length: tl.constexpr, width: tl.constexpr, tile: tl.constexpr):
    rows, d = tl.program_id(0) * tile + tl.arange(0, tile), tl.arange(0, width)
    query = tl.load(q + rows[:, None] * width + d[None, :])
    top, weight = tl.full([tile], -float("inf"), tl.float32), tl.zeros([tile], tl.float32)
    total = tl.zeros([tile, width], tl.float32)
    for start in range(0, length, tile):
        columns = start + tl.arange(0, tile)
        at = columns[:, None] * width + d[None, :]
        scores = tl.dot(query, tl.load(k + at).T)
        scores = tl.where(rows[:, None] >= columns[None, :], scores, -1e9)
        new_top = tl.maximum(top, tl.max(scores, 1))
        p, scale = tl.exp(scores - new_top[:, None]), tl.exp(top - new_top)
        total = tl.dot(p.to(tl.float16), tl.load(v + at), total * scale[:, None])
        top, weight = new_top, weight * scale + tl.sum(p, 1)
    tl.store(out + rows[:, None] * width + d[None, :], total / weight[:, None])


def numpy_softmax(x):
    e = np.exp(x - x.max(1, keepdims=True))
    return e / e.sum(1, keepdims=True)


class Kernels(unittest.TestCase):
    def test_autotuned_softmax(self):
        x = random.standard_normal((7, 301), np.float32)
        out = DeviceArray(x.shape, x.dtype)
        softmax[(7,)](to_device(x), out, 301, block=512)
        assert_allclose(out.numpy(), numpy_softmax(x), rtol=1e-5)

    def test_atomics_scans_and_sorts(self):
        x = random.integers(0, 16, (3, 256), np.int32)
        counts, sums, ordered = to_device(np.zeros(16, np.int32)), to_device(x), to_device(x)
        count_and_scan[(3,)](to_device(x), counts, sums, ordered, n=256)
        assert_array_equal(counts.numpy(), np.bincount(x.ravel()))
        assert_array_equal(sums.numpy(), x.cumsum(1))
        assert_array_equal(ordered.numpy(), np.sort(x))

    def check_product(self, launch, instruction):
        """Small integers make the product exact."""
        a, b = random.integers(-4, 5, (2, 256, 256)).astype(np.float16)
        c = DeviceArray(a.shape, np.float32)
        compiled = launch(to_device(a), to_device(b), c)
        self.assertIn(instruction, compiled.asm["ptx"])
        assert_array_equal(c.numpy(), a.astype(np.float32) @ b.astype(np.float32))

    def test_pipelined_matmul(self):
        self.check_product(
            lambda *m: matmul[4, 4](*m, 256, 64, 32, num_stages=3), "wgmma.mma_async"
        )

    def test_element_types(self):
        for element, n in (
            (tl.bfloat16, 64),
            (tl.float32, 64),
            (tl.float8e4nv, 64),
            (tl.int8, 32),
            (tl.float64, 32),
        ):
            with self.subTest(element):
                a = random.integers(-3, 4, (n, n)).astype(np.float32)
                c = DeviceArray(a.shape, a.dtype)
                square[(1,)](to_device(a), c, element, n)
                assert_array_equal(c.numpy(), a @ a)

    def test_matmul_in_clusters(self):
        self.check_product(lambda *m: matmul[2, 2](*m, 256, 128, 32, num_ctas=2), "%cluster")

    def test_descriptors_from_the_host(self):
        def launch(*matrices):
            descriptors = [TensorDescriptor(m, [256, 256], [256, 1], [64, 64]) for m in matrices]
            return matmul_descriptors[4, 4](*descriptors, 256, 64)

        self.check_product(launch, "cp.async.bulk.tensor")

    def test_descriptors_from_the_device(self):
        self.check_product(
            lambda *m: matmul_device_descriptors[4, 4](*m, 256, 64), "tensormap.replace"
        )

    def test_specialized_warps(self):
        self.check_product(lambda *m: matmul_specialized[(2,)](*m, 256), "setmaxnreg")

    def test_causal_attention(self):
        q, k, v = (random.standard_normal((3, 128, 32)) / 2).astype(np.float16)
        out = DeviceArray(q.shape, np.float32)
        attention[(2,)](to_device(q), to_device(k), to_device(v), out, 128, 32, 64)
        scores = np.where(np.tri(128), q.astype(float) @ k.astype(float).T, -np.inf)
        assert_allclose(out.numpy(), numpy_softmax(scores) @ v, atol=2e-3)


class Example(unittest.TestCase):
    source = Path(without_torch.__file__).with_name("add.py")

    def test_as_it_is(self):
        self.assertEqual(
            subprocess.check_output([sys.executable, self.source], text=True),
            "[1994. 1996. 1998.]\n",
        )

    def test_an_overrun_names_the_python_line(self):
        overrun = "from add import add, x; add[4,](x, x, x, 1010, 256); x.numpy()"
        ended = subprocess.run(
            [sys.executable, "-c", overrun], text=True, capture_output=True, check=False
        )
        line = next(
            n for n, text in enumerate(self.source.read_text().splitlines(), 1) if "tl.load" in text
        )
        self.assertRegex(ended.stderr, rf"kernel add, .*add\.py:{line}\b.*out-of-bounds")
        self.assertIn("RuntimeError: cuMemcpyDtoH", ended.stderr)
