#include "support/faults.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "gpu/cuda_api.hpp"
#include "support/arrays.hpp"
#include "support/callers_opencl.hpp"

namespace voxpace::test {
namespace {

namespace cuda = gpu::cuda;
namespace opencl = gpu::opencl;

/// Lets some calls through, then fails one.
struct Countdown {
  i64 calls_left = -1;

  bool strikes() { return std::exchange(calls_left, std::max<i64>(calls_left - 1, -1)) == 0; }
};

Countdown compilations;
Countdown commands;
i64 live_buffers = 0;

/// Replaces a driver's entry point for as long as it lives. A call that works adds `buffers` to the count.
template <auto& table, auto member, Countdown* countdown, int failure, int buffers = 0>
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
      live_buffers += buffers;
      return real(args...);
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
  Trap<opencl::api, &opencl::Api::clCreateBuffer, &commands, invalid_value, 1> create;
  Trap<opencl::api, &opencl::Api::clReleaseMemObject, nullptr, 0, -1> release;
  Trap<opencl::api, &opencl::Api::clEnqueueWriteBuffer, &commands, invalid_value> write;
  Trap<opencl::api, &opencl::Api::clEnqueueReadBuffer, &commands, opencl::out_of_host_memory> read;
  Trap<opencl::api, &opencl::Api::clEnqueueNDRangeKernel, &commands, opencl::out_of_resources> enqueue;
  Trap<cuda::api, &cuda::DriverApi::cuModuleLoadData, &compilations, cuda_invalid_value> load;
  Trap<cuda::api, &cuda::DriverApi::cuMemAlloc_v2, &commands, cuda_invalid_value, 1> allocate;
  Trap<cuda::api, &cuda::DriverApi::cuMemFree_v2, nullptr, 0, -1> deallocate;
  Trap<cuda::api, &cuda::DriverApi::cuMemcpyHtoDAsync_v2, &commands, cuda_invalid_value> upload;
  Trap<cuda::api, &cuda::DriverApi::cuMemcpyDtoHAsync_v2, &commands, cuda_invalid_value> download;
  Trap<cuda::api, &cuda::DriverApi::cuLaunchKernel, &commands, cuda_invalid_value> launch;
};

/// Whether the attempt got as far as the fault.
bool fails_after(Countdown& countdown, i64 calls, const Attempt& attempt) {
  release_cached_memory();  // so that every allocation reaches the driver
  countdown.calls_left = calls;
  const bool threw = throws<DeviceError>([&] { attempt(); });
  const bool struck = std::exchange(countdown.calls_left, -1) < 0;
  EXPECT_EQ(threw, struck) << "at call " << calls;
  return struck;
}

}  // namespace

void expect_survives_every_fault(const std::string& device,
                                 const std::function<Attempt(const Context&)>& prepare) {
  // In an OpenCL context of its own, no kernel has been compiled yet.
  std::optional<CallersOpencl> fresh;
  if (device.starts_with("opencl")) fresh.emplace(device);
  const Context context({.device = device,
                         .budget = Milliseconds(std::numeric_limits<double>::infinity()),
                         .stream = fresh ? fresh->queue : nullptr});
  const std::vector<Array> expected = prepare(Context({.device = device}))();

  context.to_device(Array::zeros(DType::uint8, {1}));  // pins memory, which is kept for good
  release_cached_memory();
  const Traps traps;
  live_buffers = 0;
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
  EXPECT_EQ(live_buffers, 0);
}

}  // namespace voxpace::test
