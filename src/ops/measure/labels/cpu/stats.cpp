#include <cmath>

#include "ops/measure/labels/cpu/blocks.hpp"
#include "ops/measure/labels/statistics/statistics.hpp"
#include "ops/measure/labels/values.hpp"

namespace voxpace::labels_detail {
namespace {

constexpr i64 chunk_pixels = 1 << 18;

/// One plane of one chunk, by slot, with axes in the scene's order.
struct Part {
  i64 plane = 0;
  std::vector<i32> rows;
  std::vector<Tally> cells;
  std::vector<Positions> positions;
  std::vector<Span> spans;
  std::vector<f64> moments;
};

class ChunkTally {
 public:
  ChunkTally(const Scene& scene, const Wanted& wanted, const Pieces& pieces, i64 plane)
      : scene_(scene), wanted_(wanted), pieces_(pieces), rank_(scene.keys.rank()), labels_(scene) {
    wanted_.spans = wanted.spans && plane == 0;
    part_.plane = plane;
  }

  Part of(i64 chunk) {
    pieces_.for_each_in(chunk, [&](const Piece& piece) { read(piece); });
    part_.rows = labels_.row_of_each_slot();
    return std::move(part_);
  }

 private:
  void read(const Piece& piece) {
    labels_.read(pieces_, piece);
    const auto slots = static_cast<std::size_t>(labels_.slot_count());
    part_.cells.resize(slots, no_tally);
    if (wanted_.positions) part_.positions.resize(slots, no_positions);
    if (wanted_.spans) part_.spans.resize(slots * rank_, no_span);
    if (wanted_.moments) part_.moments.resize(slots * rank_);

    if (scene_.has_values()) {
      samples_ = samples_of(scene_, pieces_, piece, part_.plane, 1);
      widen(samples_, values_);
      for (i32 i = 0; scene_.is_scaled && i < piece.length; ++i) values_[i] *= vast_scale;
      const Stream stream{samples_.first, samples_.step * size_of(samples_.dtype)};
      summarise_runs(values_, runs_, {labels_.keys(), stream}, summaries_.data());
      visit_held(samples_.dtype, [&]<class Held>(Held) { add_values<Held>(piece); });
    } else {
      for (i32 run = 0; run < runs_.count; ++run)
        part_.cells[labels_.slots()[run]].count += runs_.starts[run + 1] - runs_.starts[run];
    }
    if (rank_ > 0 && (wanted_.spans || wanted_.moments)) add_places(piece);
  }

  template <class Held>
  Held exact_value(i32 at) const {
    if constexpr (is_wide_integer(dtype_of<Held>))
      return reinterpret_cast<const Held*>(samples_.first)[at * samples_.step];
    return static_cast<Held>(values_[at]);
  }

  /// For runs that float64 vectors cannot do: those with NaN, infinities or 64-bit integers.
  template <class Held>
  Tally tally_with_care(i32 run) const {
    Tally tally = no_tally;
    tally.count = runs_.starts[run + 1] - runs_.starts[run];
    for (i32 at = runs_.starts[run]; at < runs_.starts[run + 1]; ++at) {
      if (std::isnan(values_[at])) continue;
      if (tally.valid++ == 0) tally.powers.shift = values_[at];
      const f64 difference = values_[at] - tally.powers.shift;
      tally.sum += values_[at];
      tally.powers.first += difference;
      tally.powers.second += difference * difference;
      if constexpr (std::is_integral_v<Held>) tally.wrapped += static_cast<u64>(exact_value<Held>(at));
      tally.least = std::min<u64>(tally.least, order_of(exact_value<Held>(at)));
      tally.greatest = std::max<u64>(tally.greatest, order_of(exact_value<Held>(at)));
    }
    return tally;
  }

  template <class Held>
  Tally tally_of(i32 run) const {
    const RunSummary& summary = summaries_[run];
    if (is_wide_integer(dtype_of<Held>) || !std::isfinite(summary.powers.second))
      return tally_with_care<Held>(run);
    const i64 length = runs_.starts[run + 1] - runs_.starts[run];
    return {.count = length,
            .valid = length,
            .sum = summary.sum,
            .wrapped = std::is_integral_v<Held> ? static_cast<u64>(static_cast<i64>(summary.sum)) : 0,
            .powers = summary.powers,
            .least = order_of(static_cast<Held>(summary.least)),
            .greatest = order_of(static_cast<Held>(summary.greatest))};
  }

  template <class Held>
  Positions positions_in(const Piece& piece, i32 run, const Tally& tally) const {
    Positions found = no_positions;
    for (i32 at = runs_.starts[run + 1] - 1; at >= runs_.starts[run]; --at) {
      const auto position = static_cast<u64>(piece.at[of_position] + at * pieces_.step()[of_position]);
      const u64 order = order_of(exact_value<Held>(at));
      if (std::isnan(values_[at])) {
        found.nan = position;
      } else {
        if (order == tally.least) found.least = position;
        if (order == tally.greatest) found.greatest = position;
      }
    }
    return found;
  }

  template <class Held>
  void add_values(const Piece& piece) {
    for (i32 run = 0; run < runs_.count; ++run) {
      const i32 slot = labels_.slots()[run];
      Tally& cell = part_.cells[slot];
      const Tally tally = tally_of<Held>(run);
      if (wanted_.positions &&
          (tally.least <= cell.least || tally.greatest >= cell.greatest || tally.valid < tally.count)) {
        part_.positions[slot] =
            joined(cell, part_.positions[slot], tally, positions_in<Held>(piece, run, tally));
      }
      join(cell, tally);
    }
  }

  void add_places(const Piece& piece) {
    std::array<i64, max_rank> at{};
    const std::size_t along = rank_ - 1;
    i64 rest = piece.line;
    for (int axis = pieces_.lines().size() - 1; axis >= 0; --axis) {
      at[axis] = rest % pieces_.lines()[axis].extent;
      rest /= pieces_.lines()[axis].extent;
    }
    for (i32 run = 0; run < runs_.count; ++run) {
      const std::size_t first_entry = static_cast<std::size_t>(labels_.slots()[run]) * rank_;
      const i32 start = runs_.starts[run];
      const i32 length = runs_.starts[run + 1] - start;
      at[along] = piece.start + start;
      if (wanted_.spans) {
        for (std::size_t axis = 0; axis < rank_; ++axis) {
          const i64 stop = at[axis] + (axis == along ? length : 1);
          Span& span = part_.spans[first_entry + axis];
          span = joined(span, {0.5 * length * static_cast<f64>(at[axis] + stop - 1), at[axis], stop});
        }
      }
      if (wanted_.moments) {
        f64 mass = 0;
        f64 moment = 0;
        for (i32 i = 0; i < length; ++i) {
          const f64 value = std::isnan(values_[start + i]) ? 0 : values_[start + i];
          mass += value;
          moment += value * i;
        }
        for (std::size_t axis = 0; axis < rank_; ++axis)
          part_.moments[first_entry + axis] +=
              mass * static_cast<f64>(at[axis]) + (axis == along ? moment : 0);
      }
    }
  }

  const Scene& scene_;
  Wanted wanted_;
  const Pieces& pieces_;
  std::size_t rank_;
  Part part_;
  ChunkLabels labels_;
  // The piece in hand
  const Runs& runs_ = labels_.runs();
  Samples samples_{};
  Widened values_;
  std::array<RunSummary, longest_piece> summaries_;
};

}  // namespace

Tallies tally_on_cpu(Job& job, PreparedLabels& labels, const Scene& scene, const Wanted& wanted,
                     double share) {
  const double ids_share = share * share_of_ids(scene);
  labels.find_ids(job, ids_share);
  const i64 rank = scene.keys.rank();
  Axes axes = wanted.positions ? scene.pixels.collapsed() : scene.pixels_without_positions();
  if (wanted.spans || wanted.moments) axes = scene.pixels;
  const Pieces pieces(axes, chunk_pixels);
  Tallies tallies(scene, wanted);

  const auto reduce = [&](i64 task) {
    return ChunkTally(scene, wanted, pieces, task % scene.planes).of(task / scene.planes);
  };
  const auto merge = [&](const Part& part, i64 slot) {
    const i64 row = part.rows[slot];
    const i64 index = row * scene.planes + part.plane;
    Tally& cell = tallies.cells[index];
    if (wanted.positions)
      tallies.positions[index] =
          joined(cell, tallies.positions[index], part.cells[slot], part.positions[slot]);
    join(cell, part.cells[slot]);
    centre(cell);
    for (int axis = 0; axis < rank; ++axis) {
      const i64 own_axis = scene.axis_order[axis];
      if (!part.spans.empty()) {
        Span& span = tallies.spans[row * rank + own_axis];
        span = joined(span, part.spans[slot * rank + axis]);
      }
      if (wanted.moments) tallies.moments[index * rank + own_axis] += part.moments[slot * rank + axis];
    }
  };
  const i64 rows = scene.labels.count();
  const i64 part_bytes = std::min(rows, chunk_pixels) * (i64{sizeof(Tally)} + rank * i64{sizeof(Span)});
  reduce_in_order(job, pieces.chunks() * scene.planes, rows, part_bytes, share - ids_share, reduce, merge);
  return tallies;
}

}  // namespace voxpace::labels_detail
