#include "ops/diff/patch_data.hpp"

#include <algorithm>

namespace voxpace::diff_detail {
namespace {

i64 tile_bytes(const Totals& totals) { return (totals.dirty_tiles + 1) * i64{sizeof(DirtyTile)}; }
i64 word_bytes(const Totals& totals) { return totals.words * i64{sizeof(u32)}; }

}  // namespace

Totals& operator+=(Totals& totals, const Totals& more) {
  totals.dirty_tiles += more.dirty_tiles;
  totals.words += more.words;
  totals.changes += more.changes;
  totals.fewest_changes = std::min(totals.fewest_changes, more.fewest_changes);
  return totals;
}

View TileData::dirty_tiles() const { return part(0, tile_bytes(totals)); }

View TileData::words() const { return part(tile_bytes(totals), word_bytes(totals)); }

i64 TileData::values_start() const {
  return round_up(tile_bytes(totals) + word_bytes(totals), size_of(dtype));
}

i64 PatchData::nbytes() const { return totals.changes == 0 ? 0 : values_start() + 2 * value_bytes(); }

View PatchData::values(Side side) const {
  return part(values_start() + (side == Side::new_values ? value_bytes() : 0), value_bytes());
}

View PatchData::typed_values(Side side) const {
  return values(side).with_layout(dtype, {totals.changes}, {size_of(dtype)});
}

}  // namespace voxpace::diff_detail
