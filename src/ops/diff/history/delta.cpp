#include "ops/diff/history/delta.hpp"

namespace voxpace::diff_detail {

static_assert(FOOTPRINT_AXES == max_rank);

i64 Delta::nbytes() const { return count == 0 ? 0 : values_start() + value_bytes() + totals.dirty_tiles; }

void Delta::include(const Footprint& footprint) {
  if (footprint.changes == 0) return;
  Box covered = region.box;
  for (int place = 0; place < region.order.size(); ++place) {
    const auto axis = static_cast<int>(region.order[region.order.size() - 1 - place]);
    const i64 start = region.box.start[axis];
    covered.start[axis] = start + footprint.low[place];
    if (footprint.high[place] != LAST_COORDINATE) covered.stop[axis] = start + footprint.high[place] + 1;
  }
  box = count == 0 ? covered : bounding_box(box, covered);
  count += footprint.changes;
}

}  // namespace voxpace::diff_detail
