#include "backend/cuda/nvrtc.hpp"

#include <algorithm>
#include <array>
#include <mutex>
#include <sstream>
#include <vector>

#include "core/fail.hpp"
#include "core/system/drivers.hpp"
#include "core/system/system.hpp"
#include "core/system/utf8_path.hpp"
#include "voxpace/device.hpp"

namespace voxpace::gpu::cuda {
namespace fs = std::filesystem;
namespace {

constexpr int newest_major = 13;
constexpr int oldest_major = 12;
constexpr int first_architecture_of_cuda_13 = 75;

struct AddedFolders {
  std::mutex mutex;
  std::vector<fs::path> paths;
};

AddedFolders& added_folders() {
  static AddedFolders folders;
  return folders;
}

/// Where to look, in order. The empty path stands for the system's own search.
std::vector<fs::path> folders() {
  std::vector<fs::path> all;
  std::istringstream chosen(environment("VOXPACE_NVRTC_DIR").value_or(""));
  const char separator = fs::path::preferred_separator == '/' ? ':' : ';';
  for (std::string folder; std::getline(chosen, folder, separator);) all.push_back(utf8_path(folder));
  const std::scoped_lock lock(added_folders().mutex);
  all.insert(all.end(), added_folders().paths.begin(), added_folders().paths.end());
  all.emplace_back();
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    const auto root = environment(variable);
    if (!root) continue;
    for (const char* below : {"lib64", "lib", "bin", "bin/x64"}) all.push_back(utf8_path(*root) / below);
  }
  all.emplace_back("/usr/local/cuda/lib64");
  return all;
}

std::optional<SharedLibrary> open_nvrtc(const fs::path& folder, int major) {
  auto library = SharedLibrary::open(folder / fmt::format(fmt::runtime(drivers.nvrtc), major));
  if (!library) return library;
  // NVRTC asks for its companion by bare name, which works outside the search path only if it is loaded.
  std::error_code unreadable;
  for (const auto& file : fs::directory_iterator(folder, unreadable)) {
    if (file.path().filename().string().starts_with(drivers.nvrtc_companion))
      SharedLibrary::open(file.path());
  }
  return library;
}

std::string read_text(Handle program, Status (*get_size)(Handle, std::size_t*),
                      Status (*get)(Handle, char*)) {
  std::size_t size = 0;
  get_size(program, &size);
  std::string text(size, '\0');
  get(program, text.data());
  return text;
}

}  // namespace

Compiler::Compiler(int architecture, int driver_major) {
  // A driver cannot run what a newer major version compiled.
  const int usable_major = std::min(driver_major, newest_major);
  for (const fs::path& folder : folders()) {
    for (int major = usable_major; major >= oldest_major; --major) {
      const auto library = open_nvrtc(folder, major);
      if (!library) continue;
#define VOXPACE_BIND(name, parameters) library->bind(api_.name, #name);
      VOXPACE_NVRTC_FUNCTIONS(VOXPACE_BIND)
#undef VOXPACE_BIND
      if (choose_target(architecture)) return;
    }
  }
  const bool wants_13 = usable_major >= 13 && architecture >= first_architecture_of_cuda_13;
  fail<DeviceError>(
      "no NVRTC was found that suits sm_{} and a CUDA {} driver: run 'pip install {}' or install the CUDA {} "
      "toolkit, and name the library's folder in VOXPACE_NVRTC_DIR if it is still not found",
      architecture, driver_major, wants_13 ? "nvidia-cuda-nvrtc" : "nvidia-cuda-nvrtc-cu12",
      wants_13 ? 13 : 12);
}

bool Compiler::choose_target(int architecture) {
  int count = 0;
  api_.nvrtcGetNumSupportedArchs(&count);
  std::vector<int> supported(static_cast<std::size_t>(count));
  api_.nvrtcGetSupportedArchs(supported.data());
  // Not every architecture runs the code of the one before, but all run the PTX of an earlier x.0.
  int best = 0;
  for (const int candidate : supported) {
    if (candidate == architecture || (candidate < architecture && candidate % 10 == 0))
      best = std::max(best, candidate);
  }
  if (best == 0) return false;

  target_ = fmt::format("-arch={}_{}", best == architecture ? "sm" : "compute", best);
  int major = 0;
  int minor = 0;
  api_.nvrtcVersion(&major, &minor);
  identity_ = fmt::format("NVRTC {}.{} {}", major, minor, target_);
  return true;
}

std::string Compiler::compile(const std::string& source) const {
  Handle program = nullptr;
  if (api_.nvrtcCreateProgram(&program, source.c_str(), "voxpace.cu", 0, nullptr, nullptr) != success) {
    fail<DeviceError>("{} cannot create a program", identity_);
  }
  const std::unique_ptr<Handle, decltype(api_.nvrtcDestroyProgram)> owner(&program, api_.nvrtcDestroyProgram);
  const std::array options{target_.c_str(), "-std=c++17"};
  if (api_.nvrtcCompileProgram(program, options.size(), options.data()) != success) {
    const std::string log = read_text(program, api_.nvrtcGetProgramLogSize, api_.nvrtcGetProgramLog);
    fail<DeviceError>("{} cannot compile a kernel:\n{}", identity_, log.c_str());
  }
  return target_.starts_with("-arch=sm") ? read_text(program, api_.nvrtcGetCUBINSize, api_.nvrtcGetCUBIN)
                                         : read_text(program, api_.nvrtcGetPTXSize, api_.nvrtcGetPTX);
}

}  // namespace voxpace::gpu::cuda

void voxpace::add_nvrtc_folder(const std::filesystem::path& folder) {
  auto& added = gpu::cuda::added_folders();
  const std::scoped_lock lock(added.mutex);
  added.paths.push_back(folder);
}
