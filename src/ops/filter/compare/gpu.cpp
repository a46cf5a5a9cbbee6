#include "core/shape.hpp"
#include "kernels/compare.hpp"
#include "ops/filter/compare/rule.hpp"

namespace voxpace::compare_detail {
namespace {

constexpr int group_size = 256;
/// Loads in flight for each work-item.
constexpr i64 packs_per_item = 4;

/// The kernels' type that holds a byte for each element of a pack.
std::string_view result_word(DType dtype) {
  switch (size_of(dtype)) {
    case 1: return "Pack";
    case 2: return "u64";
    case 4: return "u32";
    default: return "u16";
  }
}

}  // namespace

void compare_on_gpu(Job& job, const exec::FilterBox& box, const Rule& rule) {
  const View& input = box.inputs[0];
  const DType dtype = input.dtype();
  if (dtype == DType::float64) job.require_float64("comparing float64");
  const gpu::Kernel kernel(
      kernels::compare, "compare", group_size,
      {{"T", dtype}, {"RESULT_WORD", result_word(dtype)}, {"PACKS_PER_ITEM", packs_per_item}});
  const gpu::Pass pass{.tiles = ceil_div(input.nbytes(), group_size * packs_per_item * pack_bytes),
                       .share = 1};
  visit_dtype(dtype, [&]<class T>(T) {
    job.launch(kernel, pass, input, box.out, input.size(), *rule.pivot.data<T>(), rule.outcomes);
  });
}

}  // namespace voxpace::compare_detail
