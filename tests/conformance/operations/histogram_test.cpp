#include "voxpace/histogram.hpp"
#include "conformance/conformance.hpp"

namespace voxpace::test {
namespace {

const Dims shape{16, 50, 130};
const std::vector<double> levels{0.01, 0.5};

Arrays values_and_mask(Random& random, const Dims& each) {
  return {random.array(DType::float32, each), random.array(DType::boolean, each)};
}

const Conforming entries{
    {.name = "Histogram",
     .shape = shape,
     .inputs = values_and_mask,
     .run =
         [](const Context& context, Views in) {
           const Histogram found = histogram(context, in[0], {.mask = in[1]});
           return Arrays{found.counts, found.edges};
         }},
    {.name = "Quantiles",
     .shape = shape,
     .inputs = values_and_mask,
     .run = [](const Context& context,
               Views in) { return Arrays{quantiles(context, in[0], levels, {.mask = in[1]})}; },
     .run_into = [](const Context& context, Views in,
                    Views out) { quantiles(context, in[0], out[0], levels, {.mask = in[1]}); }},
    {.name = "Threshold",
     .shape = {40, 50, 130},
     .inputs = noise(DType::uint8),
     .run = [](const Context& context,
               Views in) { return Arrays{array_of<f64>({to_double(threshold(context, in[0]))})}; },
     .returns_table = true}};

}  // namespace
}  // namespace voxpace::test
