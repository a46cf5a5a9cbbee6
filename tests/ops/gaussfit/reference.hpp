#pragma once

#include <vector>

#include "support/arrays.hpp"
#include "voxpace/gaussfit.hpp"

namespace voxpace::test {

/// The outcome of a test that rounding could tip either way is `either`.
enum class Verdict : u8 { no, either, yes };

struct ReferenceFit {
  i64 batch, bin, offset;
  double peak, mean, chisq, null_chisq, score;
  Verdict is_evaluated, is_contender, is_hit;
};

struct ReferenceSearch {
  /// Every fit, in order.
  std::vector<ReferenceFit> fits;
  i64 skipped_bins = 0;
};

/// The pulse search by plain loops in extended precision.
ReferenceSearch reference_gaussfit(const View& power, const GaussFitOptions& options);

/// Whether the result lists the right fits with the right values, and names the right best one.
testing::AssertionResult agrees(const GaussFitResult& found, const ReferenceSearch& expected, KeepFits keep);

std::vector<PulseFit> rows_of(const Table& table);

}  // namespace voxpace::test
