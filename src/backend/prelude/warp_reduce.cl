// Reductions over a warp, whose result every lane gets. As with the other collectives, every work-item of the
// group must reach each call.

#define add_pair(a, b) ((a) + (b))

#if NVIDIA_ARCH

// Declares `scratch` in place of GROUP_SCRATCH, and serves its collectives too.
#define WARP_REDUCE_SCRATCH GROUP_SCRATCH

#define DEFINE_WARP_REDUCE(name, type, join)                                   \
  FUNCTION type name(type value, Scratch scratch) {                            \
    UNROLL for (i32 distance = WARP_SIZE / 2; distance > 0; distance /= 2) {   \
      const type other = shuffle_##type(value, lane_id() ^ distance, scratch); \
      value = join(value, other);                                              \
    }                                                                          \
    return value;                                                              \
  }

#else

#define WARP_REDUCE_SCRATCH SHARED u64 scratch[GROUP_SIZE + WARPS_PER_GROUP]

#define u32_bits(value) ((u64)(value))
#define u32_from_bits(bits) ((u32)(bits))

#define DEFINE_WARP_REDUCE(name, type, join)                               \
  FUNCTION type name(type value, Scratch scratch) {                        \
    scratch[local_id()] = type##_bits(value);                              \
    sync_group();                                                          \
    if (lane_id() == 0) {                                                  \
      for (i32 lane = 1; lane < WARP_SIZE; ++lane)                         \
        value = join(value, type##_from_bits(scratch[local_id() + lane])); \
      scratch[GROUP_SIZE + warp_id()] = type##_bits(value);                \
    }                                                                      \
    sync_group();                                                          \
    return type##_from_bits(scratch[GROUP_SIZE + warp_id()]);              \
  }

#endif

#if NVIDIA_ARCH >= 80

#define DEFINE_WARP_REDUX(name, instruction)                                      \
  FUNCTION u32 name(u32 value, Scratch scratch) {                                 \
    u32 result;                                                                   \
    asm volatile(instruction " %0, %1, 0xffffffff;" : "=r"(result) : "r"(value)); \
    return result;                                                                \
  }

DEFINE_WARP_REDUX(warp_sum_u32, "redux.sync.add.u32")
DEFINE_WARP_REDUX(warp_min_u32, "redux.sync.min.u32")

#else

DEFINE_WARP_REDUCE(warp_sum_u32, u32, add_pair)
DEFINE_WARP_REDUCE(warp_min_u32, u32, min)

#endif

#if HAS_FLOAT64
DEFINE_WARP_REDUCE(warp_sum_f64, f64, add_pair)
#endif

#if NVIDIA_ARCH

DEFINE_WARP_REDUCE(warp_sum_u64, u64, add_pair)

FUNCTION u64 warp_min_u64(u64 value, Scratch scratch) {
  const u32 high = warp_min_u32((u32)(value >> 32), scratch);
  return (u64)high << 32 | warp_min_u32(value >> 32 == high ? (u32)value : ~0u, scratch);
}

#else

#define u64_bits(value) (value)
#define u64_from_bits(bits) (bits)
DEFINE_WARP_REDUCE(warp_sum_u64, u64, add_pair)
DEFINE_WARP_REDUCE(warp_min_u64, u64, min)

#endif
