// What formulas.h asks of a Value, for one sample per work-item.

typedef Real Value;

FUNCTION Value splat(Real value) { return value; }
FUNCTION Value magnitude(Value value) { return fabs(value); }
FUNCTION Value with_sign_of(Value value, Value sign) { return copysign(value, sign); }
FUNCTION Value lower(Value a, Value b) { return fmin(a, b); }
FUNCTION Value higher(Value a, Value b) { return fmax(a, b); }

#if REAL_BYTES == 4
#define LARGEST_DIVISOR 0x1p120f
#define ROOT_3 1.7320508f
FUNCTION Value reciprocal(Value value) { return fast_reciprocal(value); }
FUNCTION Value root(Value value) { return value * fast_rsqrt(value + 1 / LARGEST_DIVISOR); }
#else
#define LARGEST_DIVISOR 0x1p1016
#define ROOT_3 1.7320508075688772
FUNCTION Value reciprocal(Value value) { return 1 / value; }
FUNCTION Value root(Value value) { return sqrt(value); }
#endif
