#pragma once

// The costs of every displacement in a window, which both public operations compute.

#include "ops/measure/labels/ids/prepared_labels.hpp"
#include "runtime/job.hpp"

namespace voxpace::flow_detail {

class Segments;

/// Two frames as [y, x, channel].
struct FramePair {
  View a;
  View b;

  i64 height() const { return a.shape()[0]; }
  i64 width() const { return a.shape()[1]; }
  i64 channels() const { return a.shape()[2]; }
};

/// Throws unless these are two frames of one kind with something inside the margin.
FramePair checked_frames(const View& a, const View& b, i64 border);
void check_label_shape(const FramePair& frames, const Dims& shape);
void check_radius(i64 radius);

/// Each throws ValueError unless the costs, with what it takes to make them, fit in that memory.
void check_costs_fit_host(i64 segments, i64 radius);
void check_costs_fit_device(Job& job, DType frame_dtype, i64 segments, i64 radius);
[[noreturn]] void fail_as_overflow(DType frame_dtype);

/// A copy in the memory that holds `frame`, as a caller must not be able to change prepared labels through a
/// result.
inline Array ids_beside(Job& job, const PreparedLabels& labels, const View& frame) {
  Array ids = job.allocate_beside(frame, labels.ids().dtype(), labels.ids().shape(), {0});
  job.copy(labels.ids(), ids);
  return ids;
}

inline Dims shape_of_costs(i64 segments, i64 radius) { return {segments, 2 * radius + 1, 2 * radius + 1}; }

constexpr DType cost_dtype(DType frame_dtype) {
  return is_float(frame_dtype) ? DType::float64 : DType::int64;
}

/// Whether a cost can exceed int64.
constexpr bool may_overflow(DType frame_dtype) { return !is_float(frame_dtype) && size_of(frame_dtype) > 2; }

/// The host holds integer costs as u64, where one with its top bit set has overflowed.
template <class Cost>
bool all_fit(const Cost* begin, const Cost* end) {
  u64 bits = 0;
  if constexpr (std::is_integral_v<Cost>) {
    for (const Cost* cost = begin; cost != end; ++cost) bits |= *cost;
  }
  return bits >> 63 == 0;
}

/// Starts to compile costs_on_gpu's kernel.
void prepare_costs(Job& job, DType frame_dtype);

// Each fills a dense costs[segment, dy, dx] and returns whether every cost fits. The job holds all the
// arrays.

/// `rows` is a dense int32 image of each pixel's segment, or -1 for none.
bool costs_on_gpu(Job& job, const FramePair& frames, const View& rows, i64 border, const View& costs,
                  double share);
bool costs_on_cpu(Job& job, const FramePair& frames, const Segments& segments, const View& costs,
                  double share);

}  // namespace voxpace::flow_detail
