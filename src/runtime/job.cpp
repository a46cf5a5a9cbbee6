#include "runtime/job.hpp"

#include "backend/registry.hpp"
#include "core/fail.hpp"
#include "runtime/context_state.hpp"
#include "runtime/host_pool.hpp"

namespace voxpace {
namespace {

void add_costs(const RunRecord& run, RunRecord& total) {
  total.launches += run.launches;
  total.longest_launch = std::max(total.longest_launch, run.longest_launch);
  total.peak_device_bytes = std::max(total.peak_device_bytes, run.peak_device_bytes);
}

/// Where a call runs whose first array in device memory is on `holder`. Null for the CPU.
std::shared_ptr<gpu::Device> device_for(const Context::State& context,
                                        const std::shared_ptr<gpu::Device>& holder) {
  const ContextOptions& options = context.options;
  const bool follows = context.follows_data ||
                       (context.whole == nullptr && gpu::may_run_on(*holder, options.device, options.stream));
  return follows ? holder : context.device;
}

/// A caller's stream cannot order work on such an array, so reading it could give stale values.
[[noreturn]] void fail_for_other_device(const gpu::Device& holder, const gpu::Device& device) {
  const std::string& id = holder.info().id;
  fail("an array is {} {}, but stream belongs to {}: copy it there first, or use a context with no stream",
       id == device.info().id ? "in another OpenCL context of" : "on", id, device.info().id);
}

}  // namespace

Job::Job(const Context& context)
    : context_(context.state_),
      own_progress_(context_->options.progress),
      progress_(context_->end_of_part ? context_->whole->progress_ : own_progress_),
      was_committed_(progress_.is_committed()) {
  if (!context_->end_of_part) return;
  stage_.emplace(progress_, *context_->end_of_part - progress_.done());
  host_pool_ = context_->whole->host_pool_;
}

Job::Job(const Context& context, std::initializer_list<std::reference_wrapper<const View>> arrays)
    : Job(context) {
  std::shared_ptr<gpu::Device> device;
  for (const View& view : arrays) locate(view, device);
  open(std::move(device));
}

Job::Job(const Context& context, std::span<const View> inputs, std::span<const View> outs) : Job(context) {
  std::shared_ptr<gpu::Device> device;
  for (const View& view : inputs) locate(view, device);
  for (const View& view : outs) locate(view, device);
  open(std::move(device));
}

void Job::locate(const View& view, std::shared_ptr<gpu::Device>& device) {
  if (view.memory() == Memory::host) return;
  std::shared_ptr<gpu::Device> holder = gpu::device_holding(view);  // also refuses a false device pointer
  if (device == nullptr) device = device_for(*context_, holder);
  if (options().stream != nullptr && holder != device) fail_for_other_device(*holder, *device);
  remember(view, std::move(holder));
}

void Job::open(std::shared_ptr<gpu::Device> device) {
  if (device == nullptr) device = context_->device;
  if (device == nullptr) return;
  main_ = stage_ && context_->whole->on_gpu()
              ? context_->whole->main_
              : &sessions_.emplace_back(std::move(device), options().stream, options(), progress_);
}

Job::~Job() {
  progress_.set_committed(was_committed_);
  RunRecord record{.device = device().id};
  for (GpuSession& session : sessions_) {
    session.pacer().abandon();
    add_costs(session.record(), record);
  }
  add_costs(parts_, record);
  if (!on_gpu() && !parts_.device.empty()) record.device = parts_.device;  // they followed their data
  if (Job* whole = context_->whole) {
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
  for (Job* job = this; job != nullptr; job = job->stage_ ? job->context_->whole : nullptr) {
    for (GpuSession& session : job->sessions_) {
      if (&session.device() == device.get()) return &session;
    }
  }
  return &sessions_.emplace_back(device, nullptr, context_->options, progress_);
}

bool Job::holds(const View& view) const {
  if (view.memory() == Memory::host) return !on_gpu();
  return on_gpu() && holder_of(view).get() == &main_->device();
}

int Job::threads() const { return usable_threads(context_->options.threads); }

const ContextOptions& Job::options() const { return context_->options; }

Context Job::inner_context(ContextOptions options, bool has_device) {
  Context inner({.device = "cpu"});
  inner.state_->whole = this;
  inner.state_->options = std::move(options);
  inner.state_->follows_data = has_device && context_->follows_data && !on_gpu();
  if (has_device && on_gpu()) inner.state_->device = main_->device().shared_from_this();
  return inner;
}

Context Job::part(double share) {
  if (host_pool_ == nullptr && !on_gpu()) host_pool_ = std::make_shared<HostPool>();
  Context inner = inner_context(options(), true);
  inner.state_->end_of_part = progress_.done() + share;
  return inner;
}

Context Job::on_host(double share) {
  Context inner = inner_context({.device = "cpu", .threads = options().threads}, false);
  inner.state_->end_of_part = progress_.done() + share;
  return inner;
}

Context Job::for_other_thread(std::function<bool(double)> callback) {
  ContextOptions own = options();
  own.stream = nullptr;
  own.progress = std::move(callback);
  return inner_context(std::move(own), true);
}

void Job::wait() {
  if (on_gpu()) main_->pacer().drain();
  for (GpuSession& session : sessions_) session.pacer().drain();
}

void Job::commit_to_finish() {
  progress_.report();
  progress_.set_committed(true);
}

void Job::finish() {
  for (GpuSession& session : sessions_) session.pacer().drain();
  if (!stage_) progress_.complete();
}

}  // namespace voxpace
