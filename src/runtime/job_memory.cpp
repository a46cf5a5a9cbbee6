// How a job's arrays get to its device and back.

#include <algorithm>

#include "core/shape.hpp"
#include "runtime/job_state.hpp"
#include "runtime/strided_copy.hpp"

namespace voxpace {
namespace {

Array borrowed(const View& view) { return {view, view.owner()}; }

// Halving a transfer further would cost more time than it saves memory.
constexpr i64 least_halved_bytes = 64 * KiB;

}  // namespace

Array Job::State::allocate_in(PacedSession* place, DType dtype, const Dims& shape) {
  if (place == nullptr && main != nullptr) return recycled_download(dtype, shape);
  if (place == nullptr) return host_pool != nullptr ? host_pool->allocate(dtype, shape) : Array(dtype, shape);
  Array array = place->allocate(dtype, shape);
  remember(array, place->device().shared_from_this());
  return array;
}

Array Job::allocate(DType dtype, const Dims& shape) {
  return state_->allocate_in(state_->main, dtype, shape);
}

Array Job::allocate_for_host(DType dtype, const Dims& shape) {
  if (!on_gpu()) return allocate(dtype, shape);
  Array array = state_->main->allocate_for_host(dtype, shape);
  state_->remember(array, state_->main->device().shared_from_this());
  return array;
}

Array Job::allocate(DType dtype, const Dims& shape, const Dims& order) {
  Array array = allocate(dtype, shape);
  if (!std::ranges::is_sorted(order)) array = array.sharing(in_order(array, order));
  return array;
}

Array Job::allocate_beside(const View& other, DType dtype, const Dims& shape, const Dims& order) {
  const Array dense = state_->allocate_in(state_->session_holding(other), dtype, shape);
  return dense.sharing(in_order(dense, order));
}

Array Job::allocate_zeros(DType dtype, const Dims& shape) {
  Array array = allocate(dtype, shape);
  fill_bytes(array, 0);
  return array;
}

Array Job::to_device(const View& view) {
  if (!is_aligned(view)) return to_device_dense(view, result_order(view));
  if (holds(view)) return borrowed(view);

  // A transposed, reversed or broadcast array without gaps moves as it lies, in one plain transfer.
  const ByteSpan span = byte_span(view);
  if (view.size() == 0 || span.size() > view.nbytes()) return to_device_dense(view, result_order(view));
  const Array bytes = to_device_dense(view.with_layout(DType::uint8, {span.size()}, {1}, span.begin));
  return bytes.sharing(bytes.with_layout(view.dtype(), view.shape(), view.strides(), -span.begin));
}

Array Job::to_device_dense(const View& view) {
  if (view.is_dense() && is_aligned(view) && holds(view)) return borrowed(view.reshaped(view.shape()));
  Array result = allocate(view.dtype(), view.shape());
  copy(view, result);
  return result;
}

Array Job::to_device_dense(const View& view, const Dims& order) {
  if (holds(view) && is_aligned(view) && is_dense_in(view, order)) return borrowed(view);
  Array result = allocate(view.dtype(), view.shape(), order);
  copy(view, result);
  return result;
}

Array Job::to_host(const View& view) {
  if (view.memory() == Memory::host && view.is_dense() && is_aligned(view)) {
    return borrowed(view.reshaped(view.shape()));
  }
  Array result = state_->allocate_in(nullptr, view.dtype(), view.shape());
  copy(view, result);
  return result;
}

Array Job::copy_back(const Array& result, const View& input) {
  if (state_->session_holding(input) == state_->session_holding(result)) return result;
  Array delivered = allocate_beside(input, result.dtype(), result.shape(), result_order(result));
  copy(result, delivered);
  return delivered;
}

void Job::State::copy_within(PacedSession* place, const View& source, const View& target, double share) {
  if (place != nullptr) {
    copy_on_device(*place, source, target, share);
  } else {
    copy_on_host(job, source, target, share);
  }
}

Array Job::State::dense_in(PacedSession* place, const View& view) {
  if (view.is_dense()) return borrowed(view);
  Array dense = allocate_in(place, view.dtype(), view.shape());
  copy_within(place, view, dense, 0);
  return dense;
}

void Job::copy(const View& source, const View& target, double share) {
  if (source.size() == 0 || is_same_array(source, target)) return;
  PacedSession* from = state_->session_holding(source);
  PacedSession* to = state_->session_holding(target);

  if (from == to && !may_overlap(source, target)) {
    state_->copy_within(from, source, target, share);
  } else if (from == to || (from != nullptr && to != nullptr)) {
    const Array between = state_->allocate_in(from == to ? from : nullptr, source.dtype(), source.shape());
    copy(source, between, share / 2);
    copy(between, target, share / 2);
  } else {
    // The device's side sets the order, so that it needs no second copy unless it has gaps.
    const Dims order = result_order(from != nullptr ? source : target);
    if (std::ranges::is_sorted(order)) {
      state_->transfer(from, to, source, target, share);
    } else {
      state_->transfer(from, to, source.transposed(order), target.transposed(order), share);
    }
  }
}

void Job::State::transfer(PacedSession* from, PacedSession* to, const View& source, const View& target,
                          double share) {
  // Only dense arrays cross the bus. Where the device has no room for a dense copy, halves go one by one.
  const View& on_device = from != nullptr ? source : target;
  const PacedSession& session = from != nullptr ? *from : *to;
  if (!on_device.is_dense() && source.nbytes() > std::max(session.available_bytes(), least_halved_bytes)) {
    int axis = 0;
    while (source.shape()[axis] == 1) ++axis;
    const i64 length = source.shape()[axis];
    for (const auto& [start, stop] : {std::pair<i64, i64>(0, length / 2), {length / 2, length}})
      transfer(from, to, source.sliced(axis, start, stop), target.sliced(axis, start, stop), share / 2);
    return;
  }
  const Array sent =
      from == nullptr && PacedSession::can_upload(source) ? borrowed(source) : dense_in(from, source);
  const Array received =
      target.is_dense() ? borrowed(target) : allocate_in(to, target.dtype(), target.shape());
  if (to != nullptr) {
    to->upload(sent, received, share);
  } else {
    from->download(sent, received, share);
  }
  if (!target.is_dense()) copy_within(to, received, target, 0);
}

void Job::fill_bytes(const View& target, u8 byte, double share) {
  if (target.size() == 0) return;
  if (on_gpu()) {
    fill_on_device(*state_->main, target, byte, share);
  } else {
    fill_on_host(*this, target, byte, share);
  }
}

}  // namespace voxpace
