#include "voxpace/context.hpp"

#include "backend/registry.hpp"
#include "core/fail.hpp"
#include "core/shape.hpp"
#include "core/system/recycled.hpp"
#include "runtime/context_state.hpp"
#include "runtime/job.hpp"

namespace voxpace {
namespace {

void check(const ContextOptions& options) {
  if (options.budget && !(options.budget->count() > 0)) {
    fail("budget must be above 0 ms, but is {}", options.budget->count());
  }
  if (options.threads && *options.threads < 1)
    fail("threads must be at least 1, but is {}", *options.threads);
  if (options.memory_limit && *options.memory_limit < 1) {
    fail("memory_limit must be at least 1 byte, but is {}", *options.memory_limit);
  }
  if (options.stream != nullptr && !options.device.starts_with("cuda") &&
      !options.device.starts_with("opencl")) {
    fail("a stream needs device 'cuda' or 'opencl', but device is '{}'", options.device);
  }
}

}  // namespace

Context::Context(ContextOptions options) : state_(std::make_shared<State>()) {
  check(options);
  state_->follows_data = options.device == "auto";
  if (!state_->follows_data && options.device != "cpu") {
    state_->device = gpu::device_named(options.device, options.stream);
  }
  state_->options = std::move(options);
}

const ContextOptions& Context::options() const { return state_->options; }

const DeviceInfo& Context::device() const {
  return state_->device != nullptr ? state_->device->info() : cpu_info();
}

RunRecord Context::last_run() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->last_run;
}

Array Context::empty(DType dtype, const Dims& shape) const { return Job(*this, {}).allocate(dtype, shape); }

Array Context::to_device(const View& source) const {
  Job job(*this, {});
  Array result = job.allocate(source.dtype(), source.shape());
  job.copy(source, result, 1);
  job.finish();
  return result;
}

Array Context::to_host(const View& source) const {
  Array result = source.memory() == Memory::host ? Array(source.dtype(), source.shape())
                                                 : recycled_download(source.dtype(), source.shape());
  copy(source, result);
  return result;
}

void Context::copy(const View& source, const View& target) const {
  check_output("target", target, source.dtype(), source.shape());
  Job job(*this, {source, target});
  job.copy(source, target, 1);
  job.finish();
}

}  // namespace voxpace
