#include "job/job.hpp"

#include "core/fail.hpp"
#include "gpu/registry.hpp"
#include "job/context_state.hpp"

namespace voxpace {

Job::Job(const Context& context, std::initializer_list<std::reference_wrapper<const View>> arrays)
    : context_(context.state_), progress_(context_->options.progress) {
  gpu::Device* device = context_->device;
  for (const View& view : arrays) {
    if (view.memory() == Memory::host) continue;
    gpu::Device& holder = gpu::device_holding(view);  // also refuses a false device pointer
    if (context_->follows_data && device == nullptr) device = &holder;
  }
  if (device != nullptr) {
    main_ = &sessions_.emplace_back(*device, context_->options.stream, context_->options, progress_);
  }
}

Job::~Job() {
  RunRecord record{.device = device().id};
  for (GpuSession& session : sessions_) {
    session.pacer().abandon();
    session.add_to(record);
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

GpuSession* Job::session_holding(const View& view) {
  if (view.memory() == Memory::host) return nullptr;
  gpu::Device& device = gpu::device_holding(view);
  for (GpuSession& session : sessions_) {
    if (&session.device() == &device) return &session;
  }
  return &sessions_.emplace_back(device, nullptr, context_->options, progress_);
}

bool Job::holds(const View& view) const {
  if (view.memory() == Memory::host) return !on_gpu();
  return on_gpu() && &gpu::device_holding(view) == &main_->device();
}

int Job::threads() const {
  // More threads than cores would never run at once, yet each would be given scratch memory.
  return std::min(context_->options.threads.value_or(available_threads()), available_threads());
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
