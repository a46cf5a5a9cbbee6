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
  Cutter(const Job& job, const SlabPlan& plan, FunctionRef<std::vector<View>(const Slab&)> inputs,
         i64 slab_bytes)
      : job_(job), plan_(plan), inputs_(inputs), slab_bytes_(slab_bytes) {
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
    for (const View& view : inputs_(slab)) bytes += job_.holds(view) ? 0 : view.nbytes();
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

  const Job& job_;
  const SlabPlan& plan_;
  FunctionRef<std::vector<View>(const Slab&)> inputs_;
  i64 slab_bytes_;
  std::deque<Section> boxes_;
};

/// Uploads slabs in order, each on a thread and a queue of its own. One starts while the last bytes of the
/// one before are on their way, so that the bus does not idle between them.
class Uploader {
 public:
  explicit Uploader(Job& job) : job_(job) {}
  Uploader(const Uploader&) = delete;
  Uploader& operator=(const Uploader&) = delete;
  ~Uploader() { discard(); }

  bool is_busy() const { return !arriving_.empty(); }

  /// Allocates at once, so that running out of memory does not depend on timing.
  void start(const std::vector<View>& views) {
    std::vector<View> arrays;
    arrays.reserve(views.size());
    for (const View& view : views)
      arrays.push_back(job_.holds(view) ? view
                                        : job_.allocate(view.dtype(), view.shape(), result_order(view)));
    job_.wait();  // the job's own queue may still be using that memory
    is_wanted_ = true;
    std::promise<void> sent;
    std::future<void> turn = std::exchange(all_sent_, sent.get_future());
    const Context context = job_.for_other_thread([this](double) { return is_wanted_.load(); });
    arriving_.push_back(std::async(std::launch::async, upload, context, views, std::move(arrays),
                                   std::move(turn), std::move(sent)));
  }

  /// The oldest slab.
  std::vector<View> collect() {
    while (arriving_.front().wait_for(poll_interval) != std::future_status::ready) job_.progress().report();
    std::future<std::vector<View>> arrived = std::move(arriving_.front());
    arriving_.pop_front();
    return arrived.get();
  }

  void discard() {
    is_wanted_ = false;
    arriving_.clear();  // waits for the threads
  }

 private:
  /// A failure ends the turn too, as it breaks the promise.
  static std::vector<View> upload(const Context& context, const std::vector<View>& views,
                                  std::vector<View> arrays, std::future<void> turn, std::promise<void> sent) {
    if (turn.valid()) turn.wait();
    Job job(context, {});
    for (std::size_t i = 0; i < views.size(); ++i) job.copy(views[i], arrays[i]);
    sent.set_value();
    job.finish();
    return arrays;
  }

  Job& job_;
  std::atomic<bool> is_wanted_ = false;
  std::future<void> all_sent_;
  std::deque<std::future<std::vector<View>>> arriving_;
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

Dims Section::origin_from(const Dims& chunk_origin) const {
  Dims sum = origin;
  for (int axis = 0; axis < sum.size(); ++axis) sum[axis] += chunk_origin[axis];
  return sum;
}

Section Section::first_axes(int count) const {
  return {Dims(origin.begin(), origin.begin() + count), Dims(shape.begin(), shape.begin() + count)};
}

Section Section::last_axes(int count) const {
  return {Dims(origin.end() - count, origin.end()), Dims(shape.end() - count, shape.end())};
}

Section Slab::core_in_padded() const {
  Section within = core;
  for (int axis = 0; axis < core.shape.size(); ++axis) within.origin[axis] -= padded.origin[axis];
  return within;
}

void for_each_slab(Job& job, const SlabPlan& plan, FunctionRef<std::vector<View>(const Slab&)> inputs,
                   FunctionRef<void(const Slab&, std::span<const View>)> step, double share) {
  if (!job.on_gpu()) fail<OutOfMemory>("the device that holds this call's arrays has no room to copy them");
  const Progress::Stage all_slabs(job.progress(), share);
  const i64 limit = job.session().available_bytes();
  // The limit has to hold this slab, the next, and the step's own memory.
  const auto fitting = static_cast<i64>(static_cast<double>(limit) / (2 + plan.working_space));
  Cutter cutter(job, plan, inputs, std::min(fitting, largest_slab_bytes));
  Uploader uploader(job);
  double done = 0;
  bool uploads_ahead = true;

  while (const auto slab = cutter.peek(0)) {
    const double done_after = done + static_cast<double>(element_count(slab->core.shape)) /
                                         static_cast<double>(element_count(plan.shape));
    const auto next = uploads_ahead ? cutter.peek(1) : std::nullopt;
    const i64 held = cutter.bytes_of(*slab) + (next ? cutter.bytes_of(*next) : 0);
    try {
      if (held >= limit) throw OutOfMemory("the inputs alone pass the limit");
      if (!uploader.is_busy()) uploader.start(inputs(*slab));
      if (next) uploader.start(inputs(*next));
      const std::vector<View> arrays = uploader.collect();
      const Progress::Stage this_slab(job.progress(), done_after - job.progress().done());
      step(*slab, arrays);
    } catch (const OutOfMemory&) {
      uploader.discard();
      if (!cutter.shrink() && !std::exchange(uploads_ahead, false)) {
        fail<OutOfMemory>(
            "{} has no room for even the smallest part of this call, with {} bytes of input; memory_limit is "
            "{}",
            job.device().id, held, job.session().memory_limit());
      }
      continue;
    }
    done = done_after;
    cutter.pop();
  }
}

bool fits_device(FunctionRef<void()> call) {
  try {
    call();
  } catch (const OutOfMemory&) {
    return false;
  }
  return true;
}

void whole_or_in_slabs(Job& job, std::span<const View> inputs, FunctionRef<void()> whole,
                       FunctionRef<void()> in_slabs) {
  i64 host_bytes = 0;
  for (const View& input : inputs) {
    if (input.memory() == Memory::host) host_bytes += std::min(input.nbytes(), byte_span(input).size());
  }
  if (!job.on_gpu() || host_bytes == 0) {
    whole();
    return;
  }
  if (host_bytes < job.session().available_bytes() && fits_device(whole)) return;
  const Progress::Stage rest(job.progress(), 1 - job.progress().done());
  in_slabs();
}

}  // namespace voxpace
