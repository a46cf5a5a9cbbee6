#pragma once

// The Markov random field: one vector for each segment out of a few, by min-sum belief propagation.

#include <array>
#include <vector>

#include "ops/flow/solver/graph.hpp"
#include "ops/flow/solver/motion.hpp"

namespace voxpace::flow_detail {

/// The vectors that one segment chooses from.
struct Candidates {
  static constexpr int capacity = 12;
  using Numbers = std::array<f32, capacity>;

  int count = 0;
  Numbers u{};
  Numbers v{};
  Numbers cost{};

  Motion operator[](int index) const { return {u[index], v[index]}; }
  /// Does nothing if there is no room, or if a vector much like it is here already.
  void offer(Motion motion);
};

/// The choice that comes close to the least sum of costs, where touching segments also pay `smoothness` for
/// each unit of their border and each pixel by which their vectors differ. Ties go to the earlier candidate.
std::vector<Motion> propagate_beliefs(Job& job, const Graph& graph, const std::vector<Candidates>& candidates,
                                      f32 smoothness);

}  // namespace voxpace::flow_detail
