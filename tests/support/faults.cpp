#include "support/faults.hpp"

#include <atomic>
#include <bit>
#include <cstdlib>
#include <mutex>
#include <set>
#include <tuple>
#include <utility>

#include "backend/cuda/cuda_api.hpp"
#include "core/system/system.hpp"
#include "support/arrays.hpp"
#include "support/callers_opencl.hpp"

namespace voxpace::test {
namespace {

namespace cuda = gpu::cuda;
namespace opencl = gpu::opencl;

/// Lets some calls through, then fails one. Streamed work makes them on two threads.
struct Countdown {
  std::atomic<i64> calls_left = -1;

  bool strikes() { return calls_left-- == 0; }
};

Countdown compilations;
Countdown commands;

/// The device memory that has been allocated since the traps were set, and not freed.
class Buffers {
 public:
  void add(u64 buffer) {
    const std::scoped_lock lock(mutex_);
    live_.insert(buffer);
  }
  void remove(u64 buffer) {
    const std::scoped_lock lock(mutex_);
    live_.erase(buffer);
  }
  std::size_t forget_all() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(live_, {}).size();
  }

 private:
  std::mutex mutex_;
  std::set<u64> live_;
};

Buffers buffers;

/// Pinned host memory is a buffer too, but the device keeps that for later calls.
opencl::Handle create_buffer(decltype(opencl::Api::clCreateBuffer) real, opencl::Handle context,
                             opencl::Bits flags, opencl::Size bytes, void* host, opencl::Status* status) {
  void* const buffer = real(context, flags, bytes, host, status);
  if (buffer != nullptr && (flags & opencl::in_host_memory) == 0) buffers.add(std::bit_cast<u64>(buffer));
  return buffer;
}

constexpr auto allocate_buffer = [](auto real, cuda::Address* buffer, std::size_t bytes) {
  const auto status = real(buffer, bytes);
  if (status == 0) buffers.add(*buffer);
  return status;
};

constexpr auto free_buffer = [](auto real, auto buffer) {
  buffers.remove(std::bit_cast<u64>(buffer));
  return real(buffer);
};

constexpr auto pass_on = [](auto real, auto... args) { return real(args...); };

/// Replaces a driver's entry point for as long as it lives. A call that is not made to fail goes to
/// `forward`.
template <auto& table, auto member, Countdown* countdown, int failure, auto forward = pass_on>
class Trap {
 public:
  Trap() { install(table.*member); }
  Trap(const Trap&) = delete;
  Trap& operator=(const Trap&) = delete;
  ~Trap() { table.*member = real; }

 private:
  template <class Result, class... Args>
  static void install(Result (*&entry)(Args...)) {
    real = entry;
    entry = [](Args... args) -> Result {
      if constexpr (countdown != nullptr) {
        if (countdown->strikes()) return failed<Result>(args...);
      }
      return forward(real, args...);
    };
  }

  /// OpenCL functions that return an object report through their last parameter.
  template <class Result, class... Args>
  static Result failed([[maybe_unused]] Args... args) {
    if constexpr (std::is_pointer_v<Result>) {
      *std::get<sizeof...(Args) - 1>(std::tuple(args...)) = failure;
      return nullptr;
    } else {
      return failure;
    }
  }

  static inline std::remove_reference_t<decltype(table.*member)> real;
};

// Not "out of memory", which would be answered by trying again with less.
constexpr int invalid_value = -30;
constexpr int cuda_invalid_value = 1;

struct Traps {
  Trap<opencl::api, &opencl::Api::clBuildProgram, &compilations, invalid_value> build;
  Trap<opencl::api, &opencl::Api::clCreateBuffer, &commands, invalid_value, create_buffer> create;
  Trap<opencl::api, &opencl::Api::clReleaseMemObject, nullptr, 0, free_buffer> release;
  Trap<opencl::api, &opencl::Api::clEnqueueWriteBuffer, &commands, invalid_value> write;
  Trap<opencl::api, &opencl::Api::clEnqueueReadBuffer, &commands, opencl::out_of_host_memory> read;
  Trap<opencl::api, &opencl::Api::clEnqueueNDRangeKernel, &commands, opencl::out_of_resources> enqueue;
  Trap<opencl::api, &opencl::Api::clEnqueueFillBuffer, &commands, invalid_value> fill;
  Trap<cuda::api, &cuda::DriverApi::cuMemsetD8Async, &commands, cuda_invalid_value> set;
  Trap<cuda::api, &cuda::DriverApi::cuModuleLoadData, &compilations, cuda_invalid_value> load;
  Trap<cuda::api, &cuda::DriverApi::cuMemAlloc_v2, &commands, cuda_invalid_value, allocate_buffer> allocate;
  Trap<cuda::api, &cuda::DriverApi::cuMemFree_v2, nullptr, 0, free_buffer> deallocate;
  Trap<cuda::api, &cuda::DriverApi::cuMemcpyHtoDAsync_v2, &commands, cuda_invalid_value> upload;
  Trap<cuda::api, &cuda::DriverApi::cuMemcpyDtoHAsync_v2, &commands, cuda_invalid_value> download;
  Trap<cuda::api, &cuda::DriverApi::cuLaunchKernel, &commands, cuda_invalid_value> launch;
};

/// Turns the kernel cache off. A cached program that fails to load is just compiled again.
class NoKernelCache {
 public:
  NoKernelCache() { set_environment(variable, ""); }
  NoKernelCache(const NoKernelCache&) = delete;
  NoKernelCache& operator=(const NoKernelCache&) = delete;
  ~NoKernelCache() { set_environment(variable, folder_); }

 private:
  static constexpr const char* variable = "VOXPACE_CACHE_DIR";
  std::string folder_ = environment(variable).value_or("");
};

/// Whether the attempt got as far as the fault.
bool fails_after(Countdown& countdown, i64 calls, const Attempt& attempt) {
  release_cached_memory();  // so that every allocation reaches the driver
  countdown.calls_left = calls;
  const bool threw = throws<DeviceError>([&] { attempt(); });
  const bool struck = countdown.calls_left.exchange(-1) < 0;
  EXPECT_EQ(threw, struck) << "at call " << calls;
  return struck;
}

}  // namespace

void expect_survives_every_fault(const std::string& device,
                                 const std::function<Attempt(const Context&)>& prepare,
                                 std::optional<i64> memory_limit) {
  // In an OpenCL context of its own, no kernel has been compiled yet.
  std::optional<CallersOpencl> fresh;
  if (device.starts_with("opencl")) fresh.emplace(device);
  const Context context({.device = device,
                         .budget = Milliseconds(std::numeric_limits<double>::infinity()),
                         .memory_limit = memory_limit,
                         .stream = fresh ? fresh->queue : nullptr});
  const std::vector<Array> expected = prepare(Context({.device = device, .memory_limit = memory_limit}))();

  release_cached_memory();
  const NoKernelCache no_cache;
  const Traps traps;
  {
    const Attempt attempt = prepare(context);
    // What has compiled stays compiled, so letting one through each time reaches them all.
    for (i64 allowed = 0; fails_after(compilations, allowed, attempt);) allowed = 1;
    i64 calls = 0;
    for (; !testing::Test::HasFailure() && fails_after(commands, calls, attempt); ++calls) {
      const std::vector<Array> results = attempt();
      for (std::size_t i = 0; i < expected.size(); ++i) {
        EXPECT_TRUE(same_bits(results.at(i), expected[i]))
            << "result " << i << " after a fault at call " << calls;
      }
    }
    EXPECT_GT(calls, 0);
  }
  release_cached_memory();
  EXPECT_EQ(buffers.forget_all(), 0U);
}

}  // namespace voxpace::test
