// Threads working together through intrinsics, cooperative groups, CUB and
// libcu++. The host gets the same answers with loops.
#ifndef HOST
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/semaphore>
#include <cuda_fp16.h>
#include <mma.h>
namespace cg = cooperative_groups;
#else
#include <algorithm>
#include <vector>
#endif

#include "case.h"

#ifdef HOST
// SUM adds up an expression of j and x, the number and first input of each thread
// in the caller's group of n.
#define SUM(n, expression)                            \
  [&] {                                               \
    u64 sum = 0;                                      \
    for (u32 j = i / n * n; j < i / n * n + n; j++) { \
      u64 x = in[3 * j];                              \
      sum += expression;                              \
    }                                                 \
    return sum;                                       \
  }()
#define TOGETHER(name, reference, ...) CASE(name) { return reference; }
static u64 inOrder(const u64 *in, u32 i) {
  std::vector<u32> keys;
  SUM(BLOCK, (keys.push_back(x), 0));
  std::sort(keys.begin(), keys.end());
  return keys[i % BLOCK];
}
#else
#define TOGETHER(name, reference, ...) CASE(name) { __VA_ARGS__ }
#endif

TOGETHER(votes, SUM(32, (x & 1) << j % 32) | SUM(32, (u64)(x % 3 == a % 3) << j % 32) << 32,
  return __ballot_sync(~0u, a & 1) | (u64)__match_any_sync(~0u, (u32)(a % 3)) << 32;)

TOGETHER(block_votes, SUM(BLOCK, x & 1) + 1000 * (SUM(BLOCK, x == 1) > 0),
  return __syncthreads_count(a & 1) + 1000 * (__syncthreads_or(a == 1) != 0);)

TOGETHER(divergent_shuffles, SUM(32, (x & 1) == (a & 1) ? (u32)x % 1000 : 0),
  u32 peers = __ballot_sync(~0u, a & 1), sum = 0;
  if (a & 1) return __reduce_add_sync(peers, (u32)a % 1000);
  for (u32 rest = ~peers; rest; rest &= rest - 1) sum += __shfl_sync(~peers, (u32)a % 1000, __ffs(rest) - 1);
  return sum;)

TOGETHER(small_tiles, SUM(8, x + (j <= i ? x : 0)),
  auto tile = cg::tiled_partition<8>(cg::this_thread_block());
  return cg::reduce(tile, a, cg::plus<u64>()) + cg::inclusive_scan(tile, a);)

TOGETHER(large_tiles, SUM(64, x),
  return cg::reduce(cg::tiled_partition<64>(cg::this_thread_block()), a, cg::plus<u64>());)

TOGETHER(partitions, SUM(32, x % 3 == a % 3 ? x + (j < i) : 0),
  auto group = cg::labeled_partition(cg::tiled_partition<32>(cg::this_thread_block()), (int)(a % 3));
  return cg::reduce(group, a, cg::plus<u64>()) + group.thread_rank();)

TOGETHER(asynchronous_copy, in[i / BLOCK * BLOCK + BLOCK - 1 - i % BLOCK],
  __shared__ u64 tile[BLOCK];
  auto block = cg::this_thread_block();
  cg::memcpy_async(block, tile, in + i / BLOCK * BLOCK, sizeof tile);
  cg::wait(block);
  return tile[BLOCK - 1 - i % BLOCK];)

TOGETHER(grid_barrier, in[3 * (THREADS - 1 - i)],
  static u64 board[THREADS];
  board[i] = a;
  cg::this_grid().sync();
  return board[THREADS - 1 - i];)

// Each warp multiplies the same two 16x16 matrices of small integers.
TOGETHER(tensor_cores, SUM(16, in[i % 256 / 16 * 16 + j % 16] % 8 * (in[256 + i % 16 * 16 + j % 16] % 8)),
  using namespace nvcuda::wmma;
  __shared__ __align__(32) __half factors[512];
  __shared__ __align__(32) float products[BLOCK / 32][256];
  for (u32 k = i % BLOCK; k < 512; k += BLOCK) factors[k] = (int)(in[k] % 8);
  __syncthreads();
  fragment<matrix_a, 16, 16, 16, __half, row_major> left;
  fragment<matrix_b, 16, 16, 16, __half, col_major> right;
  fragment<accumulator, 16, 16, 16, float> sum;
  fill_fragment(sum, 0);
  load_matrix_sync(left, factors, 16);
  load_matrix_sync(right, factors + 256, 16);
  mma_sync(sum, left, right, sum);
  store_matrix_sync(products[i % BLOCK / 32], sum, 16, mem_row_major);
  __syncwarp();
  return products[i % BLOCK / 32][i % 256];)

TOGETHER(heap, in[3 * (i ^ 1)],
  __shared__ u64 *cells[BLOCK];
  cells[i % BLOCK] = new u64(a);
  __syncthreads();
  u64 neighbour = *cells[i % BLOCK ^ 1];
  __syncthreads();
  delete cells[i % BLOCK];
  return neighbour;)

TOGETHER(cub_reduce, i % BLOCK ? 0 : SUM(BLOCK, x % 1000),
  u64 sum = cub::BlockReduce<float, BLOCK>().Sum(a % 1000);
  return i % BLOCK ? 0 : sum;)

TOGETHER(cub_scan, SUM(BLOCK, j < i ? x : 0) + (u32)SUM(BLOCK, j <= i ? x : 0),
  u64 before;
  u32 through;
  cub::BlockScan<u64, BLOCK>().ExclusiveSum(a, before);
  cub::BlockScan<u32, BLOCK, cub::BLOCK_SCAN_WARP_SCANS>().InclusiveSum(a, through);
  return before + through;)

TOGETHER(cub_sort, inOrder(in, i),
  u32 keys[1] = {(u32)a};
  cub::BlockRadixSort<u32, BLOCK, 1>().Sort(keys);
  return keys[0];)

TOGETHER(cub_histogram, SUM(BLOCK, x % 16 == i % 16),
  __shared__ u32 bins[16];
  u8 samples[1] = {(u8)(a % 16)};
  cub::BlockHistogram<u8, BLOCK, 1, 16, cub::BLOCK_HISTO_ATOMIC>().Histogram(samples, bins);
  __syncthreads();
  return bins[i % 16];)

TOGETHER(atomics, mix(mix(SUM(BLOCK, x), (u16)SUM(BLOCK, x)), mix(SUM(BLOCK, x % 8), SUM(BLOCK, x % 999))),
  __shared__ struct { u64 wide; u16 narrow, spare; __half half; double real; } s;
  if (i % BLOCK == 0) s.wide = s.narrow = s.spare = s.real = 0, s.half = 0;
  __syncthreads();
  cuda::atomic_ref<u64, cuda::thread_scope_block>(s.wide).fetch_add(a, cuda::memory_order_acq_rel);
  cuda::atomic_ref<u16, cuda::thread_scope_block>(s.narrow) += a;
  atomicAdd(&s.half, (__half)(int)(a % 8));
  atomicAdd(&s.real, a % 999);
  __syncthreads();
  return mix(mix(s.wide, s.narrow), mix((int)s.half, s.real));)

TOGETHER(lock_and_barrier, SUM(BLOCK, x),
  __shared__ cuda::binary_semaphore<cuda::thread_scope_block> lock;
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  __shared__ u64 sum;
  if (i % BLOCK == 0) new (&lock) decltype(lock)(1), init(&barrier, BLOCK), sum = 0;
  __syncthreads();
  lock.acquire();
  sum += a;
  lock.release();
  barrier.arrive_and_wait();
  return sum;)
