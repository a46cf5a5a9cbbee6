#include "primitives/neighbourhood.hpp"

#include <algorithm>
#include <cmath>

#include "core/axes.hpp"
#include "core/fail.hpp"
#include "core/option_checks.hpp"
#include "core/per_axis.hpp"
#include "core/shape.hpp"

namespace voxpace {
namespace {

/// A sample is in a ball if its distance in radii, squared, is at most this. The excess keeps a sample that
/// is on the surface but for rounding, such as the third with a radius of 0.3 and a spacing of 0.1.
constexpr double ball_surface = 1 + 1e-12;
constexpr i64 most_footprint_elements = i64{1} << 24;

double checked_cval(double cval, DType dtype) {
  if (dtype == DType::float64 || (dtype == DType::float32 && !std::isfinite(cval))) return cval;
  if (dtype == DType::boolean && !std::isnan(cval)) return std::trunc(cval) != 0 ? 1 : 0;
  return visit_dtype(dtype, [&]<class T>(T) {
    using Limits = std::numeric_limits<T>;
    const double value = Limits::is_integer ? std::trunc(cval) : cval;
    if (!(value >= static_cast<double>(Limits::lowest()) && value <= static_cast<double>(Limits::max())))
      fail("cval {} does not fit in the array's type, {}", cval, name_of(dtype));
    return static_cast<double>(cval_as<T>(value));
  });
}

/// The part of ball_surface that a step from the centre uses up.
double squared_in_radii(i64 step, double radius) {
  return step == 0 ? 0 : std::pow(static_cast<double>(step) / radius, 2);
}

/// The longest step from the centre that uses up no more than `room`.
i64 longest_step(double radius, double room) {
  return static_cast<i64>(std::min(radius * std::sqrt(std::max(room, 0.0)), double{most_elements}));
}

bool ball_fills_bounds(const Stencil& ball) {
  double corner = 0;
  for (int axis = 0; axis < ball.rank(); ++axis) {
    const i64 step = std::max(ball.before[axis] + ball.centre[axis], ball.after[axis] - ball.centre[axis]);
    corner += squared_in_radii(step, ball.radius[axis]);
  }
  return corner <= ball_surface;
}

/// The footprint as bytes of 0 and 1, with an extent of 1 along the array's other axes.
View mask_of(const View& footprint, const Dims& axes, int rank) {
  if (footprint.memory() != Memory::host) fail("footprint must be in host memory");
  if (footprint.rank() != axes.size()) {
    fail("footprint has shape {}, but needs one axis for each of the {} axes {}",
         to_string(footprint.shape()), axes.size(), to_string(axes));
  }
  if (footprint.size() > most_footprint_elements) {
    fail("footprint has shape {}, and may have at most {} elements: give a size or a radius",
         to_string(footprint.shape()), most_footprint_elements);
  }
  const Array mask(DType::boolean, footprint.shape());
  const Axes walk = Axes(footprint.shape(), {footprint.strides()}).collapsed();
  visit_dtype(footprint.dtype(), [&]<class T>(T value) {
    for (i64 i = 0; i < mask.size(); ++i) {
      std::copy_n(footprint.bytes() + walk.offsets(i)[0], sizeof(T), reinterpret_cast<std::byte*>(&value));
      mask.data<u8>()[i] = value != 0 ? 1 : 0;
    }
  });
  Dims shape = Dims::filled(rank, 1);
  Dims strides = Dims::filled(rank, 0);
  for (int i = 0; i < axes.size(); ++i) {
    shape[static_cast<int>(axes[i])] = mask.shape()[i];
    strides[static_cast<int>(axes[i])] = mask.strides()[i];
  }
  return mask.with_layout(DType::boolean, shape, strides);
}

/// Sets the stencil's kind and what goes with it, and returns its extent along each of `axes`.
std::vector<i64> resolve_kind(Stencil& stencil, const Neighbourhood& options, const Dims& axes,
                              const Dims& shape) {
  const std::vector<double> spacing = spacing_per_axis(options.spacing, axes, shape);
  if (options.footprint) {
    stencil.mask = mask_of(*options.footprint, axes, stencil.rank());
    const i64 count = std::count(stencil.mask.data<u8>(), stencil.mask.data<u8>() + stencil.mask.size(), 1);
    if (count == 0) fail("footprint of shape {} holds no sample", to_string(options.footprint->shape()));
    if (count < stencil.mask.size()) stencil.kind = Stencil::Kind::footprint;
    return {options.footprint->shape().begin(), options.footprint->shape().end()};
  }
  for (const i64 size : options.size) {
    if (size < 1) fail("size must be at least 1, not {}", size);
  }
  if (!options.size.empty()) return one_per_axis("size", options.size, axes);

  for (const double radius : options.radius) check_finite_not_negative("radius", radius);
  const std::vector<double> radius = one_per_axis("radius", options.radius, axes);
  stencil.kind = Stencil::Kind::ball;
  std::vector<i64> extents;
  for (int i = 0; i < axes.size(); ++i) {
    stencil.radius[axes[i]] = std::min(radius[i] / spacing[i], std::numeric_limits<double>::max());
    extents.push_back(2 * longest_step(stencil.radius[axes[i]], ball_surface) + 1);
  }
  return extents;
}

/// Lists a stencil's chords, going through the offsets of one axis after another.
class ChordLister {
 public:
  explicit ChordLister(const Stencil& stencil) : stencil_(stencil), offset_(stencil.before) {
    visit(0, ball_surface, 0);
  }

  std::vector<Chord> chords;

 private:
  /// `room` is what a ball has left for this axis and those after it. `place` is an offset into the mask.
  void visit(int axis, double room, i64 place) {
    const bool is_ball = stencil_.kind == Stencil::Kind::ball;
    const bool is_footprint = stencil_.kind == Stencil::Kind::footprint;
    i64 first = -stencil_.before[axis];
    i64 last = stencil_.after[axis];
    if (is_ball) {
      first = std::max(first, stencil_.centre[axis] - longest_step(stencil_.radius[axis], room));
      last = std::min(last, stencil_.centre[axis] + longest_step(stencil_.radius[axis], room));
    }
    const i64 stride = is_footprint ? stencil_.mask.strides()[axis] : 0;
    if (axis + 1 < stencil_.rank()) {
      for (i64 at = first; at <= last; ++at) {
        offset_[axis] = at;
        const double used = is_ball ? squared_in_radii(at - stencil_.centre[axis], stencil_.radius[axis]) : 0;
        visit(axis + 1, room - used, place + (at - first) * stride);
      }
    } else if (is_footprint) {
      const u8* row = stencil_.mask.data<const u8>() + place;
      for (i64 at = first, start = first; at <= last + 1; ++at) {
        if (at <= last && row[(at - first) * stride] != 0) continue;
        if (at > start) add(start, at - start);
        start = at + 1;
      }
    } else {
      add(first, last - first + 1);
    }
  }

  void add(i64 start, i64 length) {
    if (std::ssize(chords) == Stencil::most_chords) {
      fail("size, radius or footprint is too large: its {} samples make over {} runs along a row",
           to_string(stencil_.extents()), Stencil::most_chords);
    }
    offset_[stencil_.rank() - 1] = start;
    chords.push_back({offset_, length});
  }

  const Stencil& stencil_;
  Dims offset_;
};

}  // namespace

Dims Stencil::extents() const {
  Dims extents;
  for (int axis = 0; axis < rank(); ++axis) extents.push_back(before[axis] + 1 + after[axis]);
  return extents;
}

std::vector<exec::Reach> Stencil::reach() const {
  std::vector<exec::Reach> reach(rank());
  for (int axis = 0; axis < rank(); ++axis)
    reach[axis] = {std::max(before[axis], after[axis]), mode[axis] == BorderMode::wrap};
  return reach;
}

Stencil Stencil::transposed(const Dims& order) const {
  Stencil result = *this;
  for (int axis = 0; axis < rank(); ++axis) {
    const auto source = static_cast<int>(order[axis]);
    result.before[axis] = before[source];
    result.after[axis] = after[source];
    result.mode[axis] = mode[source];
    result.radius[axis] = radius[source];
    result.centre[axis] = centre[source];
  }
  if (kind == Kind::footprint) result.mask = mask.transposed(order);
  return result;
}

Stencil Stencil::reflected() const {
  Stencil result = *this;
  std::swap(result.before, result.after);
  for (int axis = 0; axis < rank(); ++axis) {
    result.centre[axis] = -centre[axis];
    if (kind == Kind::footprint) result.mask = result.mask.flipped(axis);
  }
  return result;
}

void Stencil::crop_ball(const Dims& new_before, const Dims& new_after) {
  before = new_before;
  after = new_after;
  if (ball_fills_bounds(*this)) kind = Kind::box;
}

std::vector<Chord> Stencil::chords() const {
  return rank() == 0 ? std::vector<Chord>{{{}, 1}} : ChordLister(*this).chords;
}

Stencil resolve(const Neighbourhood& neighbourhood, DType dtype, const Dims& shape) {
  element_count(shape);
  const int rank = shape.size();
  const Dims axes = checked_axes(neighbourhood.axes, rank);
  const int given = static_cast<int>(!neighbourhood.size.empty()) +
                    static_cast<int>(!neighbourhood.radius.empty()) +
                    static_cast<int>(neighbourhood.footprint.has_value());
  if (given != 1) fail("give one of size, radius and footprint, not {} of them", given);

  const Dims zeros = Dims::filled(rank, 0);
  Stencil stencil{.before = zeros,
                  .after = zeros,
                  .mode = std::vector(rank, BorderMode::nearest),
                  .radius = std::vector<double>(rank),
                  .centre = zeros};
  const std::vector<i64> extents = resolve_kind(stencil, neighbourhood, axes, shape);
  const std::vector<i64> origin = one_per_axis("origin", neighbourhood.origin, axes);
  const std::vector<BorderMode> mode = one_per_axis("mode", neighbourhood.mode, axes);
  for (int i = 0; i < axes.size(); ++i) {
    const auto axis = static_cast<int>(axes[i]);
    const i64 before = extents[i] / 2;
    const i64 after = (extents[i] - 1) / 2;
    if (origin[i] < -before || origin[i] > after) {
      fail("origin must be from {} to {} for the {} samples along axis {}, not {}", -before, after,
           extents[i], axis, origin[i]);
    }
    if (extents[i] == 1) continue;
    stencil.before[axis] = before + origin[i];
    stencil.after[axis] = after - origin[i];
    stencil.centre[axis] = -origin[i];
    stencil.mode[axis] = mode[i];
    if (mode[i] == BorderMode::constant) stencil.cval = checked_cval(neighbourhood.cval, dtype);
  }
  if (stencil.kind == Stencil::Kind::ball) stencil.crop_ball(stencil.before, stencil.after);
  return stencil;
}

}  // namespace voxpace
