// Four samples of type T, one above the other, and their absolute differences at four vertical shifts.
//
// add_shifted_distances adds to sums[shift] the distances between `a` and the quad that starts `shift`
// samples into `upper` and runs on into `lower`. Only the samples whose byte of `mask` is set count.

// Of GPUs, only NVIDIA's for data centres are quicker at float64 than at pairs of float32.
#define IS_QUICK_AT_FLOAT64                                                                  \
  (HAS_FLOAT64 && (!IS_GPU || NVIDIA_ARCH == 60 || NVIDIA_ARCH == 70 || NVIDIA_ARCH == 80 || \
                   NVIDIA_ARCH == 90 || NVIDIA_ARCH == 100))
#define SUMS_PAIRS (IS_FLOAT && T_BITS == 32 && !IS_QUICK_AT_FLOAT64)

// Only NVIDIA has an instruction for four bytes at once.
#if T_BITS == 8 && NVIDIA_ARCH

typedef u32 Quad;
typedef u32 Sum;

FUNCTION Quad quad_of(const T* samples) {
  Quad quad = 0;
  UNROLL for (i32 i = 0; i < QUAD; ++i) quad |= (u32)(IS_BOOL ? samples[i] != 0 : (u8)samples[i]) << 8 * i;
  return IS_SIGNED ? quad ^ 0x80808080 : quad;
}

FUNCTION void add_shifted_distances(Sum* sums, Quad a, Quad upper, Quad lower, u32 mask) {
  UNROLL for (i32 shift = 0; shift < QUAD; ++shift) {
    sums[shift] = add_byte_distances(sums[shift], a & mask, bytes_from(upper, lower, shift) & mask);
  }
}

#else

#if SUMS_PAIRS
typedef f32 Sample;
typedef FloatPair Sum;
// The high part is the plain sum, and so keeps infinity apart from NaN. The low part gathers what that loses.
FUNCTION Sum add_distance(Sum sum, Sample a, Sample b) {
  const FloatPair difference = exact_sum(a, -b);
  const FloatPair more = exact_sum(sum.high, fabs(difference.high));
  return float_pair(more.high,
                    sum.low + (more.low + (difference.high < 0 ? -difference.low : difference.low)));
}
#elif IS_FLOAT
typedef f64 Sample;
typedef f64 Sum;
FUNCTION Sum add_distance(Sum sum, Sample a, Sample b) { return sum + fabs(a - b); }
#elif T_BITS == 8
// A tile's sum is exact in float32, which GPUs add sooner than integers.
typedef f32 Sample;
typedef f32 Sum;
FUNCTION Sum add_distance(Sum sum, Sample a, Sample b) { return sum + fabs(a - b); }
#elif T_BITS == 16
typedef i32 Sample;
typedef u32 Sum;
FUNCTION Sum add_distance(Sum sum, Sample a, Sample b) { return sum + abs(a - b); }
#else
typedef T Sample;
typedef u64 Sum;
// Saturates, so that an overflow still shows in the total.
FUNCTION Sum add_distance(Sum sum, Sample a, Sample b) {
  const Sum more = sum + ((Sum)max(a, b) - (Sum)min(a, b));
  return T_BITS == 64 && more < sum ? ~(Sum)0 : more;
}
#endif

typedef struct __attribute__((aligned(PACK_BYTES))) {
  Sample at[QUAD];
} Quad;

FUNCTION Quad quad_of(const T* samples) {
  Quad quad;
  UNROLL for (i32 i = 0; i < QUAD; ++i) quad.at[i] = IS_BOOL ? samples[i] != 0 : samples[i];
  return quad;
}

FUNCTION void add_shifted_distances(Sum* sums, Quad a, Quad upper, Quad lower, u32 mask) {
  UNROLL for (i32 i = 0; i < QUAD; ++i) {
    if ((mask >> 8 * i & 1) == 0) continue;
    UNROLL for (i32 shift = 0; shift < QUAD; ++shift) {
      const i32 at = i + shift;
      sums[shift] = add_distance(sums[shift], a.at[i], at < QUAD ? upper.at[at] : lower.at[at - QUAD]);
    }
  }
}

#endif
