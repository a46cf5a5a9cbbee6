// What recursion.h asks of a Value, for one line per work-item.

typedef Real Value;
#define BLOCKS (CHUNK / BLOCK)

FUNCTION Value splat(Real value) { return value; }
FUNCTION Value mul_add(Real factor, Value value, Value sum) { return factor * value + sum; }
FUNCTION Value mul_sub(Real factor, Value value, Value sum) { return sum - factor * value; }
FUNCTION Value lower(Value a, Value b) { return fmin(a, b); }
FUNCTION Value at_least(Real least, Value value, Value lowest) {
  return fmax(value, lowest < 0 ? (Real)-INFINITY : least);
}
