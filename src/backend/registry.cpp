#include "backend/registry.hpp"

#include <algorithm>
#include <tuple>

#include "core/fail.hpp"
#include "core/system/recycled.hpp"
#include "core/system/system.hpp"
#include "core/system/threads.hpp"

namespace voxpace::gpu {
namespace {

constexpr std::string_view fork_problem =
    "GPU drivers do not survive fork: start the process with spawn or forkserver instead";

// Callers' OpenCL contexts that stay ready, with their kernels, while nothing of ours uses them.
constexpr std::size_t spare_adoptions = 2;

using SharedDevice = std::shared_ptr<Device>;

struct Family {
  std::vector<SharedDevice> devices;
  std::vector<std::string> problems;
};

struct Adoption {
  void* opencl_context;
  SharedDevice device;
};

struct Registry {
  std::mutex mutex;
  std::vector<SharedDevice> discovered;
  std::vector<Adoption> adoptions;  // the newest first

  /// Lets go of the callers' contexts that no context, call or array of ours uses, but for the newest
  /// `spare`.
  void end_adoptions(std::size_t spare) {
    std::size_t unused = 0;
    std::erase_if(adoptions, [&](const Adoption& each) {
      return each.device.use_count() == 1 && !each.device->pool().has_lent() && ++unused > spare;
    });
  }
};

// Never destroyed: arrays may outlive main, and drivers may shut down before our destructors would run.
Registry& registry() {
  static auto* const instance = new Registry;
  return *instance;
}

Family register_family(Discovery found) {
  Family family{{}, std::move(found.problems)};
  const std::scoped_lock lock(registry().mutex);
  for (auto& backend : found.backends) {
    family.devices.push_back(
        registry().discovered.emplace_back(std::make_shared<Device>(std::move(backend))));
  }
  return family;
}

const Family& cuda_family() {
  require_unforked();
  static const Family family = register_family(discover_cuda());
  return family;
}

const Family& opencl_family() {
  require_unforked();
  static const Family family = register_family(discover_opencl());
  return family;
}

bool is_discrete_gpu(Device& device) { return device.info().is_gpu && !device.backend().is_integrated(); }

/// An integrated GPU may report more memory than a discrete one, since it counts the host's.
SharedDevice best_of(const Family& family) {
  const auto rank = [](const SharedDevice& device) {
    return std::tuple(device->info().is_gpu, is_discrete_gpu(*device), device->info().memory);
  };
  const auto best = std::ranges::max_element(family.devices, {}, rank);
  return best == family.devices.end() ? nullptr : *best;
}

[[noreturn]] void refuse(std::string_view name, std::initializer_list<const Family*> families) {
  std::string detail;
  for (const Family* family : families) {
    for (const SharedDevice& device : family->devices) {
      detail += fmt::format(" {} is {}.", device->info().id, device->info().name);
    }
    for (const std::string& problem : family->problems) detail += " " + problem;
  }
  fail<DeviceError>("device '{}' is not available.{}", name, detail);
}

SharedDevice member(const Family& family, std::string_view name) {
  if (name.find(':') == std::string_view::npos && !family.devices.empty()) return best_of(family);
  for (const SharedDevice& device : family.devices) {
    if (device->info().id == name) return device;
  }
  refuse(name, {&family});
}

SharedDevice best_gpu() {
  SharedDevice cuda = best_of(cuda_family());
  if (cuda != nullptr && is_discrete_gpu(*cuda)) return cuda;
  SharedDevice opencl = best_of(opencl_family());
  if (opencl != nullptr && (cuda != nullptr ? is_discrete_gpu(*opencl) : opencl->info().is_gpu))
    return opencl;
  if (cuda == nullptr) refuse("gpu", {&cuda_family(), &opencl_family()});
  return cuda;
}

SharedDevice in_opencl_context(void* context, void* queue) {
  if (const std::string id = opencl_device_owning(context); !id.empty()) return member(opencl_family(), id);
  const std::scoped_lock lock(registry().mutex);
  std::vector<Adoption>& adoptions = registry().adoptions;
  const auto known = std::ranges::find(adoptions, context, &Adoption::opencl_context);
  if (known != adoptions.end()) return known->device;
  registry().end_adoptions(spare_adoptions);
  auto device = std::make_shared<Device>(adopt_opencl_context(context, queue));
  adoptions.insert(adoptions.begin(), {context, device});
  return device;
}

bool names_family(std::string_view name, std::string_view family) {
  if (!name.starts_with(family)) return false;
  const std::string_view rest = name.substr(family.size());
  return rest.empty() || (rest.size() > 1 && rest[0] == ':' &&
                          rest.find_first_not_of("0123456789", 1) == std::string_view::npos);
}

}  // namespace

void require_unforked() {
  if (is_forked_child()) fail<DeviceError>("{}", fork_problem);
}

SharedDevice device_named(std::string_view name, void* stream) {
  if (name == "gpu") return best_gpu();
  const bool is_cuda = names_family(name, "cuda");
  if (!is_cuda && !names_family(name, "opencl")) {
    fail("device '{}' is unknown: use auto, cpu, gpu, cuda[:n] or opencl[:n]", name);
  }
  SharedDevice named = member(is_cuda ? cuda_family() : opencl_family(), name);
  if (is_cuda ? is_default_cuda_stream(stream) : stream == nullptr) return named;
  SharedDevice owner = is_cuda ? member(cuda_family(), cuda_device_of_stream(stream))
                               : in_opencl_context(opencl_context_of_queue(stream), stream);
  if (name.find(':') != std::string_view::npos && owner->info().id != name)
    fail("stream belongs to {}, not to device '{}'", owner->info().id, name);
  return owner;
}

bool may_run_on(Device& device, std::string_view name, void* stream) {
  if (name == "gpu") return device.info().is_gpu;
  return device.backend().memory() == Memory::cuda ? name == "cuda" && is_default_cuda_stream(stream)
                                                   : name == "opencl" && stream == nullptr;
}

SharedDevice device_holding(const View& view) {
  const bool is_cuda = view.memory() == Memory::cuda;
  const Family& family = is_cuda ? cuda_family() : opencl_family();
  if (family.devices.empty() || view.base() == nullptr) return member(family, is_cuda ? "cuda" : "opencl");
  return is_cuda ? member(family, cuda_device_of(view)) : in_opencl_context(opencl_context_of(view), nullptr);
}

}  // namespace voxpace::gpu

namespace voxpace {

const DeviceInfo& cpu_info() {
  static const DeviceInfo info{.id = "cpu",
                               .name = processor_name(),
                               .memory = host_memory_bytes(),
                               .watchdog = false,
                               .compute_units = available_threads()};
  return info;
}

std::vector<DeviceInfo> devices() {
  std::vector<DeviceInfo> all{cpu_info()};
  if (is_forked_child()) return all;
  for (const auto* family : {&gpu::cuda_family(), &gpu::opencl_family()}) {
    for (const auto& device : family->devices) all.push_back(device->info());
  }
  return all;
}

std::vector<std::string> device_problems() {
  if (is_forked_child()) return {std::string(gpu::fork_problem)};
  std::vector<std::string> all = gpu::cuda_family().problems;
  const auto& more = gpu::opencl_family().problems;
  all.insert(all.end(), more.begin(), more.end());
  return all;
}

void release_cached_memory() {
  release_recycled_arrays();
  if (is_forked_child()) return;
  gpu::Registry& all = gpu::registry();
  const std::scoped_lock lock(all.mutex);
  all.end_adoptions(0);
  for (const auto& device : all.discovered) device->pool().release_idle();
  for (const auto& adoption : all.adoptions) adoption.device->pool().release_idle();
}

}  // namespace voxpace
