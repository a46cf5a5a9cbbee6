#include "backend/features.hpp"

#include <sstream>
#include <string_view>

#include "core/fail.hpp"
#include "core/system/system.hpp"

namespace voxpace::gpu {
namespace {

bool is_hidden(std::string_view feature) {
  std::istringstream list(environment("VOXPACE_HIDE").value_or(""));
  bool is_listed = false;
  for (std::string name; std::getline(list, name, ',');) {
    if (name != "float64" && name != "int64_atomics" && name != "ptx")
      fail<DeviceError>("VOXPACE_HIDE names '{}', which is none of float64, int64_atomics and ptx", name);
    is_listed |= name == feature;
  }
  return is_listed;
}

}  // namespace

DeviceInfo without_hidden_features(DeviceInfo info) {
  info.has_float64 &= !is_hidden("float64");
  info.has_int64_atomics &= !is_hidden("int64_atomics");
  return info;
}

bool is_ptx_hidden() { return is_hidden("ptx"); }

std::string feature_defines(const DeviceInfo& info, bool has_ptx) {
  return fmt::format(
      "#define HAS_FLOAT64 {:d}\n#define HAS_INT64_ATOMICS {:d}\n#define HAS_PTX {:d}\n#define IS_GPU {:d}\n",
      info.has_float64, info.has_int64_atomics, has_ptx, info.is_gpu);
}

}  // namespace voxpace::gpu
