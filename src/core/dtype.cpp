#include "voxpace/dtype.hpp"

#include <algorithm>
#include <array>

#include "core/fail.hpp"

namespace voxpace {
namespace {

constexpr std::array<std::string_view, 11> names{"bool",   "int8",   "int16",  "int32",   "int64",  "uint8",
                                                 "uint16", "uint32", "uint64", "float32", "float64"};

}  // namespace

std::string_view name_of(DType dtype) { return names.at(static_cast<std::size_t>(dtype)); }

DType dtype_named(std::string_view name) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) {
    fail<TypeError>(
        "element type '{}' is not supported: use bool, an 8- to 64-bit integer, float32 or float64", name);
  }
  return static_cast<DType>(found - names.begin());
}

}  // namespace voxpace
