#include <algorithm>

#include "ops/filter/compare/rule.hpp"

// Highway compiles what follows once for each instruction set, and the compiler vectorises the plain loop.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/filter/compare/cpu.cpp"
#include <hwy/foreach_target.h>  // before highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace voxpace::compare_detail::HWY_NAMESPACE {

template <class T>
HWY_NOINLINE void compare_values(const T* HWY_RESTRICT values, u8* HWY_RESTRICT results, i64 count,
                                 const Rule& rule) {
  const T pivot = *rule.pivot.data<const T>();
  const auto [below, at, above, nan] = rule.outcomes;
  for (i64 i = 0; i < count; ++i) {
    const bool is_at_least = values[i] >= pivot;
    const u8 at_or_below = is_at_least ? at : below;
    const u8 above_or_nan = is_at_least ? above : nan;
    results[i] = values[i] <= pivot ? at_or_below : above_or_nan;
  }
}

void compare_range(const View& input, const View& out, i64 first, i64 count, const Rule& rule) {
  visit_dtype(input.dtype(), [&]<class T>(T) {
    compare_values(input.data<const T>() + first, out.data<u8>() + first, count, rule);
  });
}

}  // namespace voxpace::compare_detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxpace::compare_detail {

HWY_EXPORT(compare_range);

void compare_on_cpu(Job& job, const exec::FilterBox& box, const Rule& rule) {
  constexpr i64 task_elements = 256 * KiB;
  const i64 count = box.out.size();
  job.parallel_for(ceil_div(count, task_elements), 1, [&](i64 task, int /*worker*/) {
    const i64 first = task * task_elements;
    HWY_DYNAMIC_DISPATCH(compare_range)(box.inputs[0], box.out, first, std::min(task_elements, count - first),
                                        rule);
  });
}

}  // namespace voxpace::compare_detail
#endif
