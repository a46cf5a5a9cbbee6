#include "ops/diff/patch_data.hpp"

#include <algorithm>

namespace voxpace::diff_detail {
namespace {

i64 tile_bytes(const PatchData& patch) { return (patch.totals.dirty_tiles + 1) * i64{sizeof(DirtyTile)}; }
i64 word_bytes(const PatchData& patch) { return patch.totals.words * i64{sizeof(u32)}; }
i64 value_bytes(const PatchData& patch) { return patch.totals.changes * size_of(patch.dtype); }

View part(const PatchData& patch, i64 start, i64 bytes) {
  return patch.storage.sliced(0, start, start + bytes);
}

i64 values_start(const PatchData& patch) {
  return round_up(tile_bytes(patch) + word_bytes(patch), size_of(patch.dtype));
}

}  // namespace

Totals& operator+=(Totals& totals, const Totals& more) {
  totals.dirty_tiles += more.dirty_tiles;
  totals.words += more.words;
  totals.changes += more.changes;
  totals.fewest_changes = std::min(totals.fewest_changes, more.fewest_changes);
  return totals;
}

i64 PatchData::nbytes() const {
  return totals.changes == 0 ? 0 : values_start(*this) + 2 * value_bytes(*this);
}

View PatchData::dirty_tiles() const { return part(*this, 0, tile_bytes(*this)); }

View PatchData::words() const { return part(*this, tile_bytes(*this), word_bytes(*this)); }

View PatchData::values(Side side) const {
  const i64 bytes = value_bytes(*this);
  return part(*this, values_start(*this) + (side == Side::new_values ? bytes : 0), bytes);
}

View PatchData::typed_values(Side side) const {
  return values(side).with_layout(dtype, {totals.changes}, {size_of(dtype)});
}

}  // namespace voxpace::diff_detail
