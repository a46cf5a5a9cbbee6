#pragma once

// The steps of the path for gaps, on dense arrays that a job holds. Each runs on the job's device.

#include <cmath>
#include <limits>
#include <span>

#include "ops/filter/gaussian/design/line_filter.hpp"
#include "runtime/job.hpp"

namespace voxpace::gaussian_detail {

/// gaps.h for the host.
template <class Real>
struct Gaps {
  static constexpr Real REAL_MAX = std::numeric_limits<Real>::max();
  static Real fabs(Real value) { return std::abs(value); }
#define FUNCTION static
#define GLOBAL
#include "ops/filter/gaussian/gaps/gaps.h"
#undef GLOBAL
#undef FUNCTION
};

/// Those that a step's options leave out may be empty.
struct GapArrays {
  View values;
  /// Of bytes.
  View mask = {};
  /// The valid values with 0 in the gaps, and bytes that are 1 for those. The CPU splits off only the
  /// weights, as bits. To join, both have been filtered.
  View sums = {}, weights = {};
  /// Two sets of seeds. To join, all the sets that JoinOptions names.
  View bits = {};
};

template <class Real>
struct GapSteps {
  using G = Gaps<Real>;

  static G::Summary split(Job& job, const GapArrays& arrays, const G::SplitOptions& how, double share);
  static void dilate(Job& job, const View& bits, const View& wider, const G::Dilation& step);
  /// `neighbour` is the flat distance between samples along the fastest filtered axis.
  static void join(Job& job, const GapArrays& arrays, std::span<const typename G::Dilation> steps,
                   const G::JoinOptions& how, i64 neighbour, double share);
};

}  // namespace voxpace::gaussian_detail
