#include "ops/flow/solver/belief_propagation.hpp"

#include "ops/flow/segments.hpp"

namespace voxpace::flow_detail {
namespace {

using Numbers = Candidates::Numbers;

constexpr int rounds = 8;
constexpr f32 damping = 0.3F;
/// Vectors closer than this are left for the refinement to tell apart.
constexpr f32 least_difference = 0.5F;
/// Vectors that differ by more belong to different objects, and pay no more for it.
constexpr f32 truncation = 8;

/// A segment's costs, plus what its neighbours say of each candidate. `incoming` has a message for each link.
Numbers belief_of(const Graph& graph, i64 segment, const Candidates& mine,
                  const std::vector<Numbers>& incoming) {
  Numbers belief = mine.cost;
  for (i64 link = graph.first_link(segment); link < graph.first_link(segment + 1); ++link) {
    for (int i = 0; i < Candidates::capacity; ++i) belief[i] += incoming[link][i];
  }
  return belief;
}

/// For each of their candidates, the least that the sender would have to pay above its best.
Numbers message_to(const Candidates& theirs, const Candidates& mine, const Numbers& costs, f32 weight) {
  const f32 best = *std::min_element(costs.begin(), costs.begin() + mine.count);
  const f32 most = weight * truncation;
  Numbers message;
  message.fill(most);
  for (int own = 0; own < mine.count; ++own) {
    const f32 excess = costs[own] - best;
    if (excess >= most) continue;
#pragma GCC unroll 1  // GCC cannot vectorise this loop once it has unrolled it
    for (int i = 0; i < Candidates::capacity; ++i) {
      const f32 total = excess + weight * (theirs[i] - mine[own]).city_block_length();
      message[i] = total < message[i] ? total : message[i];
    }
  }
  return message;
}

}  // namespace

void Candidates::offer(Motion motion) {
  if (count == capacity) return;
  for (int i = 0; i < count; ++i) {
    if (((*this)[i] - motion).city_block_length() < least_difference) return;
  }
  u[count] = motion.u;
  v[count++] = motion.v;
}

std::vector<Motion> propagate_beliefs(Job& job, const Graph& graph, const std::vector<Candidates>& candidates,
                                      f32 smoothness) {
  const i64 segments = std::ssize(candidates);
  const i64 work = graph.mean_links() * Candidates::capacity * Candidates::capacity;
  // Each round reads only the last one's messages, so threads cannot change the outcome.
  std::vector<Numbers> incoming(graph.link_count());
  std::vector<Numbers> outbox(graph.link_count());
  for (int round = 0; round < rounds; ++round) {
    for_each_index(job, segments, work, [&](i64 segment) {
      const Numbers belief = belief_of(graph, segment, candidates[segment], incoming);
      const Numbers* heard = incoming.data() + graph.first_link(segment);
      for (const Graph::Link& link : graph.links(segment)) {
        Numbers costs;
        for (int i = 0; i < Candidates::capacity; ++i) costs[i] = belief[i] - (*heard)[i];
        ++heard;
        Numbers message =
            message_to(candidates[link.to], candidates[segment], costs, smoothness * link.length);
        const Numbers& last = incoming[link.reverse];
        for (int i = 0; i < Candidates::capacity; ++i) message[i] += damping * (last[i] - message[i]);
        outbox[link.reverse] = message;
      }
    });
    incoming.swap(outbox);
  }

  std::vector<Motion> chosen(segments);
  for_each_index(job, segments, work, [&](i64 segment) {
    const Candidates& mine = candidates[segment];
    const Numbers belief = belief_of(graph, segment, mine, incoming);
    chosen[segment] = mine[static_cast<int>(std::min_element(belief.begin(), belief.begin() + mine.count) -
                                            belief.begin())];
  });
  return chosen;
}

}  // namespace voxpace::flow_detail
