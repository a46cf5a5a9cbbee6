#include "ops/diff/region.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "core/fail.hpp"
#include "core/shape.hpp"

namespace voxpace::diff_detail {
namespace {

bool is_broadcast(const View& array) {
  for (int axis = 0; axis < array.rank(); ++axis) {
    if (array.shape()[axis] > 1 && array.strides()[axis] == 0) return true;
  }
  return false;
}

Box clipped(Box box, const Dims& shape) {
  if (box.start.size() != shape.size() || box.stop.size() != shape.size() ||
      !std::equal(box.start.begin(), box.start.end(), box.stop.begin(), std::less_equal())) {
    fail("box from {} to {} does not suit shape {}: each axis needs a start, and a stop no less than that",
         to_string(box.start), to_string(box.stop), to_string(shape));
  }
  for (int axis = 0; axis < shape.size(); ++axis) {
    for (Dims* corner : {&box.start, &box.stop}) {
      (*corner)[axis] = std::clamp<i64>((*corner)[axis], 0, shape[axis]);
    }
  }
  return box;
}

}  // namespace

i64 Region::voxels() const {
  return std::inner_product(box.stop.begin(), box.stop.end(), box.start.begin(), i64{1}, std::multiplies(),
                            std::minus());
}

Dims Region::extents() const {
  Dims extents;
  for (const i64 axis : order)
    extents.push_back(box.stop[static_cast<int>(axis)] - box.start[static_cast<int>(axis)]);
  return extents;
}

View Region::of(const View& array) const {
  View part = array;
  for (int axis = 0; axis < shape.size(); ++axis) part = part.sliced(axis, box.start[axis], box.stop[axis]);
  return part.transposed(order);
}

i64 Region::first_index() const {
  const Dims strides = dense_strides(shape);
  return std::inner_product(box.start.begin(), box.start.end(), strides.begin(), i64{0});
}

Dims Region::index_strides() const {
  const Dims strides = dense_strides(shape);
  Dims ordered;
  for (const i64 axis : order) ordered.push_back(strides[static_cast<int>(axis)]);
  return ordered;
}

Box bounding_box(Box first, const Box& second) {
  for (int axis = 0; axis < first.start.size(); ++axis) {
    first.start[axis] = std::min(first.start[axis], second.start[axis]);
    first.stop[axis] = std::max(first.stop[axis], second.stop[axis]);
  }
  return first;
}

Dims c_order(int rank) { return checked_axes({}, rank); }

Dims inverse(const Dims& order) {
  Dims back = order;
  for (int place = 0; place < order.size(); ++place) back[static_cast<int>(order[place])] = place;
  return back;
}

Dims walk_order(const View& before, const View& after) {
  const View& guide = is_broadcast(after) ? before : after;
  Dims order = c_order(guide.rank());
  if (is_broadcast(guide)) return order;
  // An axis of one element has no meaningful stride, so it keeps its place.
  const auto is_long = [&](int place) { return guide.shape()[place] > 1; };
  const auto step = [&](int place) { return std::abs(guide.strides()[static_cast<int>(order[place])]); };
  for (int slow = 0; slow < order.size(); ++slow) {
    for (int fast = slow + 1; fast < order.size(); ++fast) {
      if (is_long(slow) && is_long(fast) && step(slow) < step(fast)) std::swap(order[slow], order[fast]);
    }
  }
  return order;
}

Region checked_region(const View& before, const View& after, const std::optional<Box>& box) {
  if (before.dtype() != after.dtype()) {
    fail<TypeError>("before holds {}, but after holds {}", name_of(before.dtype()), name_of(after.dtype()));
  }
  const Dims& shape = after.shape();
  if (before.shape() != shape) {
    fail("before has shape {}, but after has shape {}", to_string(before.shape()), to_string(shape));
  }
  return {shape, box ? clipped(*box, shape) : Box{Dims::filled(shape.size(), 0), shape},
          walk_order(before, after)};
}

}  // namespace voxpace::diff_detail
