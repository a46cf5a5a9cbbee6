#include <array>
#include <mutex>

#include "backend/backend.hpp"
#include "backend/cuda/nvrtc.hpp"
#include "core/fail.hpp"
#include "core/shape.hpp"
#include "core/system.hpp"
#include "kernels/cuda_dialect.hpp"

namespace voxpace::gpu {

cuda::DriverApi cuda::api;

namespace {

using namespace cuda;

void check(Status status, const char* action) {
  if (status == success) return;
  if (status == out_of_memory) fail<OutOfMemory>("CUDA failed to {}: the device is out of memory", action);
  const char* name = nullptr;
  api.cuGetErrorName(status, &name);
  const char* advice = "";
  if (status == launch_timeout) {
    advice = ". The display watchdog reset the GPU: restart the process, and use a smaller budget";
  } else if (status == launch_failed || status == unknown_error) {  // as Windows may report a reset
    advice =
        ". The device is lost, perhaps to the display watchdog: restart the process, and use a smaller "
        "budget";
  } else if (status >= illegal_address && status < launch_failed && status != launch_out_of_resources) {
    advice = ". The device is lost to this process: restart it";
  }
  fail<DeviceError>("CUDA failed to {}: {}{}", action, name != nullptr ? name : "an unknown error", advice);
}

Address address_of(void* buffer, i64 offset = 0) {
  return reinterpret_cast<Address>(buffer) + static_cast<Address>(offset);
}

/// Makes a context current for a scope, then restores the caller's.
class Current {
 public:
  explicit Current(Handle context) : entered_(api.cuCtxPushCurrent_v2(context) == success) {}
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current() {
    Handle left = nullptr;
    if (entered_) api.cuCtxPopCurrent_v2(&left);
  }

 private:
  bool entered_;
};

class CudaQueue final : public Queue {
 public:
  CudaQueue(Handle context, Handle adopted) : context_(context), stream_(adopted) {
    const Current current(context_);
    if (adopted == nullptr) {
      // A blocking stream follows the default one, so data that the caller's kernels wrote there is ready.
      check(api.cuStreamCreate(&stream_, 0), "create a stream");
      own_stream_.reset(stream_);
    }
    for (Span& span : spans_) {
      for (Owned* event : {&span.start, &span.end}) {
        Handle created = nullptr;
        check(api.cuEventCreate(&created, 0), "create an event");
        event->reset(created);
      }
    }
  }

  void* native() const override { return stream_; }

  void start(int slot) override {
    const Current current(context_);
    Span& span = spans_[slot];
    // Each event keeps the device idle for microseconds, so launches that follow closely share one.
    const bool follows = unawaited_end_ != nullptr && api.cuEventQuery(unawaited_end_) == not_ready;
    span.beginning = follows ? unawaited_end_ : span.start.get();
    if (!follows) check(api.cuEventRecord(span.beginning, stream_), "start a launch");
  }

  void stop(int slot) override {
    const Current current(context_);
    check(api.cuEventRecord(spans_[slot].end.get(), stream_), "end a launch");
    unawaited_end_ = spans_[slot].end.get();
#ifdef _WIN32
    // Windows batches launches and times the batch. A query is the customary way to send one alone.
    if (const Status status = api.cuStreamQuery(stream_); status != not_ready) check(status, "send a launch");
#endif
  }

  double wait(int slot) override {
    const Current current(context_);
    const Span& span = spans_[slot];
    if (span.end.get() == unawaited_end_) unawaited_end_ = nullptr;
    check(api.cuEventSynchronize(span.end.get()), "finish a launch");
    float milliseconds = 0;
    check(api.cuEventElapsedTime(&milliseconds, span.beginning, span.end.get()), "time a launch");
    return milliseconds * 1e-3;
  }

  void launch(void* function, i64 groups, int group_size, std::span<const Argument> arguments) override {
    values_.clear();
    for (const Argument& argument : arguments) values_.push_back(const_cast<void*>(argument.value));
    const Current current(context_);
    check(api.cuLaunchKernel(function, static_cast<unsigned>(groups), 1, 1, static_cast<unsigned>(group_size),
                             1, 1, 0, stream_, values_.data(), nullptr),
          "launch a kernel");
  }

  void upload(const std::byte* pinned, void* buffer, i64 offset, i64 bytes) override {
    const Current current(context_);
    check(api.cuMemcpyHtoDAsync_v2(address_of(buffer, offset), pinned, static_cast<std::size_t>(bytes),
                                   stream_),
          "copy to the device");
  }

  void download(void* buffer, i64 offset, std::byte* pinned, i64 bytes) override {
    const Current current(context_);
    check(api.cuMemcpyDtoHAsync_v2(pinned, address_of(buffer, offset), static_cast<std::size_t>(bytes),
                                   stream_),
          "copy from the device");
  }

 private:
  using Owned = std::unique_ptr<void, Status (*)(Handle)>;
  struct Span {
    Owned start{nullptr, api.cuEventDestroy_v2};
    Owned end{nullptr, api.cuEventDestroy_v2};
    Handle beginning = nullptr;  // `start`, or the end of the span before
  };

  Handle context_;
  Handle stream_;
  Owned own_stream_{nullptr, api.cuStreamDestroy_v2};
  std::array<Span, slots> spans_;
  Handle unawaited_end_ = nullptr;  // of the latest span
  std::vector<void*> values_;
};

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
    const Current current(context());
    Address address = 0;
    const Status status = api.cuMemAlloc_v2(&address, static_cast<std::size_t>(bytes));
    if (status == out_of_memory) return nullptr;
    check(status, "allocate memory");
    return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
  }

  void release(void* buffer) noexcept override {
    const Current current(context_);
    api.cuMemFree_v2(address_of(buffer));
  }

  std::byte* allocate_pinned(i64 bytes) override {
    const Current current(context());
    void* memory = nullptr;
    check(api.cuMemHostAlloc(&memory, static_cast<std::size_t>(bytes), 0), "pin host memory");
    return static_cast<std::byte*>(memory);
  }

  std::unique_ptr<Queue> open_queue(void* adopted) override {
    return std::make_unique<CudaQueue>(context(), adopted);
  }

  std::string compiler_identity() override { return compiler_.identity(); }
  std::string dialect() const override { return std::string(kernels::cuda_dialect.text); }

  void* compile(const std::string& source, std::string* binary) override {
    const std::string compiled = compiler_.compile(source);
    const Current current(context());
    Handle module = nullptr;
    check(api.cuModuleLoadData(&module, compiled.c_str()), "load a kernel");
    if (binary != nullptr) *binary = compiled;
    return module;
  }

  void* load(const std::string& binary) override {
    const Current current(context());
    Handle module = nullptr;
    return api.cuModuleLoadData(&module, binary.c_str()) == success ? module : nullptr;
  }

  void* function(void* program, const char* name, int /*group_size*/) override {
    const Current current(context());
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

void start_driver() {
#ifdef _WIN32
  const auto library = SharedLibrary::open("nvcuda.dll");
#else
  const auto library = SharedLibrary::open("libcuda.so.1");
#endif
  if (!library)
    fail<DeviceError>("no NVIDIA driver was found; for an NVIDIA GPU, install driver 525 or later");
#define VOXPACE_BIND(name, parameters) library->bind(api.name, #name);
  VOXPACE_CUDA_FUNCTIONS(VOXPACE_BIND)
#undef VOXPACE_BIND
  const Status status = api.cuInit(0);
  if (status == no_device)
    fail<DeviceError>("the NVIDIA driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
  check(status, "start");
}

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

void wait_for_cuda_device_of(const View& view) noexcept {
  Handle context = nullptr;
  int ordinal = 0;
  const Address address = address_of(view.base());
  if (api.cuPointerGetAttribute(&ordinal, pointer_device_ordinal, address) != success) return;
  api.cuPointerGetAttribute(static_cast<void*>(&context), pointer_context, address);
  // Memory from cudaMallocAsync belongs to no context.
  if (int device = 0; context == nullptr && api.cuDeviceGet(&device, ordinal) == success)
    api.cuDevicePrimaryCtxRetain(&context, device);
  const Current current(context);
  api.cuCtxSynchronize();
}

std::string cuda_device_of(const View& view) {
  const ByteSpan span = byte_span(view);
  int ordinal = 0;
  for (const i64 byte : {std::max(span.end - 1, span.begin), span.begin}) {
    const Address address = address_of(view.base(), view.offset() + byte);
    if (api.cuPointerGetAttribute(&ordinal, pointer_device_ordinal, address) != success) {
      fail("a CUDA array of shape {} covers address {:#x}, which is not device memory",
           to_string(view.shape()), address);
    }
  }
  return "cuda:" + std::to_string(ordinal);
}

}  // namespace voxpace::gpu
