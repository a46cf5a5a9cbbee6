#include <array>
#include <mutex>

#include "backend/backend.hpp"
#include "backend/cuda/driver.hpp"
#include "backend/cuda/nvrtc.hpp"
#include "backend/cuda/queue.hpp"
#include "backend/features.hpp"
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
        info_(without_hidden_features(std::move(info))),
        is_integrated_(attribute(device, integrated) != 0),
        compiler_(10 * attribute(device, capability_major) + attribute(device, capability_minor),
                  driver_major) {}

  const DeviceInfo& info() const override { return info_; }
  Memory memory() const override { return Memory::cuda; }
  bool is_integrated() const override { return is_integrated_; }
  i64 parameter_bytes() const override { return 4 * KiB; }

  std::optional<i64> free_bytes() override {
    // The host's file cache would count as taken, although it makes way.
    if (is_integrated_) return std::nullopt;
    const ContextScope scope(context().handle);
    std::size_t free = 0;
    std::size_t total = 0;
    check(api.cuMemGetInfo_v2(&free, &total), "measure its free memory");
    return static_cast<i64>(free);
  }

  bool was_reset() override {
    const std::scoped_lock lock(mutex_);
    return context_.was_reset();
  }

  void reopen() override {
    const std::scoped_lock lock(mutex_);
    context_ = PrimaryContext::retain(device_);
  }

  void* allocate(i64 bytes) override {
    const ContextScope scope(context().handle);
    Address address = 0;
    const Status status = api.cuMemAlloc_v2(&address, static_cast<std::size_t>(bytes));
    if (status == out_of_memory) return nullptr;
    check(status, "allocate memory");
    return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
  }

  void release(void* buffer) noexcept override {
    std::unique_lock lock(mutex_);
    if (context_.was_reset()) return;  // the address may be somebody else's by now
    const ContextScope scope(context_.handle);
    lock.unlock();
    api.cuMemFree_v2(address_of(buffer));
  }

  std::byte* allocate_pinned(i64 bytes) override {
    const ContextScope scope(context().handle);
    void* memory = nullptr;
    check(api.cuMemHostAlloc(&memory, static_cast<std::size_t>(bytes), 0), "pin host memory");
    return static_cast<std::byte*>(memory);
  }

  bool maps_pinned() const override { return true; }

  std::unique_ptr<Queue> open_queue(void* adopted) override { return make_queue(context(), adopted); }

  std::string compiler_identity() override { return compiler_.identity(); }
  std::string dialect() const override {
    return feature_defines(info_, has_ptx_).append(kernels::cuda_dialect.text);
  }

  void* compile(const std::string& source, int /*resident_items*/, std::string* binary) override {
    const std::string compiled = compiler_.compile(source);
    const ContextScope scope(context().handle);
    Handle module = nullptr;
    check(api.cuModuleLoadData(&module, compiled.c_str()), "load a kernel");
    if (binary != nullptr) *binary = compiled;
    return module;
  }

  void* load(const std::string& binary, int /*resident_items*/) override {
    const ContextScope scope(context().handle);
    Handle module = nullptr;
    return api.cuModuleLoadData(&module, binary.c_str()) == success ? module : nullptr;
  }

  void* function(void* program, const char* name, int /*group_size*/) override {
    const ContextScope scope(context().handle);
    Handle function = nullptr;
    check(api.cuModuleGetFunction(&function, program, name), "find a kernel");
    return function;
  }

 private:
  // It takes time and device memory to start, so listing devices does not.
  PrimaryContext context() {
    const std::scoped_lock lock(mutex_);
    if (context_.handle == nullptr) context_ = PrimaryContext::retain(device_);
    return context_;
  }

  int device_;
  DeviceInfo info_;
  bool is_integrated_;
  bool has_ptx_ = !is_ptx_hidden();
  Compiler compiler_;
  std::mutex mutex_;
  PrimaryContext context_;
};

}  // namespace

Discovery discover_cuda() {
  Discovery found;
  int count = 0;
  int driver_major = 0;
  try {
    driver_major = start_driver();
    check(api.cuDeviceGetCount(&count), "count devices");
  } catch (const DeviceError& error) {
    found.problems.push_back(fmt::format("CUDA: {}.", error.what()));
  }
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    try {
      int device = 0;
      check(api.cuDeviceGet(&device, ordinal), "find a device");
      found.backends.push_back(
          std::make_unique<CudaBackend>(device, describe(device, ordinal), driver_major));
    } catch (const DeviceError& error) {
      found.problems.push_back(fmt::format("cuda:{}: {}.", ordinal, error.what()));
    }
  }
  return found;
}

}  // namespace voxpace::gpu
