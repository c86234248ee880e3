"""cuda.core's programs, libraries, memory resources, streams and graphs, against NumPy."""

import unittest

import numpy as np
from cuda.core import (
    Device,
    DeviceMemoryResource,
    DeviceMemoryResourceOptions,
    EventOptions,
    LaunchConfig,
    LegacyPinnedMemoryResource,
    Linker,
    LinkerOptions,
    Program,
    ProgramOptions,
    launch,
)
from numpy.testing import assert_array_equal

SOURCE = r"""
__constant__ int unused[10];

template <class T> __global__ void axpy(T a, const T *x, T *y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

extern "C" __global__ void cluster_rank(float *y) {
  unsigned rank;
  asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
  y[blockIdx.x] = rank;
}
"""
N = 1000
AXPY = "axpy<float>"
GRID = LaunchConfig(grid=4, block=256)
x_host, y_host = np.random.default_rng(1).integers(-99, 99, (2, N)).astype(np.float32)


def compile_source(source, target, names=(), **options):
    return Program(source, "c++", ProgramOptions(arch="sm_90", **options)).compile(
        target, name_expressions=names
    )


class Client(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.device = Device(0)
        cls.device.set_current()
        cls.stream = cls.device.create_stream()
        cls.code = compile_source(SOURCE, "cubin", [AXPY], lineinfo=True)
        cls.axpy = cls.code.get_kernel(AXPY)
        cls.staging = LegacyPinnedMemoryResource().allocate(4 * N)
        cls.host = np.from_dlpack(cls.staging).view(np.float32)

    def upload(self, data, resource=None):
        buffer = (resource or self.device).allocate(data.nbytes, stream=self.stream)
        self.host[:] = data
        buffer.copy_from(self.staging, stream=self.stream)
        self.stream.sync()
        return buffer

    def download(self, buffer):
        buffer.copy_to(self.staging, stream=self.stream)
        self.stream.sync()
        return self.host.copy()

    def add(self, stream, a, x, y, kernel=None):
        launch(stream, GRID, kernel or self.axpy, np.float32(a), x, y, np.int32(N))

    def test_cubin_and_ptx(self):
        x, y = self.upload(x_host), self.upload(y_host)
        self.add(self.stream, 2, x, y)
        self.add(self.stream, 3, x, y, compile_source(SOURCE, "ptx", [AXPY]).get_kernel(AXPY))
        assert_array_equal(self.download(y), y_host + 5 * x_host)

    def test_linked_units(self):
        caller = """extern __device__ float cube(float);
            extern "C" __global__ void cubes(float *y, int n) {
              for (int i = threadIdx.x; i < n; i += 64) y[i] = cube(y[i]);
            }"""
        callee = "__device__ float cube(float x) { return x * x * x; }"
        units = [
            compile_source(source, "ptx", relocatable_device_code=True)
            for source in (caller, callee)
        ]
        linked = Linker(*units, options=LinkerOptions(arch="sm_90", lineinfo=True)).link("cubin")
        y = self.upload(y_host)
        launch(
            self.stream, LaunchConfig(grid=1, block=64), linked.get_kernel("cubes"), y, np.int32(N)
        )
        assert_array_equal(self.download(y), y_host**3)

    def test_events_order_streams(self):
        x, y, other = self.upload(x_host), self.upload(y_host), self.device.create_stream()
        start = other.record(options=EventOptions(enable_timing=True))
        self.add(other, 1, x, y)
        end = other.record(options=EventOptions(enable_timing=True))
        self.stream.wait(end)
        self.add(self.stream, 1, y, x)
        assert_array_equal(self.download(x), y_host + 2 * x_host)
        self.assertGreaterEqual(end - start, 0)
        self.assertEqual(other.device.device_id, 0)

    def test_graph(self):
        x, y = self.upload(x_host), self.upload(y_host)
        builder = self.device.create_graph_builder().begin_building()
        self.assertTrue(builder.is_building)
        self.add(builder, 1, x, y)
        self.add(builder, 2, x, y)
        graph = builder.end_building().complete()
        graph.upload(self.stream)
        graph.launch(self.stream)
        graph.launch(self.stream)
        assert_array_equal(self.download(y), y_host + 6 * x_host)

    def test_pool_of_another_device(self):
        Device(1).set_current()
        pool = DeviceMemoryResource(1, DeviceMemoryResourceOptions(max_size=1 << 21))
        self.device.set_current()
        pool.peer_accessible_by = [0]
        x, y = self.upload(x_host, pool), self.upload(y_host)
        self.add(self.stream, 1, x, y)
        assert_array_equal(self.download(y), y_host + x_host)
        self.assertEqual(pool.attributes.used_mem_current, 4 * N)
        x.close(self.stream)
        self.assertEqual(
            (pool.attributes.used_mem_current, pool.attributes.used_mem_high), (0, 4 * N)
        )

    def test_clusters(self):
        kernel, y = self.code.get_kernel("cluster_rank"), self.upload(y_host)
        config = LaunchConfig(grid=N // 4, cluster=4, block=1)
        launch(self.stream, config, kernel, y)
        assert_array_equal(self.download(y), np.arange(N) % 4)
        self.assertEqual(kernel.occupancy.max_active_clusters(config), 132 * 32 // 4)
        self.assertEqual(kernel.occupancy.max_potential_cluster_size(config), 8)

    def test_queries(self):
        self.assertEqual(self.device.arch, "90")
        self.assertEqual(
            [(p.offset, p.size) for p in self.axpy.arguments_info],
            [(0, 4), (8, 8), (16, 8), (24, 4)],
        )
        self.assertEqual(self.axpy.attributes.const_size_bytes(), 40)
        self.assertEqual(tuple(self.axpy.occupancy.max_potential_block_size(0, 0)), (2 * 132, 1024))
