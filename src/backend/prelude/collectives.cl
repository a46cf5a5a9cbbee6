// Work-items working together. A warp is 32 consecutive work-items: on NVIDIA they exchange registers,
// and elsewhere they go through local memory and barriers.
//
// So every work-item of the group must reach each of these calls, even those that span only a warp.

#define WARP_SIZE 32
#define WARPS_PER_GROUP (GROUP_SIZE / WARP_SIZE)
#define lane_id() (local_id() & (WARP_SIZE - 1))
#define warp_id() (local_id() / WARP_SIZE)

typedef LOCAL u64* Scratch;

#if NVIDIA_ARCH

// Declares `scratch`, the local memory that these calls need, at the top of a kernel.
#define GROUP_SCRATCH SHARED u64 scratch[WARPS_PER_GROUP]

// Orders a warp's accesses to local memory.
FUNCTION void sync_warp() { asm volatile("bar.warp.sync 0xffffffff;" ::: "memory"); }

// The value that lane `source` of this warp holds; `source` wraps around.
FUNCTION u32 shuffle_u32(u32 value, i32 source, Scratch scratch) {
  u32 result;
  asm volatile("shfl.sync.idx.b32 %0, %1, %2, 31, 0xffffffff;" : "=r"(result) : "r"(value), "r"(source));
  return result;
}

FUNCTION u64 shuffle_u64(u64 value, i32 source, Scratch scratch) {
  const u32 high = shuffle_u32((u32)(value >> 32), source, scratch);
  return (u64)high << 32 | shuffle_u32((u32)value, source, scratch);
}

// Bit i is lane i's vote.
FUNCTION u32 warp_ballot(bool vote, Scratch scratch) {
  u32 votes;
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, 0xffffffff; }"
               : "=r"(votes)
               : "r"((u32)vote));
  return votes;
}

// The sum of `value` over the work-items before this one. `total` receives the sum over the group.
#define DEFINE_GROUP_SCAN(type)                                                         \
  FUNCTION type group_scan_##type(type value, type* total, Scratch scratch) {           \
    type through_mine = value;                                                          \
    UNROLL for (i32 distance = 1; distance < WARP_SIZE; distance *= 2) {                \
      const type earlier = shuffle_##type(through_mine, lane_id() - distance, scratch); \
      if (lane_id() >= distance) through_mine += earlier;                               \
    }                                                                                   \
    if (lane_id() == WARP_SIZE - 1) scratch[warp_id()] = through_mine;                  \
    sync_group();                                                                       \
    type before = through_mine - value;                                                 \
    *total = 0;                                                                         \
    UNROLL for (i32 warp = 0; warp < WARPS_PER_GROUP; ++warp) {                         \
      if (warp < warp_id()) before += (type)scratch[warp];                              \
      *total += (type)scratch[warp];                                                    \
    }                                                                                   \
    sync_group();                                                                       \
    return before;                                                                      \
  }

#else

// A slot for each work-item, and then room for partial results. A call leaves the slots free, and writes
// partial results only after its first barrier.
#define PARTIALS_PER_WARP 4
#define PARTIALS \
  (WARPS_PER_GROUP * PARTIALS_PER_WARP > WARP_SIZE ? WARPS_PER_GROUP * PARTIALS_PER_WARP : WARP_SIZE)
#define GROUP_SCRATCH SHARED u64 scratch[GROUP_SIZE + PARTIALS] __attribute__((aligned(PACK_BYTES)))

FUNCTION void sync_warp() { sync_group(); }

#define DEFINE_SHUFFLE(type)                                                        \
  FUNCTION type shuffle_##type(type value, i32 source, Scratch scratch) {           \
    LOCAL type* const slots = (LOCAL type*)scratch;                                 \
    slots[local_id()] = value;                                                      \
    sync_group();                                                                   \
    const type result = slots[local_id() - lane_id() + (source & (WARP_SIZE - 1))]; \
    sync_group();                                                                   \
    return result;                                                                  \
  }

DEFINE_SHUFFLE(u32)
DEFINE_SHUFFLE(u64)

// Each lane stores a byte with its bit where the result has it, in one of eight words.
FUNCTION u32 warp_ballot(bool vote, Scratch scratch) {
  LOCAL u32* const words = (LOCAL u32*)scratch + warp_id() * 8;
  ((LOCAL u8*)(words + lane_id() % 8))[lane_id() / 8] = (u8)((u32)vote << lane_id() % 8);
  sync_group();
  u32 votes = 0;
  UNROLL for (i32 word = 0; word < 8; ++word) votes |= words[word];
  sync_group();
  return votes;
}

// The first warp does it all. Each of its lanes adds up a run of slots, and then scans that run from the sum
// of the earlier ones.
#define DEFINE_GROUP_SCAN(type)                                                                             \
  FUNCTION type group_scan_##type(type value, type* total, Scratch scratch) {                               \
    LOCAL type* const slots = (LOCAL type*)scratch;                                                         \
    LOCAL type* const run = slots + lane_id() * WARPS_PER_GROUP;                                            \
    LOCAL type* const run_sums = (LOCAL type*)(scratch + GROUP_SIZE);                                       \
    slots[local_id()] = value;                                                                              \
    sync_group();                                                                                           \
    if (local_id() < WARP_SIZE) {                                                                           \
      type sum = 0;                                                                                         \
      UNROLL for (i32 i = 0; i < WARPS_PER_GROUP; ++i) sum += run[i];                                       \
      run_sums[local_id()] = sum;                                                                           \
    }                                                                                                       \
    sync_group();                                                                                           \
    if (local_id() < WARP_SIZE) {                                                                           \
      type sum = 0;                                                                                         \
      for (i32 lane = 0; lane < WARP_SIZE; ++lane) sum += run_sums[lane] & (0 - (type)(lane < local_id())); \
      UNROLL for (i32 i = 0; i < WARPS_PER_GROUP; ++i) run[i] = sum += run[i];                              \
    }                                                                                                       \
    sync_group();                                                                                           \
    const type before = slots[local_id()] - value;                                                          \
    *total = slots[GROUP_SIZE - 1];                                                                         \
    sync_group();                                                                                           \
    return before;                                                                                          \
  }

#endif

DEFINE_GROUP_SCAN(u32)
DEFINE_GROUP_SCAN(u64)

// The sum of `value` over the group.
FUNCTION u32 group_sum_u32(u32 value, Scratch scratch) {
  u32 total;
  group_scan_u32(value, &total, scratch);
  return total;
}
