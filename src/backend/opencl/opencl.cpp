#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstring>
#include <mutex>
#include <optional>

#include "backend/backend.hpp"
#include "backend/opencl/opencl_api.hpp"
#include "core/fail.hpp"
#include "core/shape.hpp"
#include "core/system.hpp"
#include "kernels/opencl_dialect.hpp"

namespace voxpace::gpu {

opencl::Api opencl::api;

namespace {

using namespace opencl;
using Owned = std::unique_ptr<void, Status (*)(Handle)>;
using Getter = Status (*)(Handle, Uint, Size, void*, Size*);

void check(Status status, const char* action) {
  if (status == success) return;
  // Some drivers find a buffer its memory only when it is first used.
  if (status == allocation_failure)
    fail<OutOfMemory>("OpenCL failed to {}: the device is out of memory", action);
  const char* advice =
      status == out_of_resources
          ? ". It is out of resources, or has been reset; then restart the process, and use a smaller budget"
          : "";
  fail<DeviceError>("OpenCL failed to {}: error {}{}", action, status, advice);
}

template <class T>
T query(Getter get, Handle object, Uint what) {
  T value{};
  check(get(object, what, sizeof(T), static_cast<void*>(&value), nullptr), "describe an object");
  return value;
}

template <class T>
std::vector<T> query_list(Getter get, Handle object, Uint what) {
  Size bytes = 0;
  check(get(object, what, 0, nullptr, &bytes), "describe an object");
  std::vector<T> values(bytes / sizeof(T));
  check(get(object, what, bytes, static_cast<void*>(values.data()), nullptr), "describe an object");
  return values;
}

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

/// What the queues of one device share.
struct Shared {
  std::mutex launch_mutex;  // a kernel's arguments are shared by all threads
  /// On a CPU, each launch waits for the last on any queue. One launch fills the cores anyway, and PoCL 3
  /// aborts when two queues run one kernel at once.
  bool takes_turns = false;
  Owned last_launch{nullptr, api.clReleaseEvent};
  /// Once a command has been terminated, OpenCL promises nothing more of its context.
  std::atomic<Status> loss = success;

  void require_alive() const {
    if (loss == success) return;
    fail<DeviceError>(
        "the OpenCL device is lost (error {}), perhaps to the display watchdog: restart the process, and use "
        "a smaller budget",
        loss.load());
  }
};

class OpenclQueue final : public Queue {
 public:
  OpenclQueue(Handle queue, Shared& shared) : queue_(queue, api.clReleaseCommandQueue), shared_(shared) {
    const auto properties = query<Bits>(api.clGetCommandQueueInfo, queue, queue_properties);
    if ((properties & queue_out_of_order) != 0)
      fail("stream is an out-of-order OpenCL queue: use an in-order one");
    has_profiling_ = (properties & queue_profiling) != 0;
  }

  void* native() const override { return queue_.get(); }

  void start(int /*slot*/) override {
    shared_.require_alive();
    last_command_.reset();
    if (!has_profiling_) check(api.clFinish(native()), "finish the work before a launch");
    started_ = Clock::now();
  }

  void stop(int slot) override {
    const bool is_profiled = has_profiling_ && last_command_;
    // A caller's own launch leaves us no event, so a marker shows when it has ended.
    if (!last_command_) {
      enqueue("end a launch",
              [&](Handle* event) { return api.clEnqueueMarkerWithWaitList(native(), 0, nullptr, event); });
    }
    Span& span = spans_[slot];
    span = {.end = std::move(last_command_)};
    check(api.clFlush(native()), "send a launch");
    if (is_profiled) return;
    // The host's clock can time only a launch that the host watches to its end.
    wait_for(span.end.get());
    span.host_seconds = std::chrono::duration<double>(Clock::now() - started_).count();
  }

  double wait(int slot) override {
    const Span& span = spans_[slot];
    if (span.host_seconds) return *span.host_seconds;
    Handle event = span.end.get();
    wait_for(event);
    const auto nanoseconds = [&](Uint when) { return query<i64>(api.clGetEventProfilingInfo, event, when); };
    return static_cast<double>(nanoseconds(command_end) - nanoseconds(command_start)) * 1e-9;
  }

  void launch(void* function, i64 groups, int group_size, std::span<const Argument> arguments) override {
    const std::scoped_lock lock(shared_.launch_mutex);
    Uint index = 0;
    for (const Argument& argument : arguments) {
      check(api.clSetKernelArg(function, index++, argument.size, argument.value), "set a kernel's argument");
    }
    const auto local = static_cast<Size>(group_size);
    const Size global = local * static_cast<Size>(groups);
    Handle turn = shared_.last_launch.get();
    enqueue("launch a kernel", [&](Handle* event) {
      return api.clEnqueueNDRangeKernel(native(), function, 1, nullptr, &global, &local,
                                        turn != nullptr ? 1 : 0, turn != nullptr ? &turn : nullptr, event);
    });
    if (shared_.takes_turns && api.clRetainEvent(last_command_.get()) == success)
      shared_.last_launch.reset(last_command_.get());
  }

  void upload(const std::byte* pinned, void* buffer, i64 offset, i64 bytes) override {
    enqueue("copy to the device", [&](Handle* event) {
      return api.clEnqueueWriteBuffer(native(), buffer, /*blocking=*/0, static_cast<Size>(offset),
                                      static_cast<Size>(bytes), pinned, 0, nullptr, event);
    });
  }

  void download(void* buffer, i64 offset, std::byte* pinned, i64 bytes) override {
    enqueue("copy from the device", [&](Handle* event) {
      return api.clEnqueueReadBuffer(native(), buffer, /*blocking=*/0, static_cast<Size>(offset),
                                     static_cast<Size>(bytes), pinned, 0, nullptr, event);
    });
  }

 private:
  using Clock = std::chrono::steady_clock;
  struct Span {
    Owned end{nullptr, api.clReleaseEvent};
    std::optional<double> host_seconds = {};  // if the device does not time it
  };

  void wait_for(Handle event) {
    const Status status = api.clWaitForEvents(1, &event);
    if (status == failed_command || status == out_of_resources) shared_.loss = status;
    shared_.require_alive();
    check(status, "finish a launch");
  }

  template <class Command>
  void enqueue(const char* action, const Command& command) {
    Handle event = nullptr;
    check(command(&event), action);
    last_command_.reset(event);
  }

  Owned queue_;
  Shared& shared_;
  bool has_profiling_ = false;
  Owned last_command_{nullptr, api.clReleaseEvent};
  std::array<Span, slots> spans_;
  Clock::time_point started_;  // of the latest span
};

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

class OpenclBackend final : public Backend {
 public:
  /// Takes over a reference to `context`. With none, one of our own is made on first use.
  OpenclBackend(Handle device, std::string id, Handle context) : device_(device), context_(context) {
    const bool is_nvidia = has_extension(device, "cl_nv_device_attribute_query");
    const auto type = device_fact<Bits>(device, device_type);
    info_ = {.id = std::move(id),
             .name = device_text(device, device_name),
             .memory = device_fact<i64>(device, device_memory),
             .is_gpu = (type & type_gpu) != 0 && (type & type_cpu) == 0,
             .has_float64 = has_extension(device, "cl_khr_fp64"),
             .has_int64_atomics = has_extension(device, "cl_khr_int64_base_atomics"),
             .watchdog = {},
             .compute_units = device_fact<int>(device, device_compute_units),
             .local_memory = device_fact<i64>(device, device_local_memory)};
    if ((type & type_cpu) != 0) {
      info_.watchdog = false;
      shared_.takes_turns = true;
    }
    if (is_nvidia) {
      info_.watchdog = device_fact<Uint>(device, nvidia_exec_timeout) != 0;
      nvidia_architecture_ = 10 * device_fact<int>(device, nvidia_capability_major) +
                             device_fact<int>(device, nvidia_capability_minor);
    }
    if ((device_fact<Bits>(device, device_float_config) & exact_divide_and_sqrt) != 0) {
      options_ += " -cl-fp32-correctly-rounded-divide-sqrt";
    }
  }

  Handle device() const { return device_; }
  bool owns(Handle context) const { return context == context_; }

  const DeviceInfo& info() const override { return info_; }
  Memory memory() const override { return Memory::opencl; }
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
    return std::make_unique<OpenclQueue>(queue, shared_);
  }

  std::string compiler_identity() override {
    return fmt::format("{}; {}; {}; {}", info_.name, device_text(device_, device_version),
                       device_text(device_, driver_version), options_);
  }

  std::string dialect() const override {
    return fmt::format("#define NVIDIA_ARCH {}\n{}", nvidia_architecture_, kernels::opencl_dialect.text);
  }

  void* compile(const std::string& source, std::string* binary) override {
    Status status = success;
    const char* text = source.c_str();
    Owned program(api.clCreateProgramWithSource(context(), 1, &text, nullptr, &status), api.clReleaseProgram);
    check(status, "create a program");
    if (!build(program.get())) {
      fail<DeviceError>("{} cannot compile a kernel:\n{}", info_.id, build_log(program.get()));
    }
    if (binary != nullptr) *binary = binary_of(program.get());
    return keep(std::move(program));
  }

  void* load(const std::string& binary) override {
    Status status = success;
    const Size size = binary.size();
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
    Owned program(api.clCreateProgramWithBinary(context(), 1, &device_, &size, &bytes, nullptr, &status),
                  api.clReleaseProgram);
    return status == success && build(program.get()) ? keep(std::move(program)) : nullptr;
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

  bool build(Handle program) const {
    return api.clBuildProgram(program, 1, &device_, options_.c_str(), nullptr, nullptr) == success;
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
  Shared shared_;
  std::vector<std::unique_ptr<Pinned>> pinned_;
  std::vector<Owned> kept_;  // programs and kernels
  DeviceInfo info_;
  int nvidia_architecture_ = 0;
  std::string options_ = "-cl-std=CL1.2 -w";  // some compilers print their warnings
};

std::vector<const OpenclBackend*>& discovered() {
  static auto* const backends = new std::vector<const OpenclBackend*>;
  return *backends;
}

/// The loader would crash on anything but an OpenCL object, which starts with its driver's dispatch table.
void require_object(const void* handle, const char* complaint) {
  // Small numbers, such as those of CUDA's default streams, are not even addresses.
  if (reinterpret_cast<std::uintptr_t>(handle) < 64 * KiB) fail("{}", complaint);
#ifndef __APPLE__
  const auto has_same_table = [&](const OpenclBackend* backend) {
    return std::memcmp(handle, backend->device(), sizeof(void*)) == 0;
  };
  if (std::none_of(discovered().begin(), discovered().end(), has_same_table)) fail("{}", complaint);
#endif
}

void start_loader() {
#ifdef _WIN32
  const auto library = SharedLibrary::open("OpenCL.dll");
#elif defined(__APPLE__)
  const auto library = SharedLibrary::open("/System/Library/Frameworks/OpenCL.framework/OpenCL");
#else
  const auto library = SharedLibrary::open("libOpenCL.so.1");
#endif
  if (!library)
    fail<DeviceError>("no loader was found; on Debian or Ubuntu, run 'apt install ocl-icd-libopencl1'");
#define VOXPACE_BIND(result, name, parameters) library->bind(api.name, #name);
  VOXPACE_OPENCL_FUNCTIONS(VOXPACE_BIND)
#undef VOXPACE_BIND
}

std::vector<Handle> all_devices() {
  constexpr Bits kinds = type_cpu | type_gpu | type_accelerator;
  Uint count = 0;
  api.clGetPlatformIDs(0, nullptr, &count);
  std::vector<Handle> platforms(count);
  if (count > 0) check(api.clGetPlatformIDs(count, platforms.data(), nullptr), "list platforms");

  std::vector<Handle> devices;
  for (Handle platform : platforms) {
    if (api.clGetDeviceIDs(platform, kinds, 0, nullptr, &count) != success || count == 0) continue;
    devices.resize(devices.size() + count);
    check(api.clGetDeviceIDs(platform, kinds, count, &devices[devices.size() - count], nullptr),
          "list devices");
  }
  if (devices.empty()) {
    fail<DeviceError>(
        "no device was found; install the GPU vendor's OpenCL driver, or 'apt install pocl-opencl-icd'");
  }
  return devices;
}

}  // namespace

Discovery discover_opencl() {
  Discovery found;
  try {
    start_loader();
    for (Handle device : all_devices()) {
      auto backend =
          std::make_unique<OpenclBackend>(device, fmt::format("opencl:{}", discovered().size()), nullptr);
      discovered().push_back(backend.get());
      found.backends.push_back(std::move(backend));
    }
  } catch (const DeviceError& error) {
    found.problems.push_back(fmt::format("OpenCL: {}.", error.what()));
  }
  return found;
}

void* opencl_context_of(const View& view) {
  require_object(view.base(), "the base of an OpenCL array is not an OpenCL buffer");
  const auto bytes = static_cast<i64>(query<Size>(api.clGetMemObjectInfo, view.base(), buffer_size));
  const ByteSpan span = byte_span(view);
  if (view.size() > 0 && (view.offset() + span.begin < 0 || view.offset() + span.end > bytes)) {
    fail("an OpenCL array covers bytes {} to {} of a buffer of {}", view.offset() + span.begin,
         view.offset() + span.end, bytes);
  }
  return query<Handle>(api.clGetMemObjectInfo, view.base(), buffer_context);
}

void* opencl_context_of_queue(void* queue) {
  require_object(queue, "stream is not an OpenCL queue");
  return query<Handle>(api.clGetCommandQueueInfo, queue, queue_context);
}

std::string opencl_device_owning(void* context) {
  for (const OpenclBackend* backend : discovered()) {
    if (backend->owns(context)) return backend->info().id;
  }
  return {};
}

std::unique_ptr<Backend> adopt_opencl_context(void* context, void* queue) {
  Handle device = queue != nullptr ? query<Handle>(api.clGetCommandQueueInfo, queue, queue_device)
                                   : query_list<Handle>(api.clGetContextInfo, context, context_devices).at(0);
  std::string id = "opencl";  // a sub-device is not in the list
  for (const OpenclBackend* backend : discovered()) {
    if (backend->device() == device) id = backend->info().id;
  }
  check(api.clRetainContext(context), "adopt a context");
  return std::make_unique<OpenclBackend>(device, std::move(id), context);
}

}  // namespace voxpace::gpu
