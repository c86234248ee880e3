// D = A * B for square row-major matrices, with f16 inputs and f32 sums. In both
// kernels a block of 256 threads computes a 128x128 tile through two stages of
// shared memory.

#define KERNEL extern "C" __attribute__((global)) void
#define INLINE static __attribute__((device, always_inline))
#define SHARED __attribute__((shared, aligned(1024)))
#define UNROLL _Pragma("unroll")
#define THREAD __nvvm_read_ptx_sreg_tid_x()
#define TOP (__nvvm_read_ptx_sreg_ctaid_y() * 128)
#define LEFT (__nvvm_read_ptx_sreg_ctaid_x() * 128)

typedef unsigned short half;
typedef float float2 __attribute__((ext_vector_type(2)));

INLINE unsigned sharedAddress(void *p) { return (unsigned long)(__attribute__((address_space(3))) void *)p; }

// Stores a thread's part of a 16x8 accumulator.
INLINE void store(float *d, int n, int row, int column, const float *sum) {
  d += (row + THREAD % 32 / 4) * n + column + THREAD % 4 * 2;
  *(float2 *)d = float2{sum[0], sum[1]};
  *(float2 *)(d + 8 * n) = float2{sum[2], sum[3]};
}

INLINE void copy16(half *to, const half *from) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(sharedAddress(to)), "l"(from) : "memory");
}

#define LDMATRIX(modifiers, r, from) \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" modifiers ".shared.b16 {%0, %1, %2, %3}, [%4];" \
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3]) : "r"(sharedAddress(from)) : "memory")

// As on Ampere: cp.async, ldmatrix, and 64x32 of the tile for each warp.
KERNEL mma(const half *a, const half *b, float *d, int n) {
  static SHARED half tileA[2][128][40], tileB[2][32][136];
  int lane = THREAD % 32, row = THREAD / 128 * 64, column = THREAD / 32 % 4 * 32;
  float sums[4][4][4] = {};
  for (int step = 0; step <= n / 32; step++) {
    if (step < n / 32)
      UNROLL for (int part = 0; part < 2; part++) {
        int i = part * 256 + THREAD;
        copy16(&tileA[step % 2][i / 4][i % 4 * 8], &a[(TOP + i / 4) * n + step * 32 + i % 4 * 8]);
        copy16(&tileB[step % 2][i / 16][i % 16 * 8], &b[(step * 32 + i / 16) * n + LEFT + i % 16 * 8]);
      }
    asm volatile("cp.async.commit_group; cp.async.wait_group 1;" ::: "memory");
    __nvvm_bar_sync(0);
    if (step > 0)
      UNROLL for (int k = 0; k < 32; k += 16) {
        unsigned x[4][4], y[2][4];
        UNROLL for (int i = 0; i < 4; i++) LDMATRIX("", x[i], &tileA[1 - step % 2][row + 16 * i + lane % 16][k + lane / 16 * 8]);
        UNROLL for (int j = 0; j < 2; j++) LDMATRIX(".trans", y[j], &tileB[1 - step % 2][k + lane % 16][column + 16 * j + lane / 16 * 8]);
        UNROLL for (int i = 0; i < 4; i++)
          UNROLL for (int j = 0; j < 4; j++) {
            float *s = sums[i][j];
            asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                : "+f"(s[0]), "+f"(s[1]), "+f"(s[2]), "+f"(s[3])
                : "r"(x[i][0]), "r"(x[i][1]), "r"(x[i][2]), "r"(x[i][3]), "r"(y[j / 2][j % 2 * 2]), "r"(y[j / 2][j % 2 * 2 + 1]));
          }
      }
    __nvvm_bar_sync(0);
  }
  UNROLL for (int i = 0; i < 4; i++)
    UNROLL for (int j = 0; j < 4; j++) store(d, n, TOP + row + 16 * i, LEFT + column + 8 * j, sums[i][j]);
}

INLINE void loadBox(half *to, const void *map, int x, int y, unsigned barrier) {
  asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];"
               ::"r"(sharedAddress(to)), "l"(map), "r"(x), "r"(y), "r"(barrier) : "memory");
}

// A matrix with the 128-byte swizzle, whose boxes are 8 KiB apart.
INLINE unsigned long describe(half *start) { return 1ul << 62 | 1024ul / 16 << 32 | 8192 / 16 << 16 | sharedAddress(start) / 16; }

#define FOUR(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define SIXTEEN(i) FOUR(i), FOUR(i + 4), FOUR(i + 8), FOUR(i + 12)
#define TEN(p) "%" #p "0, %" #p "1, %" #p "2, %" #p "3, %" #p "4, %" #p "5, %" #p "6, %" #p "7, %" #p "8, %" #p "9, "

extern SHARED half stages[][4][64][64];

// As on Hopper: TMA, and 64x128 of the tile for each warpgroup. The maps have boxes of 64x64.
KERNEL wgmma(const void *mapA, const void *mapB, float *d, int n) {
  static __attribute__((shared)) unsigned long full[2];
  float sums[64] = {};
  if (THREAD < 2) asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;" ::"r"(sharedAddress(&full[THREAD])) : "memory");
  for (int step = 0; step <= n / 64; step++) {
    __nvvm_bar_sync(0);
    if (THREAD == 0 && step < n / 64) {
      unsigned barrier = sharedAddress(&full[step % 2]);
      asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 32768;" ::"r"(barrier) : "memory");
      UNROLL for (int i = 0; i < 2; i++) {
        loadBox(stages[step % 2][i][0], mapA, step * 64, TOP + 64 * i, barrier);
        loadBox(stages[step % 2][2 + i][0], mapB, LEFT + 64 * i, step * 64, barrier);
      }
    }
    if (step == 0) continue;
    int stage = (step - 1) % 2;
    asm volatile("{ .reg .pred p; AGAIN: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra AGAIN; } wgmma.fence.sync.aligned;"
                 ::"r"(sharedAddress(&full[stage])), "r"((step - 1) / 2 % 2) : "memory");
    UNROLL for (int k = 0; k < 64; k += 16)
      asm volatile("wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 {" TEN() TEN(1) TEN(2) TEN(3) TEN(4) TEN(5) "%60, %61, %62, %63}, %64, %65, 1, 1, 1, 0, 1;"
                   : SIXTEEN(0), SIXTEEN(16), SIXTEEN(32), SIXTEEN(48)
                   : "l"(describe(&stages[stage][THREAD / 128][0][k])), "l"(describe(stages[stage][2][k])) : "memory");
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" : SIXTEEN(0), SIXTEEN(16), SIXTEEN(32), SIXTEEN(48)::"memory");
  }
  UNROLL for (int j = 0; j < 16; j++) store(d, n, TOP + THREAD / 32 * 16, LEFT + 8 * j, &sums[4 * j]);
}
