#include "support/faults.hpp"

#include "support/arrays.hpp"
#include "support/devices.hpp"
#include "support/features.hpp"
#include "voxpace/gaussfit.hpp"

namespace voxpace::test {
namespace {

VOXPACE_KERNEL_SUITE(GaussFitFaults);

// Two rounds of co-adding, the narrowing of float64, and more fits than come back with the tally.
TEST_P(GaussFitFaults, LoseNothing) {
  VOXPACE_NEEDS_FLOAT64(make_context());
  expect_survives_every_fault(GetParam(), [](const Context& context) -> Attempt {
    const GaussFitOptions options{.sigma = 1, .rebin = 65, .keep = KeepFits::all};
    const Array power(DType::float64, {16 * options.rebin, 20});
    Random random(1);
    for (double& value : power.elements<f64>()) value = random.real();
    return [=] {
      const Table fits = gaussfit(context, power, options).hits;
      return std::vector{fits["bin"], fits["offset"], fits["score"]};
    };
  });
}

}  // namespace
}  // namespace voxpace::test
