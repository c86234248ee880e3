// Everyday kernels, written as for a GPU. PoCL compiles this file as it is; for the
// emulator, clang compiles it to PTX after nvptx.h. Each writes only its first argument, so
// a launch can be repeated. host.cpp has the sizes, which the groups divide exactly.

#define GROUP 256
#define SYNC() barrier(CLK_LOCAL_MEM_FENCE)

// c = a b for n x n matrices, in 64 x 64 tiles: 16 x 16 threads keep 4 x 4 sums each in registers.
kernel void sgemm_tiled(global float *c, global const float *a, global const float *b, int n) {
  local float as[64][16], bs[16][64];
  int x = get_local_id(0), y = get_local_id(1);
  int col = get_group_id(0) * 64 + x, row = get_group_id(1) * 64 + y;
  float sum[4][4] = {{0}};
  for (int base = 0; base < n; base += 16) {
#pragma unroll
    for (int i = 0; i < 4; i++) {
      as[y + 16 * i][x] = a[(row + 16 * i) * n + base + x];
      bs[y][x + 16 * i] = b[(base + y) * n + col + 16 * i];
    }
    SYNC();
#pragma unroll
    for (int k = 0; k < 16; k++)
#pragma unroll
      for (int i = 0; i < 4; i++)
#pragma unroll
        for (int j = 0; j < 4; j++) sum[i][j] += as[y + 16 * i][k] * bs[k][x + 16 * j];
    SYNC();
  }
#pragma unroll
  for (int i = 0; i < 4; i++)
#pragma unroll
    for (int j = 0; j < 4; j++) c[(row + 16 * i) * n + col + 16 * j] = sum[i][j];
}

// The group's maximum or sum of v, by a tree in local memory.
static float reduce(local float *tree, float v, bool maximum) {
  int t = get_local_id(0);
  tree[t] = v;
  SYNC();
  for (int s = GROUP / 2; s > 0; s /= 2) {
    if (t < s) tree[t] = maximum ? fmax(tree[t], tree[t + s]) : tree[t] + tree[t + s];
    SYNC();
  }
  v = tree[0];
  SYNC();
  return v;
}

// Softmax of each row of n elements, one group a row.
kernel void softmax(global float *out, global const float *in, int n) {
  local float tree[GROUP];
  int t = get_local_id(0), row = get_group_id(0) * n;
  float top = -1e30f, sum = 0;
  for (int i = t; i < n; i += GROUP) top = fmax(top, in[row + i]);
  top = reduce(tree, top, true);
  for (int i = t; i < n; i += GROUP) sum += exp(in[row + i] - top);
  sum = reduce(tree, sum, false);
  for (int i = t; i < n; i += GROUP) out[row + i] = exp(in[row + i] - top) / sum;
}

// A 5 x 5 filter over an image of (n + 4) x (n + 4), giving n x n.
kernel void conv2d(global float *out, global const float *in, global const float *filter, int n) {
  int x = get_global_id(0), y = get_global_id(1);
  float sum = 0;
#pragma unroll
  for (int i = 0; i < 5; i++)
#pragma unroll
    for (int j = 0; j < 5; j++) sum += in[(y + i) * (n + 4) + x + j] * filter[i * 5 + j];
  out[y * n + x] = sum;
}

// Transposes an n x n matrix through padded 32 x 32 tiles, with 32 x 8 threads each.
kernel void transpose(global float *out, global const float *in, int n) {
  local float tile[32][33];
  int x = get_local_id(0), y = get_local_id(1);
  int left = get_group_id(0) * 32, top = get_group_id(1) * 32;
#pragma unroll
  for (int i = 0; i < 32; i += 8) tile[y + i][x] = in[(top + y + i) * n + left + x];
  SYNC();
#pragma unroll
  for (int i = 0; i < 32; i += 8) out[(left + y + i) * n + top + x] = tile[x][y + i];
}

// y = A x for A in compressed sparse rows, one row a thread.
kernel void spmv(global float *y, global const int *start, global const int *column,
                 global const float *value, global const float *x) {
  int row = get_global_id(0);
  float sum = 0;
  for (int e = start[row]; e < start[row + 1]; e++) sum += value[e] * x[column[e]];
  y[row] = sum;
}

// Sorts each run of 512 keys with a bitonic network in local memory.
kernel void bitonic(global int *out, global const int *in) {
  local int key[2 * GROUP];
  int t = get_local_id(0), at = get_group_id(0) * 2 * GROUP + t;
  key[t] = in[at], key[t + GROUP] = in[at + GROUP];
  SYNC();
  for (int size = 2; size <= 2 * GROUP; size *= 2)
    for (int gap = size / 2; gap > 0; gap /= 2) {
      int low = 2 * t - (t & (gap - 1)), a = key[low], b = key[low + gap];
      if ((a > b) == ((low & size) == 0)) key[low] = b, key[low + gap] = a;
      SYNC();
    }
  out[at] = key[t], out[at + GROUP] = key[t + GROUP];
}

// out = 2 x + y, four elements a thread, behind the usual test of the bound.
kernel void saxpy4(global float4 *out, global const float4 *x, global const float4 *y, int n) {
  int i = get_global_id(0);
  if (i < n) out[i] = 2.0f * x[i] + y[i];
}

// c = a b for n x n matrices, one element a thread.
kernel void sgemm_naive(global float *c, global const float *a, global const float *b, int n) {
  int col = get_global_id(0), row = get_global_id(1);
  if (row >= n || col >= n) return;
  float sum = 0;
  for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + col];
  c[row * n + col] = sum;
}

// One step of heat flow in f64. The border is copied.
kernel void stencil_f64(global double *out, global const double *in, int n) {
  int x = get_global_id(0), y = get_global_id(1), i = y * n + x;
  bool inside = x > 0 && y > 0 && x < n - 1 && y < n - 1;
  out[i] = inside ? 0.2 * (in[i] + in[i - 1] + in[i + 1] + in[i - n] + in[i + n]) : in[i];
}

// A 3 x 3 blur of bytes that repeats the edges.
kernel void blur_u8(global uchar *out, global const uchar *in, int n) {
  int x = get_global_id(0), y = get_global_id(1), sum = 0;
  for (int i = -1; i <= 1; i++)
    for (int j = -1; j <= 1; j++) sum += in[min(max(y + i, 0), n - 1) * n + min(max(x + j, 0), n - 1)];
  out[y * n + x] = sum / 9;
}

// Each group's share of a dot product, by a loop over the whole grid.
kernel void dot_product(global float *out, global const float *x, global const float *y, int n) {
  local float tree[GROUP];
  float sum = 0;
  for (int i = get_global_id(0); i < n; i += get_global_size(0)) sum += x[i] * y[i];
  sum = reduce(tree, sum, false);
  if (get_local_id(0) == 0) out[get_group_id(0)] = sum;
}

// The running sums within each group.
kernel void scan(global int *out, global const int *in) {
  local int sums[GROUP];
  int t = get_local_id(0);
  sums[t] = in[get_global_id(0)];
  SYNC();
  for (int gap = 1; gap < GROUP; gap *= 2) {
    int before = t >= gap ? sums[t - gap] : 0;
    SYNC();
    sums[t] += before;
    SYNC();
  }
  out[get_global_id(0)] = sums[t];
}

// Each group's histogram of 16 values a thread, by atomics in local memory.
kernel void histogram(global int *out, global const int *in) {
  local int bins[GROUP];
  int t = get_local_id(0), first = get_group_id(0) * 16 * GROUP;
  bins[t] = 0;
  SYNC();
  for (int i = 0; i < 16; i++) atomic_add(&bins[in[first + i * GROUP + t] % GROUP], 1);
  SYNC();
  out[get_global_id(0)] = bins[t];
}

static float normal_cdf(float d) {
  float k = 1 / (1 + 0.2316419f * fabs(d));
  float tail = 0.39894228f * exp(-0.5f * d * d) * k *
               (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
  return d > 0 ? 1 - tail : tail;
}

// The price of a call option.
kernel void black_scholes(global float *out, global const float *price, global const float *strike, global const float *years) {
  int i = get_global_id(0);
  float spread = 0.3f * sqrt(years[i]), d = (log(price[i] / strike[i]) + 0.065f * years[i]) / spread;
  out[i] = price[i] * normal_cdf(d) - strike[i] * exp(-0.02f * years[i]) * normal_cdf(d - spread);
}

// How soon each point escapes from the Mandelbrot set, in fixed point.
kernel void mandelbrot(global int *out, int n) {
  int a = (get_global_id(0) * 3 << 12) / n - (2 << 12), b = (get_global_id(1) * 3 << 12) / n - (3 << 11), x = 0, y = 0, steps = 0;
  for (; steps < 200 && x * x + y * y < 4 << 24; steps++) {
    int next = ((x * x - y * y) >> 12) + a;
    y = (x * y >> 11) + b, x = next;
  }
  out[get_global_id(1) * n + get_global_id(0)] = steps;
}

// The pull on each body along x.
kernel void nbody(global float *out, global const float4 *bodies, int n) {
  float4 own = bodies[get_global_id(0)];
  float pull = 0;
  for (int j = 0; j < n; j++) {
    float4 d = bodies[j] - own;
    float r = rsqrt(d.x * d.x + d.y * d.y + d.z * d.z + 0.01f);
    pull += d.x * bodies[j].w * r * r * r;
  }
  out[get_global_id(0)] = pull;
}

// The median of each 9 neighbors, by an insertion sort in a private array.
kernel void median(global int *out, global const int *in, int width) {
  int sorted[16], at = get_global_id(0);
  for (int i = 0; i < width; i++) {
    int key = in[at + i], j = i;
    for (; j > 0 && sorted[j - 1] > key; j--) sorted[j] = sorted[j - 1];
    sorted[j] = key;
  }
  out[at] = sorted[width / 2];
}

// Neighboring threads read from four different allocations.
kernel void four_sources(global float *out, global const float *a, global const float *b, global const float *c, global const float *d) {
  int i = get_global_id(0);
  global const float *from = i & 2 ? i & 1 ? d : c : i & 1 ? b : a;
  out[i] = from[i];
}
