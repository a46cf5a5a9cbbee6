#include <array>
#include <mutex>

#include "backend/backend.hpp"
#include "backend/cuda/driver.hpp"
#include "backend/cuda/nvrtc.hpp"
#include "backend/cuda/queue.hpp"
#include "core/fail.hpp"
#include "kernels/cuda_dialect.hpp"

namespace voxpace::gpu {
namespace {

using namespace cuda;

int attribute(int device, int which) {
  int value = 0;
  check(api.cuDeviceGetAttribute(&value, which, device), "describe a device");
  return value;
}

DeviceInfo describe(int device, int ordinal) {
  std::array<char, 256> name{};
  std::size_t memory = 0;
  check(api.cuDeviceGetName(name.data(), name.size(), device), "name a device");
  check(api.cuDeviceTotalMem_v2(&memory, device), "measure a device's memory");
  return {.id = fmt::format("cuda:{}", ordinal),
          .name = name.data(),
          .memory = static_cast<i64>(memory),
          .is_gpu = true,
          .watchdog = attribute(device, kernel_exec_timeout) != 0,
          .compute_units = attribute(device, multiprocessor_count),
          .local_memory = attribute(device, shared_memory_per_block)};
}

class CudaBackend final : public Backend {
 public:
  CudaBackend(int device, DeviceInfo info, int driver_major)
      : device_(device),
        info_(std::move(info)),
        compiler_(10 * attribute(device, capability_major) + attribute(device, capability_minor),
                  driver_major) {}

  const DeviceInfo& info() const override { return info_; }
  Memory memory() const override { return Memory::cuda; }
  i64 parameter_bytes() const override { return 4 * KiB; }

  void* allocate(i64 bytes) override {
    const ContextScope scope(context());
    Address address = 0;
    const Status status = api.cuMemAlloc_v2(&address, static_cast<std::size_t>(bytes));
    if (status == out_of_memory) return nullptr;
    check(status, "allocate memory");
    return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
  }

  void release(void* buffer) noexcept override {
    const ContextScope scope(context_);
    api.cuMemFree_v2(address_of(buffer));
  }

  std::byte* allocate_pinned(i64 bytes) override {
    const ContextScope scope(context());
    void* memory = nullptr;
    check(api.cuMemHostAlloc(&memory, static_cast<std::size_t>(bytes), 0), "pin host memory");
    return static_cast<std::byte*>(memory);
  }

  std::unique_ptr<Queue> open_queue(void* adopted) override { return make_queue(context(), adopted); }

  std::string compiler_identity() override { return compiler_.identity(); }
  std::string dialect() const override { return std::string(kernels::cuda_dialect.text); }

  void* compile(const std::string& source, std::string* binary) override {
    const std::string compiled = compiler_.compile(source);
    const ContextScope scope(context());
    Handle module = nullptr;
    check(api.cuModuleLoadData(&module, compiled.c_str()), "load a kernel");
    if (binary != nullptr) *binary = compiled;
    return module;
  }

  void* load(const std::string& binary) override {
    const ContextScope scope(context());
    Handle module = nullptr;
    return api.cuModuleLoadData(&module, binary.c_str()) == success ? module : nullptr;
  }

  void* function(void* program, const char* name, int /*group_size*/) override {
    const ContextScope scope(context());
    Handle function = nullptr;
    check(api.cuModuleGetFunction(&function, program, name), "find a kernel");
    return function;
  }

 private:
  // The primary context is the one that the CUDA runtime, and so PyTorch and CuPy, use. It takes time and
  // device memory to start, so listing devices does not.
  Handle context() {
    const std::scoped_lock lock(mutex_);
    if (context_ == nullptr) check(api.cuDevicePrimaryCtxRetain(&context_, device_), "open a device");
    return context_;
  }

  int device_;
  DeviceInfo info_;
  Compiler compiler_;
  std::mutex mutex_;
  Handle context_ = nullptr;
};

}  // namespace

Discovery discover_cuda() {
  Discovery found;
  int count = 0;
  int version = 0;
  try {
    start_driver();
    check(api.cuDriverGetVersion(&version), "tell its version");
    check(api.cuDeviceGetCount(&count), "count devices");
  } catch (const DeviceError& error) {
    found.problems.push_back(fmt::format("CUDA: {}.", error.what()));
  }
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    try {
      int device = 0;
      check(api.cuDeviceGet(&device, ordinal), "find a device");
      found.backends.push_back(
          std::make_unique<CudaBackend>(device, describe(device, ordinal), version / 1000));
    } catch (const DeviceError& error) {
      found.problems.push_back(fmt::format("cuda:{}: {}.", ordinal, error.what()));
    }
  }
  return found;
}

}  // namespace voxpace::gpu
