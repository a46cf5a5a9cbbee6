// What the filtering kernels share. They read Source and write Target, which may be any types.

#define REALS_PER_PACK (PACK_BYTES / REAL_BYTES)
DEFINE_PACK(RealPack, Real);

// A kernel's constants come as a parameter where they fit, because arithmetic can read those directly.
#if TABLES_FIT
#define TABLE
#define TABLES(type, name) type name##_value
#define OPEN_TABLES(type, name) const type* const name = &name##_value
#else
#define TABLE GLOBAL
#define TABLES(type, name) IN(name)
#define OPEN_TABLES(type, name) OPEN(const type, name)
#endif

// Of numbers that are not negative.
FUNCTION i32 small_quotient(i32 dividend, Divisor divisor) {
  return (i32)((high_product32(dividend, divisor.multiplier) + (u32)dividend) >> divisor.shift);
}

FUNCTION Index quotient(Index dividend, Divisor divisor) {
  return sizeof(Index) == 4 ? small_quotient((i32)dividend, divisor)
                            : (Index)((u64)dividend / (u64)divisor.value);
}

// axis_offsets, with far less code for a table that HAS_ONE_OUTER_AXIS at most.
#if HAS_ONE_OUTER_AXIS
FUNCTION Offsets offsets_at(const AxisTable* axes, Index index) {
  const Offsets at = {{index * axes->stride[0][0], index * axes->stride[0][1], index * axes->stride[0][2]}};
  return at;
}
#else
#define offsets_at axis_offsets
#endif

// Moves a pointer on by a number of elements. Done in bytes, it compiles to two instructions and not four.
#define STEP(type, pointer, elements) \
  pointer = (GLOBAL type*)((GLOBAL u8*)(pointer) + (i64)(elements) * (i64)sizeof(type))

// NVIDIA's compiler often widens the factors first, and then takes five instructions for an address, not one.
FUNCTION i64 wide_product(Index a, Index b) {
#if NVIDIA_ARCH
  if (sizeof(Index) == 4) {
    i64 product;
    asm("mul.wide.s32 %0, %1, %2;" : "=l"(product) : "r"((i32)a), "r"((i32)b));
    return product;
  }
#endif
  return (i64)a * b;
}

// The element that lies `count` strides after `first`. Index must hold the stride in bytes.
#define STRIDED(type, first, count, stride) \
  ((GLOBAL type*)((GLOBAL u8*)(first) + wide_product(count, (Index)(stride) * (Index)sizeof(type))))

FUNCTION Real to_real(Source sample) { return SOURCE_IS_BOOL ? (Real)(sample != 0) : (Real)sample; }

FUNCTION Target to_target(Real value) {
#if TARGET_DIGITS == 0
  return (Target)value;
#else
  // The highest value of a wide type is no Real, but the power of two above it is.
  const Real above = 2 * (Real)((u64)1 << (TARGET_DIGITS - 1));
  const Real rounded = value == value ? rint(fmax(value, TARGET_IS_SIGNED ? -above : (Real)0)) : 0;
  return rounded < above ? (Target)rounded : (Target)(~(u64)0 >> (64 - TARGET_DIGITS));
#endif
}

// One program may serve every pass of a call, and then reads and writes Real too.

FUNCTION void write_real(GLOBAL u8* place, bool is_of_target, Real value) {
  if (is_of_target) {
    *(GLOBAL Target*)place = to_target(value);
  } else {
    *(GLOBAL Real*)place = value;
  }
}

#define ALL_ZONES 0xffffffffu

// The zones of the samples from one flat index to another.
FUNCTION u32 zones_of(i64 first, i64 last, i32 shift) {
  return (2u << (last >> shift)) - (1u << (first >> shift));
}

// `energy` is a sum of squares, which any non-finite or huge value takes out of range.
FUNCTION bool is_flagged(Real energy) { return !(energy < (Real)1e38f); }

FUNCTION void flag_zones(u32 zones, GLOBAL u32* flag) {
  if ((zones & ~atomic_peek32(flag)) != 0) atomic_or32(flag, zones);
}

// Whether so many zones are flagged that the call will start again. It holds a barrier.
FUNCTION bool is_in_vain(bool may_give_up, GLOBAL u32* flag, LOCAL u32* zones) {
  if (local_id() == GROUP_SIZE - 1) *zones = may_give_up ? atomic_peek32(flag) : 0;
  sync_group();
  // The caller returns above its barriers, after which PoCL sends the whole group the first work-item's way.
  return IS_GPU && popcount32(*zones) > MOST_PATCHED_ZONES;
}
