#include "backend/opencl/backend.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "backend/features.hpp"
#include "backend/opencl/queue.hpp"
#include "core/fail.hpp"
#include "kernels/opencl_dialect.hpp"

namespace voxpace::gpu::opencl {
namespace {

template <class T>
T device_fact(Handle device, Uint what) {
  return query<T>(api.clGetDeviceInfo, device, what);
}

std::string device_text(Handle device, Uint what) {
  return query_list<char>(api.clGetDeviceInfo, device, what).data();
}

bool has_extension(Handle device, const char* name) {
  return device_text(device, device_extensions).find(name) != std::string::npos;
}

/// Pinned memory, which in OpenCL is a mapped buffer that lives on the host.
class Pinned {
 public:
  Pinned(Handle context, std::unique_ptr<Queue> queue, Size bytes) : queue_(std::move(queue)) {
    Status status = success;
    buffer_.reset(api.clCreateBuffer(context, read_write | in_host_memory, bytes, nullptr, &status));
    check(status, "pin host memory");
    memory_ = api.clEnqueueMapBuffer(queue_->native(), buffer_.get(), /*blocking=*/1, map_read_write, 0,
                                     bytes, 0, nullptr, nullptr, &status);
    check(status, "pin host memory");
  }
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;
  ~Pinned() {
    api.clEnqueueUnmapMemObject(queue_->native(), buffer_.get(), memory_, 0, nullptr, nullptr);
    api.clFinish(queue_->native());
  }

  std::byte* memory() const { return static_cast<std::byte*>(memory_); }

 private:
  std::unique_ptr<Queue> queue_;
  Owned buffer_{nullptr, api.clReleaseMemObject};
  void* memory_ = nullptr;
};

class OpenclBackend final : public BackendWithHandles {
 public:
  OpenclBackend(Handle device, std::string id, Handle context) : device_(device), context_(context) {
    const bool is_nvidia = has_extension(device, "cl_nv_device_attribute_query");
    const auto type = device_fact<Bits>(device, device_type);
    info_ = {.id = std::move(id),
             .name = device_text(device, device_name),
             .memory = device_fact<i64>(device, device_memory),
             .is_gpu = (type & type_gpu) != 0 && (type & type_cpu) == 0,
             .has_float64 = has_extension(device, "cl_khr_fp64"),
             .has_int64_atomics = has_extension(device, "cl_khr_int64_base_atomics") &&
                                  has_extension(device, "cl_khr_int64_extended_atomics"),
             .watchdog = {},
             .compute_units = device_fact<int>(device, device_compute_units),
             .local_memory = device_fact<i64>(device, device_local_memory)};
    info_ = without_hidden_features(std::move(info_));
    if ((type & type_cpu) != 0) {
      info_.watchdog = false;
      queues_.is_serial = true;
    }
    if (is_nvidia) info_.watchdog = device_fact<Uint>(device, nvidia_exec_timeout) != 0;
    if (is_nvidia && !is_ptx_hidden()) {
      nvidia_architecture_ = 10 * device_fact<int>(device, nvidia_capability_major) +
                             device_fact<int>(device, nvidia_capability_minor);
    }
    if ((device_fact<Bits>(device, device_float_config) & exact_divide_and_sqrt) != 0) {
      options_ += " -cl-fp32-correctly-rounded-divide-sqrt";
    }
    if (!info_.has_float64) options_ += " -cl-single-precision-constant";
  }

  Handle device() const override { return device_; }
  bool owns(Handle context) const override { return context == context_; }

  const DeviceInfo& info() const override { return info_; }
  Memory memory() const override { return Memory::opencl; }
  bool is_integrated() const override { return device_fact<Uint>(device_, device_has_host_memory) != 0; }
  i64 parameter_bytes() const override {
    return static_cast<i64>(device_fact<std::size_t>(device_, device_parameter_bytes));
  }

  void* allocate(i64 bytes) override {
    if (const auto largest = device_fact<i64>(device_, device_largest_buffer); bytes > largest) {
      fail<OutOfMemory>("{} cannot hold {} bytes in one buffer: its limit is {}", info_.id, bytes, largest);
    }
    Status status = success;
    Handle buffer = api.clCreateBuffer(context(), read_write, static_cast<Size>(bytes), nullptr, &status);
    if (status == allocation_failure || status == out_of_resources || status == out_of_host_memory)
      return nullptr;
    check(status, "allocate memory");
    return buffer;
  }

  void release(void* buffer) noexcept override { api.clReleaseMemObject(buffer); }

  std::byte* allocate_pinned(i64 bytes) override {
    auto pinned = std::make_unique<Pinned>(context(), open_queue(nullptr), static_cast<Size>(bytes));
    const std::scoped_lock lock(mutex_);
    return pinned_.emplace_back(std::move(pinned))->memory();
  }

  std::unique_ptr<Queue> open_queue(void* adopted) override {
    Status status = success;
    Handle queue = adopted;
    if (adopted == nullptr) {
      queue = api.clCreateCommandQueue(context(), device_, queue_profiling, &status);
    } else if (query<Handle>(api.clGetCommandQueueInfo, adopted, queue_device) == device_) {
      status = api.clRetainCommandQueue(adopted);
    } else {
      fail("stream is on another device of its OpenCL context than {}, which is already in use there",
           info_.id);
    }
    check(status, "open a queue");
    return make_queue(queue, queues_);
  }

  std::string compiler_identity() override {
    return fmt::format("{}; {}; {}; {}", info_.name, device_text(device_, device_version),
                       device_text(device_, driver_version), options_);
  }

  std::string dialect() const override {
    return fmt::format("{}#define NVIDIA_ARCH {}\n{}", feature_defines(info_, nvidia_architecture_ != 0),
                       nvidia_architecture_, kernels::opencl_dialect.text);
  }

  void* compile(const std::string& source, int resident_items, std::string* binary) override {
    Status status = success;
    const char* text = source.c_str();
    Owned program(api.clCreateProgramWithSource(context(), 1, &text, nullptr, &status), api.clReleaseProgram);
    check(status, "create a program");
    if (!build(program.get(), resident_items)) {
      fail<DeviceError>("{} cannot compile a kernel:\n{}", info_.id, build_log(program.get()));
    }
    // PoCL keeps a cache of its own. To give a binary, it would compile each kernel again for any group size.
    if (binary != nullptr && device_text(device_, device_version).find("PoCL") == std::string::npos)
      *binary = binary_of(program.get());
    return keep(std::move(program));
  }

  void* load(const std::string& binary, int resident_items) override {
    Status status = success;
    const Size size = binary.size();
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
    Owned program(api.clCreateProgramWithBinary(context(), 1, &device_, &size, &bytes, nullptr, &status),
                  api.clReleaseProgram);
    return status == success && build(program.get(), resident_items) ? keep(std::move(program)) : nullptr;
  }

  void* function(void* program, const char* name, int group_size) override {
    if (const auto largest = device_fact<Size>(device_, device_largest_group);
        static_cast<Size>(group_size) > largest) {
      fail<DeviceError>("{} runs work-groups of at most {}, but {} needs {}", info_.id, largest, name,
                        group_size);
    }
    Status status = success;
    Owned kernel(api.clCreateKernel(program, name, &status), api.clReleaseKernel);
    check(status, "find a kernel");
    return keep(std::move(kernel));
  }

 private:
  Handle context() {
    const std::scoped_lock lock(mutex_);
    Status status = success;
    if (context_ == nullptr) {
      context_ = api.clCreateContext(nullptr, 1, &device_, nullptr, nullptr, &status);
      context_reference_.reset(context_);
    }
    check(status, "open a device");
    return context_;
  }

  Handle keep(Owned object) {
    const std::scoped_lock lock(mutex_);
    return kept_.emplace_back(std::move(object)).get();
  }

  bool build(Handle program, int resident_items) const {
    constexpr int register_file = 65536;  // of each multiprocessor
    constexpr int most_registers = 255;
    constexpr int register_step = 8;
    std::string options = options_;
    if (nvidia_architecture_ != 0 && resident_items > register_file / most_registers) {
      const int registers = register_file / resident_items / register_step * register_step;
      options += fmt::format(" -DHAS_REGISTER_LIMIT -cl-nv-maxrregcount={}", registers);
    }
    return api.clBuildProgram(program, 1, &device_, options.c_str(), nullptr, nullptr) == success;
  }

  std::string build_log(Handle program) const {
    Size size = 0;
    api.clGetProgramBuildInfo(program, device_, program_build_log, 0, nullptr, &size);
    std::vector<char> log(size + 1);
    api.clGetProgramBuildInfo(program, device_, program_build_log, size, log.data(), nullptr);
    return log.data();
  }

  // A program has one binary for each device of its context, and only ours was built.
  std::string binary_of(Handle program) const {
    const auto devices = query_list<Handle>(api.clGetProgramInfo, program, program_devices);
    const auto ours = static_cast<Size>(std::find(devices.begin(), devices.end(), device_) - devices.begin());
    std::string binary(query_list<Size>(api.clGetProgramInfo, program, program_binary_sizes).at(ours), '\0');
    std::vector<char*> targets(devices.size());
    targets[ours] = binary.data();
    check(api.clGetProgramInfo(program, program_binaries, targets.size() * sizeof(char*),
                               static_cast<void*>(targets.data()), nullptr),
          "read a compiled program");
    return binary;
  }

  Handle device_;
  std::mutex mutex_;
  std::atomic<Handle> context_;
  Owned context_reference_{context_, api.clReleaseContext};
  QueueGroup queues_;
  std::vector<std::unique_ptr<Pinned>> pinned_;
  std::vector<Owned> kept_;  // programs and kernels
  DeviceInfo info_;
  int nvidia_architecture_ = 0;
  std::string options_ = "-cl-std=CL1.2 -w";  // some compilers print their warnings
};

}  // namespace

std::unique_ptr<BackendWithHandles> make_backend(Handle device, std::string id, Handle context) {
  return std::make_unique<OpenclBackend>(device, std::move(id), context);
}

}  // namespace voxpace::gpu::opencl
