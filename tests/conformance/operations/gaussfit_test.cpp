#include <cmath>

#include "conformance/conformance.hpp"
#include "voxpace/gaussfit.hpp"

namespace voxpace::test {
namespace {

Operation pulse_search() {
  return {.name = "GaussFit",
          .shape = {30, 64, 100},
          .inputs =
              [](Random& random, const Dims& shape) {
                const Array power(DType::uint8, shape);
                for (i64 i = 0; i < power.size(); ++i) {
                  const double time = static_cast<double>(i / shape[2] % shape[1] - 30) / 4;
                  const double pulse = i % shape[2] == 7 ? 200 * std::exp(-time * time / 2) : 0;
                  power.data<u8>()[i] = static_cast<u8>(random.real(5, 15) + pulse);
                }
                return Arrays{power};
              },
          .run =
              [](const Context& context, Views in) {
                const Table hits = gaussfit(context, in[0], {.sigma = 4}).hits;
                return Arrays{hits["batch"], hits["bin"], hits["offset"], hits["peak"], hits["z"]};
              },
          .tolerance = 1e-5,
          .returns_table = true};
}

const Conforming entries{pulse_search()};

}  // namespace
}  // namespace voxpace::test
