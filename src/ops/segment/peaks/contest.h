// Shared by host code and kernels: which of two samples wins. Key is an unsigned type as wide as a sample or
// wider, and Index is a signed one that holds any place or offset.

/// Where a sample is.
typedef struct {
  Index value, mask, place;
} Cursor;

FUNCTION Cursor moved(Cursor at, const SearchAxis* axis, Index steps) {
  at.value += steps * (Index)axis->value_stride;
  at.mask += steps * (Index)axis->mask_stride;
  at.place += steps * (Index)axis->place_stride;
  return at;
}

FUNCTION Key key_of(const PeakKeys* rule, Key bits) { return key_of_value(bits, &rule->order); }

FUNCTION bool takes_part(const PeakKeys* rule, Key key) {
  return key - (Key)rule->lowest <= (Key)(rule->highest - rule->lowest);
}

FUNCTION bool beats(Key key, Index place, Key other_key, Index other_place) {
  return key > other_key || (key == other_key && place < other_place);
}
