#pragma once

#include <vector>

#include "support/arrays.hpp"
#include "voxpace/gaussfit.hpp"

namespace voxpace::test {

/// Whether the result lists the right fits with the right values, and names the right best one, according to
/// a search by plain loops in extended precision. For the automatic test, that takes the result's own noise.
testing::AssertionResult agrees(const GaussFitResult& found, const View& power,
                                const GaussFitOptions& options);

std::vector<PulseFit> rows_of(const Table& table);

}  // namespace voxpace::test
