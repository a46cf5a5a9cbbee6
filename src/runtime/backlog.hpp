#pragma once

#include <exception>
#include <functional>
#include <future>
#include <map>
#include <vector>

#include "backend/device.hpp"

namespace voxpace::gpu {

/// The commands of one call that wait behind a kernel that is still compiling. The call goes on meanwhile,
/// and so meets its later kernels, which then compile at the same time.
class Backlog {
 public:
  /// Starts to compile a function, unless it is ready or on its way.
  void compile(Device& device, const Kernel& kernel, Device::Function& function);
  /// Waits for that, and throws what the compiler did.
  void await(Device::Function& function);

  bool is_empty() const { return commands_.empty(); }
  void add(std::function<void()> command) { commands_.push_back(std::move(command)); }
  /// Runs the commands in order. Their callers believe them sent, so once one has failed or been cancelled,
  /// each later run throws the same.
  void run();
  void await_all();

 private:
  std::map<Device::Function*, std::shared_future<void>> compilations_;
  std::vector<std::function<void()>> commands_;
  std::exception_ptr failure_;
};

}  // namespace voxpace::gpu
