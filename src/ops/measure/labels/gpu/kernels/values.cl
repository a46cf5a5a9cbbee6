// Values of type T, computed with as Promoted. values.hpp is the host's side.

#if PROMOTED_BITS == 64
typedef u64 OrderedBits;
#define float_bits f64_bits
#else
typedef u32 OrderedBits;
#define float_bits f32_bits
#endif

// The number that a stored value stands for.
#if IS_BOOLEAN
#define number_in(stored) ((Promoted)((stored) != 0))
#else
#define number_in(stored) (stored)
#endif

#define ORDER_SIGN ((OrderedBits)1 << (PROMOTED_BITS - 1))
#define is_nan(value) (IS_FLOAT && (value) != (value))

// An unsigned number that sorts as the value does. The two zeros get the same.
FUNCTION OrderedBits ordered_bits(Promoted value) {
#if IS_FLOAT
  const OrderedBits bits = float_bits(value + (Promoted)0);
  return bits & ORDER_SIGN ? ~bits : bits ^ ORDER_SIGN;
#else
  return (OrderedBits)value ^ (IS_SIGNED ? ORDER_SIGN : 0);
#endif
}

// The operands of an axis.
enum { KEYS, VALUES, POSITION };
