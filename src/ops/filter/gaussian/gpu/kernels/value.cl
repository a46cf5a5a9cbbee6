// What iir/states.h asks of a Value, for one line per work-item.

typedef Real Value;
#define BLOCKS (CHUNK / BLOCK)

FUNCTION Value splat(Real value) { return value; }
FUNCTION Value mul_add(Real factor, Value value, Value sum) { return factor * value + sum; }
FUNCTION Value mul_sub(Real factor, Value value, Value sum) { return sum - factor * value; }

#if REAL_BYTES == 4
FUNCTION Value lower(Value a, Value b) { return fmin(a, b); }
FUNCTION Value higher(Value a, Value b) { return fmax(a, b); }
#else
// No instruction does what fmin does to a NaN.
FUNCTION Value lower(Value a, Value b) { return a < b ? a : b; }
FUNCTION Value higher(Value a, Value b) { return a > b ? a : b; }
#endif
