#include "runtime/backlog.hpp"

namespace voxpace::gpu {

void Backlog::compile(Device& device, const Kernel& kernel, Device::Function& function) {
  if (function.handle != nullptr || compilations_.contains(&function)) return;
  // The compilers of drivers for CPUs take turns anyway, and Oclgrind's cannot run beside a kernel.
  const std::launch when = device.info().is_gpu ? std::launch::async : std::launch::deferred;
  compilations_[&function] =
      std::async(when, [&device, kernel, &function] { device.compile(kernel, function); });
}

void Backlog::await(Device::Function& function) {
  if (const auto found = compilations_.find(&function); found != compilations_.end()) found->second.get();
}

void Backlog::run() {
  if (failure_) std::rethrow_exception(failure_);
  try {
    for (const auto& command : commands_) command();
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
  commands_.clear();
}

void Backlog::await_all() {
  for (const auto& [function, compilation] : compilations_) {
    if (compilation.wait_for(std::chrono::seconds(0)) != std::future_status::deferred) compilation.get();
  }
}

}  // namespace voxpace::gpu
