#pragma once

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>

#include "core/numbers.hpp"

namespace voxpace::gpu {

/// Kernel text that the build embeds; see voxpace_embed_kernels in cmake/Kernels.cmake.
struct KernelSource {
  std::string_view name;
  std::string_view text;
};

/// The bytes of one kernel parameter.
struct Argument {
  const void* value;
  std::size_t size;
};

/// A macro that specialises a kernel.
struct Define {
  Define(std::string_view macro, std::string_view text) : name(macro), value(text) {}
  template <std::integral T>
  Define(std::string_view macro, T number) : name(macro), value(std::to_string(+number)) {}
  /// The kernels' name for the type, such as f32. Booleans are u8.
  Define(std::string_view macro, DType dtype);

  std::string_view name;
  std::string value;
};

/// One variant of a kernel. Each distinct source, group size and list of defines is compiled on first use,
/// with all the kernels in that source, so keep sources small and variants few.
class Kernel {
 public:
  /// The kernel sees `group_size`, a multiple of 32, as GROUP_SIZE. `source` and `name` outlive the call.
  Kernel(const KernelSource& source, const char* name, int group_size,
         std::initializer_list<Define> defines = {});

  Kernel& define(const Define& define);
  /// Asks for so few registers that a compute unit holds this many groups at once. 0 asks for nothing.
  Kernel& keep_resident(int groups);

  const KernelSource& source() const { return *source_; }
  const char* name() const { return name_; }
  int group_size() const { return group_size_; }
  int resident_items() const { return resident_groups_ * group_size_; }
  /// The #define lines.
  const std::string& defines() const { return defines_; }

 private:
  const KernelSource* source_;
  const char* name_;
  int group_size_;
  int resident_groups_ = 0;
  std::string defines_;
};

}  // namespace voxpace::gpu
