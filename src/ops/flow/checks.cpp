#include <algorithm>

#include "core/fail.hpp"
#include "core/option_checks.hpp"
#include "core/system/system.hpp"
#include "ops/flow/costs.hpp"

namespace voxpace::flow_detail {
namespace {

// These keep coordinates, and the count of a tile's turns in the kernel, within 32 bits.
constexpr i64 longest_side = i64{1} << 30;
constexpr i64 most_channels = 1024;
constexpr i64 largest_radius = 8191;

View with_channels(const View& frame) {
  if (frame.rank() == 3) return frame;
  Dims shape = frame.shape();
  Dims strides = frame.strides();
  shape.push_back(1);
  strides.push_back(size_of(frame.dtype()));
  return frame.with_layout(frame.dtype(), shape, strides);
}

void check_room(i64 segments, i64 radius, i64 bytes_per_cost, i64 room, std::string_view place) {
  const auto window = static_cast<double>(2 * radius + 1);
  const double needed = window * window * static_cast<double>(segments * bytes_per_cost);
  if (needed <= static_cast<double>(room)) return;
  fail("radius {} needs {:.0f} bytes of memory for the costs of {} segments, but {} has room for {}", radius,
       needed, segments, place, room);
}

}  // namespace

FramePair checked_frames(const View& a, const View& b, i64 border) {
  const std::string shape = to_string(a.shape());
  if (a.rank() != 2 && a.rank() != 3) fail("a has shape {}, but a frame is [y, x] or [y, x, channel]", shape);
  if (b.shape() != a.shape()) fail("a has shape {} but b has shape {}", shape, to_string(b.shape()));
  if (b.dtype() != a.dtype()) {
    fail<TypeError>("a is {} but b is {}: convert both to one type and scale", name_of(a.dtype()),
                    name_of(b.dtype()));
  }
  if (a.size() == 0) fail("a and b have shape {}, but a frame needs at least one pixel", shape);

  const FramePair frames{with_channels(a), with_channels(b)};
  if (std::max(frames.height(), frames.width()) > longest_side || frames.channels() > most_channels) {
    fail("a and b have shape {}, but a frame can have at most {} pixels a side and {} channels", shape,
         longest_side, most_channels);
  }
  check_not_negative("border", border);
  if (border > (std::min(frames.height(), frames.width()) - 1) / 2)
    fail("border {} leaves nothing of frames of shape {}", border, shape);
  return frames;
}

void check_label_shape(const FramePair& frames, const Dims& shape) {
  const Dims grid{frames.height(), frames.width()};
  if (shape != grid)
    fail("labels has shape {}, but the frames' [y, x] shape is {}", to_string(shape), to_string(grid));
}

void check_radius(i64 radius) {
  check_not_negative("radius", radius);
  if (radius > largest_radius)
    fail("radius {} needs too much memory for each segment's costs: the limit is {}", radius, largest_radius);
}

void check_costs_fit_host(i64 segments, i64 radius) {
  // A host that gave all its memory would end the process instead of failing the allocation.
  check_room(segments, radius, 8, host_memory_bytes() / 4 * 3, "the host");
}

void check_costs_fit_device(Job& job, DType frame_dtype, i64 segments, i64 radius) {
  // See totals.cl.
  const i64 bytes_per_cost = 8 + (size_of(frame_dtype) > 2 ? 8 : 0) + (is_float(frame_dtype) ? 4 : 0);
  check_room(segments, radius, bytes_per_cost, job.session().memory_limit(), job.device().id);
}

void fail_as_overflow(DType frame_dtype) {
  fail("a cost of these {} frames overflows int64: convert them to float64", name_of(frame_dtype));
}

}  // namespace voxpace::flow_detail
