// What the searching kernels share. A sample is read as Bits, whatever its type.

// The place of an entry that has no sample. With a key of 0, it loses to any that has.
#define NOWHERE ((Index)((Unsigned) - 1 >> 1))
// Each image's floor is kept in words, the highest first, because not every device has wider atomics.
#define KEY_WORDS ((i32)sizeof(Key) / 4)

typedef struct {
  const GLOBAL Bits* values;
  const GLOBAL u8* mask;
  const PeakKeys* rule;
} Samples;

// Of numbers that are not negative.
FUNCTION Index quotient(Index dividend, i64 divisor) {
  return (Index)((Unsigned)dividend / (Unsigned)divisor);
}

// Takes the fastest coordinate off a flat index.
FUNCTION Index take_coordinate(Index* index, i64 extent) {
  const Index slower = quotient(*index, extent);
  const Index coordinate = *index - slower * (Index)extent;
  *index = slower;
  return coordinate;
}

// Returns whether the sample takes part.
FUNCTION bool read_key(Samples samples, Cursor at, Key* key) {
  *key = key_of(samples.rule, samples.values[at.value]);
  const bool is_in_mask = !HAS_MASK || samples.mask[at.mask] != 0;
  return is_in_mask && takes_part(samples.rule, *key);
}

FUNCTION bool hides(Samples samples, Cursor at, Key key, Index place) {
  Key own;
  return read_key(samples, at, &own) && beats(own, at.place, key, place);
}
