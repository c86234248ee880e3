// Plain C++, chosen for the PTX that it turns into.
#include "case.h"

#define NOINLINE __attribute__((noinline))
#ifdef HOST
#define CONSTANT
#else
#define CONSTANT __attribute__((constant))
#endif

template <class T> static DEVICE u64 integerOperations(T a, T b, u32 n) {
  typedef unsigned long long U;
  n %= 8 * sizeof(T);
  u64 h = mix((T)((U)a + (U)b), (T)((U)a - (U)b));
  h = mix(mix(h, (T)((U)a * (U)b)), (T)(a & ~b | a >> n) ^ (T)((U)b << n));
  h = mix(mix(h, a < b ? a : b), (a >= b) + 2 * (a == b));
  if (b != 0 && b != (T)-1) h = mix(mix(h, a / b), a % b);
  return mix(mix(h, a / 7), a % 10);
}
CASE(bytes) { return mix(integerOperations<signed char>(a, b, c), integerOperations<u8>(a, b, c)); }
CASE(shorts) { return mix(integerOperations<short>(a, b, c), integerOperations<u16>(a, b, c)); }
CASE(ints) { return mix(integerOperations<int>(a, b, c), integerOperations<u32>(a, b, c)); }
CASE(longs) { return mix(integerOperations<s64>(a, b, c), integerOperations<u64>(a, b, c)); }

CASE(wide_integers) {
  unsigned __int128 x = (unsigned __int128)a << 64 | b, y = (unsigned __int128)((__int128)(s64)b * (s64)c);
  x = (x * y + (x << c % 128) - (y >> a % 128)) ^ x / (c | 1);
  return mix(mix(x >> 64, x), x < y);
}

template <class F> static DEVICE u64 floatOperations(F x, F y, u64 n) {
  u64 h = mix(mix(bits64(x + y), bits64(x - y)), mix(bits64(x * y), bits64(x / y)));
  h = mix(h, (x < y) | (x <= y) << 1 | (x == y) << 2 | !(x > y) << 3 | !(x >= y) << 4 | (x != y) << 5);
  h = mix(mix(h, bits64((F)n)), mix(bits64((F)(s64)n), bits64((F)(int)n + (F)(u16)n)));
  if (x > -2e9 && x < 2e9) h = mix(mix(h, (int)x), (s64)(x * 1000));
  if (x >= 0 && x < 1e19) h = mix(h, (u64)x);
  return mix(h, bits32((float)-x));
}
CASE(floats) { return mix(floatOperations(f32(a), f32(b), c), floatOperations<float>(moderate(a), moderate(b), c >> 40)); }
CASE(doubles) { return mix(floatOperations(f64(a), f64(b), c), floatOperations(moderate(a), moderate(b), c >> 40)); }

struct Fields {
  int small : 3;
  unsigned medium : 11;
  s64 large : 41;
  bool flag : 1;
};
struct Mixed {
  char tag;
  double real;
  short parts[5];
  Fields fields;
};
struct __attribute__((packed)) Packed {
  char tag;
  u64 value;
  u16 tail;
};
static NOINLINE DEVICE Mixed reversed(Mixed m, signed char bias, bool negate, Packed p) {
  Mixed r = m;
  for (int k = 0; k < 5; k++) r.parts[k] = m.parts[4 - k] + bias + p.tail;
  r.real = negate ? -m.real : m.real;
  r.fields.large = p.value >> 24;
  return r;
}
CASE(structures) {
  Mixed m = {(char)(a & 63), moderate(b), {}, {(int)(a % 8) - 4, (unsigned)b % 2048, 0, (c & 1) != 0}};
  for (int k = 0; k < 5; k++) m.parts[k] = c >> 9 * k;
  Mixed r = reversed(m, a >> 8, b & 1, Packed{1, a, (u16)b});
  return mix(mix(mix(r.tag, bits64(r.real)), r.parts[c % 5]), r.fields.small + r.fields.medium + r.fields.large + r.fields.flag);
}

static NOINLINE DEVICE u32 fibonacci(u32 n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
static NOINLINE DEVICE void descend(u64 *parent, u32 depth) {
  u64 mine[3] = {*parent, depth, 1};
  if (depth > 0) descend(&mine[depth % 3], depth - 1);
  *parent = mix(mix(mine[0], mine[1]), mine[2]);
}
CASE(recursion) {
  descend(&b, c % 9);
  return mix(b, fibonacci(a % 9));
}

static DEVICE u64 twice(u64 x) { return 2 * x; }
static DEVICE u64 flipped(u64 x) { return ~x; }
static DEVICE u64 squared(u64 x) { return x * x; }
DEVICE u64 (*operations[])(u64) = {twice, flipped, squared};
CASE(function_pointers) { return operations[a % 3](operations[b % 3](c)); }

struct Shape {
  virtual DEVICE u64 area() const { return 1; }
};
struct Square : Shape {
  u32 side;
  DEVICE u64 area() const override { return (u64)side * side; }
};
struct Strip : Shape {
  u16 length;
  DEVICE u64 area() const override { return length; }
};
static NOINLINE DEVICE u64 areaOf(const Shape &s) { return s.area(); }
CASE(virtual_calls) {
  Shape point;
  Square square;
  Strip strip;
  square.side = b, strip.length = c;
  const Shape *shapes[] = {&point, &square, &strip};
  return areaOf(*shapes[a % 3]);
}

CASE(interpreter) {
  for (; a != 0; a >>= 4) {
    switch (a & 15) {
    case 0: b += c; break;
    case 1: b ^= c >> 3; break;
    case 2: c *= 3; // falls through
    case 3: b -= 77; break;
    case 4: if (b & 1) continue; c++; break;
    case 5: b = b << 9 | b >> 55; break;
    case 6: if (c % 5 == 0) return b; break;
    case 7: while (c % 4) c = c / 2 + b % 2 * (c > 3); break;
    case 8: b = ~b; break;
    case 9: c = (u32)c >> 5 | (u32)c << 27; break;
    case 10: goto out;
    default: c += b;
    }
    b = mix(b, c);
  }
out:
  return b;
}

struct Entry {
  const char *name;
  const short *value;
  float weight;
};
DEVICE short values[2][3] = {{1, -2}, {3, -4, 5}};
DEVICE Entry entries[] = {{"first", &values[0][1], 0.5f}, {"second", &values[1][2], -3}, {"third", &values[0][2], 1e10f}};
CONSTANT double coefficients[4] = {1.5, -2.25, 1e-300};
CASE(initialized_data) {
  const Entry &e = entries[a % 3];
  static const u8 primes[] = {2, 3, 5, 7, 11, 13, 17, 251};
  return mix(mix(e.name[b % 5], *e.value), mix(bits32(e.weight), bits64(coefficients[c % 4])) + primes[b % 8]);
}

CASE(local_arrays) {
  struct alignas(16) Block { u32 words[24]; } first = {}, second;
  for (u32 k = 0; k < 5 + a % 19; k++) first.words[k] = (b >> k) * (k + c);
  second = first;
  for (int k = 1; k < 24; k++)
    for (int j = k; j > 0 && second.words[j - 1] > second.words[j]; j--) {
      u32 t = second.words[j];
      second.words[j] = second.words[j - 1], second.words[j - 1] = t;
    }
  return mix(mix(second.words[b % 24], first.words[c % 24]), ((u8 *)second.words)[a % 96]);
}

static NOINLINE DEVICE u64 through(const void *p) { return *(const u16 *)p; }
CASE(generic_pointers) {
  u16 local = b;
  const void *places[] = {&local, &in[i], &values[1][1], &coefficients[2]};
  return through(places[a % 4]);
}

#ifndef __CUDACC_RTC__ // which has no va_list
static NOINLINE DEVICE u64 variadic(u32 n, ...) {
  __builtin_va_list list;
  __builtin_va_start(list, n);
  u64 h = n;
  for (u32 k = 0; k < n; k++) h = mix(h, k % 2 ? bits64(__builtin_va_arg(list, double)) : __builtin_va_arg(list, int));
  __builtin_va_end(list);
  return h;
}
CASE(variadic_calls) { return a % 2 ? variadic(3, (int)b, moderate(c), (short)a) : variadic(0) + variadic(1, (int)c); }
#endif

#if defined(__clang__) || defined(HOST)
typedef short Shorts __attribute__((vector_size(8)));
typedef signed char Chars __attribute__((vector_size(8)));
static NOINLINE DEVICE Chars blend(Chars x, Shorts y) { return (x >> 2) ^ (Chars)(y >> 3) ^ (x > (Chars)y); }
CASE(vectors) { return (u64)blend((Chars)a, ((Shorts)b & 0xff) * ((Shorts)c & 0x3f) + ((Shorts)b < (Shorts)c)); }

CASE(builtins) {
  u64 product;
  int sum;
  u64 h = mix(__builtin_mul_overflow(a, b, &product), __builtin_add_overflow((int)a, (int)c, &sum));
  h = mix(mix(h, product + sum), mix(__builtin_bswap64(a), __builtin_bswap32(b) + __builtin_bswap16(c)));
  h = mix(h, __builtin_popcountl(a) + 64 * __builtin_clzl(b | 1) + 4096 * __builtin_ctz(c | 1u << 31));
  double x = moderate(a) * 4;
  h = mix(h, bits64(__builtin_floor(x) + 100 * __builtin_round(x) + 1e4 * __builtin_rint(x) + 1e6 * __builtin_truncf(x)));
  return mix(mix(h, bits64(__builtin_copysign(__builtin_sqrt(f64(b)), x))), bits32(__builtin_fmaf(f32(a), f32(b), f32(c))));
}

CASE(stack_allocation) {
  u32 n = a % 40 + 1;
  u32 *p = (u32 *)__builtin_alloca(4 * n);
  for (u32 k = 0; k < n; k++) p[k] = b >> k;
  return through(&p[c % n]);
}
#endif
