#include "exec/slabs.hpp"

#include <algorithm>
#include <atomic>
#include <deque>
#include <future>
#include <utility>

#include "core/fail.hpp"
#include "core/shape.hpp"

namespace voxpace {
namespace {

// Larger slabs gain nothing, and leave less of the device to others.
constexpr i64 largest_slab_bytes = 1 * GiB;
constexpr auto poll_interval = std::chrono::microseconds(250);

/// The work still to do, as boxes in order, which are halved until they are small enough.
class Cutter {
 public:
  Cutter(const SlabPlan& plan, FunctionRef<std::vector<View>(const Slab&)> inputs, i64 slab_bytes)
      : plan_(plan), inputs_(inputs), slab_bytes_(slab_bytes) {
    if (element_count(plan.shape) > 0) boxes_.push_back({Dims::filled(plan.shape.size(), 0), plan.shape});
  }

  /// The slab that is `position` places from the front, if there is one.
  std::optional<Slab> peek(std::size_t position) {
    if (position >= boxes_.size()) return std::nullopt;
    while (bytes_of(slab_of(boxes_[position])) > slab_bytes_ && halve(position)) {
    }
    return slab_of(boxes_[position]);
  }

  void pop() { boxes_.pop_front(); }

  /// Makes the front slab, and all later ones, smaller. False if it cannot be cut.
  bool shrink() {
    slab_bytes_ = std::min(slab_bytes_, bytes_of(slab_of(boxes_.front())) * 3 / 4);
    return halve(0);
  }

  i64 bytes_of(const Slab& slab) const {
    i64 bytes = 0;
    for (const View& view : inputs_(slab)) bytes += view.nbytes();
    return bytes;
  }

 private:
  i64 halo(int axis) const { return plan_.halo.empty() ? 0 : std::min(plan_.halo[axis], plan_.shape[axis]); }

  Slab slab_of(const Section& core) const {
    Section padded = core;
    for (int axis = 0; axis < core.shape.size(); ++axis) {
      padded.origin[axis] = std::max<i64>(core.origin[axis] - halo(axis), 0);
      padded.shape[axis] = std::min(core.origin[axis] + core.shape[axis] + halo(axis), plan_.shape[axis]) -
                           padded.origin[axis];
    }
    return {core, padded};
  }

  /// The first axis whose halves would still be longer than their halo, or else the one that comes nearest.
  std::optional<int> axis_to_cut(const Section& box) const {
    std::optional<int> best;
    double best_ratio = 0;
    for (const i64 each : plan_.cut_order) {
      const auto axis = static_cast<int>(each);
      if (box.shape[axis] == 1 || 2 * halo(axis) >= plan_.shape[axis]) continue;
      if (box.shape[axis] >= 4 * halo(axis)) return axis;
      const double ratio = static_cast<double>(box.shape[axis]) / static_cast<double>(halo(axis));
      if (ratio <= best_ratio) continue;
      best = axis;
      best_ratio = ratio;
    }
    // Cores far shorter than their halo would multiply the work and save next to no memory.
    return best_ratio >= 1 ? best : std::nullopt;
  }

  bool halve(std::size_t position) {
    const auto axis = axis_to_cut(boxes_[position]);
    if (!axis) return false;
    Section first = boxes_[position];
    first.shape[*axis] /= 2;
    boxes_[position].origin[*axis] += first.shape[*axis];
    boxes_[position].shape[*axis] -= first.shape[*axis];
    boxes_.insert(boxes_.begin() + static_cast<std::ptrdiff_t>(position), first);
    return true;
  }

  const SlabPlan& plan_;
  FunctionRef<std::vector<View>(const Slab&)> inputs_;
  i64 slab_bytes_;
  std::deque<Section> boxes_;
};

/// Uploads one slab at a time, on a thread and a queue of its own.
class Uploader {
 public:
  explicit Uploader(Job& job) : progress_(job.progress()), context_(job.part(options_from(job.options()))) {}
  Uploader(const Uploader&) = delete;
  Uploader& operator=(const Uploader&) = delete;
  ~Uploader() { discard(); }

  bool is_busy() const { return arriving_.valid(); }

  /// Allocates at once, so that running out of memory does not depend on timing.
  void start(const std::vector<View>& views) {
    std::vector<Array> arrays;
    arrays.reserve(views.size());
    for (const View& view : views) arrays.push_back(context_.empty(view.dtype(), view.shape()));
    is_wanted_ = true;
    arriving_ = std::async(std::launch::async, [this, views, arrays = std::move(arrays)]() mutable {
      Job job(context_, {});  // one for all, so that the bus does not idle between them
      for (std::size_t i = 0; i < views.size(); ++i) job.copy(views[i], arrays[i]);
      job.finish();
      return std::move(arrays);
    });
  }

  std::vector<Array> collect() {
    while (arriving_.wait_for(poll_interval) != std::future_status::ready) progress_.report();
    return arriving_.get();
  }

  void discard() {
    is_wanted_ = false;
    arriving_ = {};  // waits for the thread
  }

 private:
  ContextOptions options_from(ContextOptions options) {
    options.stream = nullptr;
    options.progress = [this](double) { return is_wanted_.load(); };
    return options;
  }

  Progress& progress_;
  std::atomic<bool> is_wanted_ = false;
  Context context_;
  std::future<std::vector<Array>> arriving_;
};

}  // namespace

View Section::of(const View& view) const {
  View part = view;
  const int leading = view.rank() - shape.size();
  for (int axis = 0; axis < shape.size(); ++axis) {
    part = part.sliced(leading + axis, origin[axis], origin[axis] + shape[axis]);
  }
  return part;
}

Section Slab::core_in_padded() const {
  Section within = core;
  for (int axis = 0; axis < core.shape.size(); ++axis) within.origin[axis] -= padded.origin[axis];
  return within;
}

void stream_slabs(const Context& context, const SlabPlan& plan,
                  FunctionRef<std::vector<View>(const Slab&)> inputs,
                  FunctionRef<void(const Context&, const Slab&, std::span<const Array>)> step,
                  const View& on_device) {
  Job job(context, {on_device});
  if (!job.on_gpu()) fail<OutOfMemory>("the device that holds this call's arrays has no room to copy them");
  const i64 limit = job.session().memory_limit();
  // The limit has to hold this slab, the next, and the step's own memory.
  const auto fitting = static_cast<i64>(static_cast<double>(limit) / (2 + plan.working_space));
  Cutter cutter(plan, inputs, std::min(fitting, largest_slab_bytes));
  Uploader uploader(job);
  double done = 0;
  bool may_overlap = true;

  while (const auto slab = cutter.peek(0)) {
    const double share =
        static_cast<double>(element_count(slab->core.shape)) / static_cast<double>(element_count(plan.shape));
    const auto next = may_overlap ? cutter.peek(1) : std::nullopt;
    const i64 held = cutter.bytes_of(*slab) + (next ? cutter.bytes_of(*next) : 0);
    try {
      if (held >= limit) throw OutOfMemory("the inputs alone pass the limit");
      if (!uploader.is_busy()) uploader.start(inputs(*slab));
      const std::vector<Array> arrays = uploader.collect();
      if (next) uploader.start(inputs(*next));

      ContextOptions options = job.options();
      options.memory_limit = limit - held;
      options.progress = job.progress().part(done, share);
      step(job.part(std::move(options), held), *slab, arrays);
    } catch (const OutOfMemory&) {
      uploader.discard();
      if (!cutter.shrink() && !std::exchange(may_overlap, false)) {
        fail<OutOfMemory>(
            "{} has no room for even the smallest part of this call, with {} bytes of input; memory_limit is "
            "{}",
            job.device().id, held, limit);
      }
      continue;
    }
    done += share;
    cutter.pop();
  }
  job.finish();
}

}  // namespace voxpace
