#include "runtime/job.hpp"

#include "backend/registry.hpp"
#include "core/fail.hpp"
#include "runtime/context_state.hpp"

namespace voxpace {
namespace {

void add_costs(const RunRecord& run, RunRecord& total) {
  total.launches += run.launches;
  total.longest_launch = std::max(total.longest_launch, run.longest_launch);
  total.peak_device_bytes = std::max(total.peak_device_bytes, run.peak_device_bytes);
}

/// A caller's stream cannot order work on such an array, so reading it could give stale values.
[[noreturn]] void fail_for_other_device(const gpu::Device& holder, const gpu::Device& device) {
  const std::string& id = holder.info().id;
  fail("an array is {} {}, but stream belongs to {}: copy it there first, or use a context with no stream",
       id == device.info().id ? "in another OpenCL context of" : "on", id, device.info().id);
}

}  // namespace

Job::Job(const Context& context, std::initializer_list<std::reference_wrapper<const View>> arrays)
    : context_(context.state_), progress_(context_->options.progress) {
  std::shared_ptr<gpu::Device> device = context_->device;
  for (const View& view : arrays) {
    if (view.memory() == Memory::host) continue;
    std::shared_ptr<gpu::Device> holder = gpu::device_holding(view);  // also refuses a false device pointer
    if (context_->follows_data && device == nullptr) device = holder;
    if (options().stream != nullptr && holder != device) fail_for_other_device(*holder, *device);
    remember(view, std::move(holder));
  }
  if (device != nullptr)
    main_ = &sessions_.emplace_back(std::move(device), options().stream, options(), progress_);
}

Job::~Job() {
  RunRecord record{.device = device().id};
  for (GpuSession& session : sessions_) {
    session.pacer().abandon();
    add_costs(session.record(), record);
  }
  add_costs(parts_, record);
  if (!on_gpu() && !parts_.device.empty()) record.device = parts_.device;  // they followed their data
  if (Job* whole = context_->whole) {
    record.peak_device_bytes += context_->bytes_held_by_whole;
    const std::scoped_lock lock(whole->context_->mutex);
    add_costs(record, whole->parts_);
    if (record.device != cpu_info().id) whole->parts_.device = record.device;
  }
  const std::scoped_lock lock(context_->mutex);
  context_->last_run = std::move(record);
}

const DeviceInfo& Job::device() const { return on_gpu() ? main_->device().info() : cpu_info(); }

void Job::require_float64(std::string_view work) const {
  if (!device().has_float64) {
    fail<DeviceError>("{} needs float64, which {} ({}) lacks: use another device", work, device().id,
                      device().name);
  }
}

void Job::require_int64_atomics(std::string_view work) const {
  if (!device().has_int64_atomics) {
    fail<DeviceError>("{} needs 64-bit atomics, which {} ({}) lacks: use another device", work, device().id,
                      device().name);
  }
}

void Job::remember(const View& view, std::shared_ptr<gpu::Device> holder) {
  holders_[remembered_++ % holders_.size()] = {view.base(), std::move(holder)};
}

std::shared_ptr<gpu::Device> Job::holder_of(const View& view) const {
  for (std::size_t age = 1; age <= std::min(remembered_, holders_.size()); ++age) {
    const auto& [base, holder] = holders_[(remembered_ - age) % holders_.size()];
    if (base == view.base()) return holder;
  }
  return gpu::device_holding(view);
}

GpuSession* Job::session_holding(const View& view) {
  if (view.memory() == Memory::host) return nullptr;
  const auto device = holder_of(view);
  for (GpuSession& session : sessions_) {
    if (&session.device() == device.get()) return &session;
  }
  return &sessions_.emplace_back(device, nullptr, context_->options, progress_);
}

bool Job::holds(const View& view) const {
  if (view.memory() == Memory::host) return !on_gpu();
  return on_gpu() && holder_of(view).get() == &main_->device();
}

int Job::threads() const { return usable_threads(context_->options.threads); }

const ContextOptions& Job::options() const { return context_->options; }

Context Job::part(double share) {
  ContextOptions same = options();
  same.progress = progress_.part(progress_.done(), share);
  return part(std::move(same));
}

Context Job::part(ContextOptions options, i64 bytes_held) {
  Context part({.device = "cpu"});
  part.state_->whole = this;
  part.state_->bytes_held_by_whole = bytes_held;
  part.state_->options = std::move(options);
  part.state_->follows_data = context_->follows_data && !on_gpu();
  if (on_gpu()) part.state_->device = main_->device().shared_from_this();
  return part;
}

void Job::wait() {
  for (GpuSession& session : sessions_) session.pacer().drain();
}

void Job::commit_to_finish() {
  progress_.report();
  progress_.mute();
}

void Job::finish() {
  wait();
  progress_.complete();
}

}  // namespace voxpace
