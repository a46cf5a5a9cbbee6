// Reductions over a warp, whose result every lane gets. As with the other collectives, every work-item of the
// group must reach each call.

#define add_pair(a, b) ((a) + (b))

#if NVIDIA_ARCH

#define DEFINE_WARP_REDUCE(name, type, join)                                   \
  FUNCTION type name(type value, Scratch scratch) {                            \
    UNROLL for (i32 distance = WARP_SIZE / 2; distance > 0; distance /= 2) {   \
      const type other = shuffle_##type(value, lane_id() ^ distance, scratch); \
      value = join(value, other);                                              \
    }                                                                          \
    return value;                                                              \
  }

#else

// A few lanes each join a run of the warp's slots, and then every lane joins their results.
#define DEFINE_WARP_REDUCE(name, type, join)                                                          \
  FUNCTION type name(type value, Scratch scratch) {                                                   \
    const i32 run_length = WARP_SIZE / PARTIALS_PER_WARP;                                             \
    LOCAL type* const slots = (LOCAL type*)scratch + warp_id() * WARP_SIZE;                           \
    LOCAL type* const partials = (LOCAL type*)(scratch + GROUP_SIZE) + warp_id() * PARTIALS_PER_WARP; \
    slots[lane_id()] = value;                                                                         \
    sync_group();                                                                                     \
    if (lane_id() < PARTIALS_PER_WARP) {                                                              \
      const LOCAL type* const run = slots + lane_id() * run_length;                                   \
      value = run[0];                                                                                 \
      UNROLL for (i32 i = 1; i < run_length; ++i) value = join(value, run[i]);                        \
      partials[lane_id()] = value;                                                                    \
    }                                                                                                 \
    sync_group();                                                                                     \
    value = partials[0];                                                                              \
    UNROLL for (i32 i = 1; i < PARTIALS_PER_WARP; ++i) value = join(value, partials[i]);              \
    return value;                                                                                     \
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

#if NVIDIA_ARCH

FUNCTION u64 warp_min_u64(u64 value, Scratch scratch) {
  const u32 high = warp_min_u32((u32)(value >> 32), scratch);
  return (u64)high << 32 | warp_min_u32(value >> 32 == high ? (u32)value : ~0u, scratch);
}

#else

DEFINE_WARP_REDUCE(warp_min_u64, u64, min)

#endif
