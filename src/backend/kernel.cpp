#include "backend/kernel.hpp"

namespace voxpace::gpu {

Define::Define(std::string_view macro, DType dtype) : name(macro), value(std::to_string(8 * size_of(dtype))) {
  const char integer_kind = is_signed_integer(dtype) ? 'i' : 'u';
  value.insert(value.begin(), is_float(dtype) ? 'f' : integer_kind);
}

Kernel::Kernel(const KernelSource& source, const char* name, int group_size,
               std::initializer_list<Define> defines)
    : source_(&source), name_(name), group_size_(group_size) {
  constexpr std::size_t usual_length = 512;
  defines_.reserve(usual_length);
  define({"GROUP_SIZE", group_size});
  for (const Define& each : defines) define(each);
}

Kernel& Kernel::define(const Define& define) {
  defines_.append("#define ").append(define.name).append(" ").append(define.value).append("\n");
  return *this;
}

Kernel& Kernel::keep_resident(int groups) {
  resident_groups_ = groups;
  return define({"MIN_RESIDENT_GROUPS", groups});
}

}  // namespace voxpace::gpu
