#include "runtime/job.hpp"

#include "backend/registry.hpp"
#include "core/fail.hpp"
#include "runtime/context_state.hpp"
#include "runtime/job_state.hpp"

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

Job::State::State(Job& owner, std::shared_ptr<Context::State> opened_by)
    : job(owner),
      context(std::move(opened_by)),
      own_progress(context->options.progress),
      progress(whole() != nullptr ? whole()->progress : own_progress),
      was_committed(progress.is_committed()) {
  if (!context->end_of_part) return;
  stage.emplace(progress, *context->end_of_part - progress.done());
  host_pool = context->whole->host_pool;
}

Job::State* Job::State::whole() const { return context->end_of_part ? context->whole : nullptr; }

Job::Job(const Context& context) : state_(std::make_unique<State>(*this, context.state_)) {}

Job::Job(const Context& context, std::initializer_list<std::reference_wrapper<const View>> arrays)
    : Job(context) {
  std::shared_ptr<gpu::Device> device;
  for (const View& view : arrays) state_->locate(view, device);
  state_->open(std::move(device));
}

Job::Job(const Context& context, std::span<const View> inputs, std::span<const View> outs) : Job(context) {
  std::shared_ptr<gpu::Device> device;
  for (const View& view : inputs) state_->locate(view, device);
  for (const View& view : outs) state_->locate(view, device);
  state_->open(std::move(device));
}

void Job::State::locate(const View& view, std::shared_ptr<gpu::Device>& device) {
  if (view.memory() == Memory::host) return;
  // The driver also refuses a false device pointer. A part's arrays have passed that, or are our own.
  std::shared_ptr<gpu::Device> holder = whole() != nullptr ? holder_of(view) : gpu::device_holding(view);
  if (device == nullptr) device = device_for(*context, holder);
  if (context->options.stream != nullptr && holder != device) fail_for_other_device(*holder, *device);
  remember(view, std::move(holder));
}

void Job::State::open(std::shared_ptr<gpu::Device> device) {
  if (device == nullptr) device = context->device;
  if (device == nullptr) return;
  main = whole() != nullptr && whole()->main != nullptr
             ? whole()->main
             : &sessions.emplace_back(std::move(device), context->options.stream, context->options, progress);
}

Job::~Job() {
  RunRecord record{.device = device().id};
  for (PacedSession& session : state_->sessions) {
    session.close();
    add_costs(session.record(), record);
  }
  progress().set_committed(state_->was_committed);
  const RunRecord& parts = state_->parts;
  add_costs(parts, record);
  if (!on_gpu() && !parts.device.empty()) record.device = parts.device;  // they followed their data
  if (State* whole = state_->context->whole) {
    const std::scoped_lock lock(whole->context->mutex);
    add_costs(record, whole->parts);
    if (record.device != cpu_info().id) whole->parts.device = record.device;
  }
  const std::scoped_lock lock(state_->context->mutex);
  state_->context->last_run = std::move(record);
}

bool Job::on_gpu() const { return state_->main != nullptr; }

const DeviceInfo& Job::device() const { return on_gpu() ? state_->main->device().info() : cpu_info(); }

GpuSession& Job::session() { return *state_->main; }

Progress& Job::progress() { return state_->progress; }

void Job::require_float64(std::string_view work) const {
  if (!device().has_float64) {
    fail<DeviceError>("{} needs float64, which {} ({}) lacks: use another device", work, device().id,
                      device().name);
  }
}

void Job::State::remember(const View& view, std::shared_ptr<gpu::Device> holder) {
  holders[remembered++ % holders.size()] = {view.base(), std::move(holder)};
}

std::shared_ptr<gpu::Device> Job::State::holder_of(const View& view) const {
  for (std::size_t age = 1; age <= std::min(remembered, holders.size()); ++age) {
    const auto& [base, holder] = holders[(remembered - age) % holders.size()];
    if (base == view.base()) return holder;
  }
  return whole() != nullptr ? whole()->holder_of(view) : gpu::device_holding(view);
}

PacedSession* Job::State::session_holding(const View& view) {
  if (view.memory() == Memory::host) return nullptr;
  const auto device = holder_of(view);
  for (State* each = this; each != nullptr; each = each->whole()) {
    for (PacedSession& session : each->sessions) {
      if (&session.device() == device.get()) return &session;
    }
  }
  return &sessions.emplace_back(device, nullptr, context->options, progress);
}

bool Job::holds(const View& view) const {
  if (view.memory() == Memory::host) return !on_gpu();
  return on_gpu() && state_->holder_of(view).get() == &state_->main->device();
}

int Job::threads() const { return usable_threads(options().threads); }

const ContextOptions& Job::options() const { return state_->context->options; }

Context Job::inner_context(ContextOptions options, bool has_device) {
  Context inner({.device = "cpu"});
  inner.state_->whole = state_.get();
  inner.state_->options = std::move(options);
  inner.state_->follows_data = has_device && state_->context->follows_data && !on_gpu();
  if (has_device && on_gpu()) inner.state_->device = state_->main->device().shared_from_this();
  return inner;
}

Context Job::part(double share) {
  if (state_->host_pool == nullptr && !on_gpu())
    state_->host_pool = std::make_shared<HostPool>(cpu_info().memory);
  Context inner = inner_context(options(), true);
  inner.state_->end_of_part = progress().done() + share;
  return inner;
}

Context Job::on_host(double share) {
  Context inner = inner_context({.device = "cpu", .threads = options().threads}, false);
  inner.state_->end_of_part = progress().done() + share;
  return inner;
}

Context Job::for_other_thread(std::function<bool(double)> callback) {
  ContextOptions own = options();
  own.stream = nullptr;
  // If the job's own thread copies too, some cores are left to it, or every copy would end with a straggler.
  if (on_gpu() && state_->main->has_made_large_transfers())
    own.threads = std::min(threads(), available_threads() - available_threads() / 4);
  own.progress = std::move(callback);
  return inner_context(std::move(own), true);
}

void Job::wait() {
  if (on_gpu()) state_->main->wait();
  for (PacedSession& session : state_->sessions) session.wait();
}

void Job::commit_to_finish() {
  progress().report();
  progress().set_committed(true);
}

void Job::finish() {
  for (PacedSession& session : state_->sessions) session.finish();
  if (!state_->stage) progress().complete();
}

}  // namespace voxpace
