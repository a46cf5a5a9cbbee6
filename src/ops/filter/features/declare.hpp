#pragma once

#include "ops/filter/features/plan.hpp"

namespace voxpace::features_detail {

/// The filter for the executor or for Dask. Its bodies hold the plan.
exec::Filter declare_filter(FeaturePlan plan, int array_rank);

/// Any of the public calls. `out` may be null.
Array run(Feature feature, const Context& context, const View& input, const View* out,
          const FeatureOptions& options);

}  // namespace voxpace::features_detail
