#include "voxpace/median.hpp"
#include "conformance/conformance.hpp"

namespace voxpace::test {
namespace {

Operation median(const char* name, DType dtype, const Neighbourhood& options) {
  return {
      .name = name,
      .shape = {300, 400},
      .inputs = noise(dtype),
      .run = [=](const Context& context, Views in) { return Arrays{median_filter(context, in[0], options)}; },
      .run_into = [=](const Context& context, Views in,
                      Views out) { median_filter(context, in[0], out[0], options); },
      .follows_memory_order = true};
}

const Conforming entries{
    median("SmallMedian", DType::float32, {.size = {3}}),
    median("LargeMedian", DType::uint8, {.size = {4, 9}, .mode = {BorderMode::wrap}, .origin = {1}})};

}  // namespace
}  // namespace voxpace::test
