#include <cmath>

#include "ops/measure/labels/cpu/blocks.hpp"
#include "ops/measure/labels/passes.hpp"
#include "ops/measure/labels/values.hpp"

namespace voxpace::labels_detail {
namespace {

constexpr i64 block_pixels = 1 << 18;

/// One plane of one block, by local row.
struct BlockStats : Statistics {
  i64 plane = 0;
  std::vector<i32> rows;
};

class BlockReducer {
 public:
  BlockReducer(const Layout& layout, const ColumnMask& mask, const Scanlines& scanlines, i64 plane)
      : layout_(layout), mask_(mask), scanlines_(scanlines), rank_(layout.keys.rank()), labels_(layout) {
    mask_.coordinates = mask.coordinates && plane == 0;
    part_.plane = plane;
  }

  BlockStats of(i64 block) {
    scanlines_.for_each_in(block, [&](const Scanline& scanline) { read(scanline); });
    for (CellStats& cell : part_.cells) centre(cell);
    part_.rows = labels_.global_rows();
    return std::move(part_);
  }

 private:
  void read(const Scanline& scanline) {
    labels_.read(scanlines_, scanline);
    part_.resize(labels_.count(), 1, layout_.keys.rank(), mask_);

    if (layout_.has_values()) {
      samples_ = values_of(layout_, scanlines_, scanline, part_.plane, 1);
      to_float64(samples_, values_);
      for (i32 i = 0; layout_.is_scaled && i < scanline.length; ++i) values_[i] *= huge_scale;
      const PrefetchStream stream{samples_.first, samples_.step * size_of(samples_.dtype)};
      summarise_runs(values_, runs_, {labels_.keys(), stream}, summaries_.data());
      visit_promoted(samples_.dtype, [&]<class Promoted>(Promoted) { add_values<Promoted>(scanline); });
    } else {
      for (i32 run = 0; run < runs_.count; ++run)
        part_.cells[labels_.local_rows()[run]].count += runs_.starts[run + 1] - runs_.starts[run];
    }
    if (rank_ > 0 && (mask_.coordinates || mask_.moments)) add_coordinates(scanline);
  }

  template <class Promoted>
  Promoted exact_value(i32 at) const {
    if constexpr (is_wide_integer(dtype_of<Promoted>))
      return reinterpret_cast<const Promoted*>(samples_.first)[at * samples_.step];
    return static_cast<Promoted>(values_[at]);
  }

  /// For runs that float64 vectors cannot do: those with NaN, infinities or 64-bit integers.
  template <class Promoted>
  CellStats scalar_stats_of(i32 run) const {
    CellStats stats = empty_cell;
    stats.count = runs_.starts[run + 1] - runs_.starts[run];
    for (i32 at = runs_.starts[run]; at < runs_.starts[run + 1]; ++at) {
      if (std::isnan(values_[at])) continue;
      if (stats.valid++ == 0) stats.shifted.shift = values_[at];
      const f64 difference = values_[at] - stats.shifted.shift;
      stats.sum += values_[at];
      stats.shifted.first += difference;
      stats.shifted.second += difference * difference;
      if constexpr (std::is_integral_v<Promoted>)
        stats.wrapped += static_cast<u64>(exact_value<Promoted>(at));
      stats.least = std::min<u64>(stats.least, ordered_bits(exact_value<Promoted>(at)));
      stats.greatest = std::max<u64>(stats.greatest, ordered_bits(exact_value<Promoted>(at)));
    }
    return stats;
  }

  template <class Promoted>
  CellStats stats_of(i32 run) const {
    const RunSummary& summary = summaries_[run];
    if (is_wide_integer(dtype_of<Promoted>) || !std::isfinite(summary.shifted.second))
      return scalar_stats_of<Promoted>(run);
    const i64 length = runs_.starts[run + 1] - runs_.starts[run];
    return {.count = length,
            .valid = length,
            .sum = summary.sum,
            .wrapped = std::is_integral_v<Promoted> ? static_cast<u64>(static_cast<i64>(summary.sum)) : 0,
            .shifted = summary.shifted,
            .least = ordered_bits(static_cast<Promoted>(summary.least)),
            .greatest = ordered_bits(static_cast<Promoted>(summary.greatest))};
  }

  template <class Promoted>
  Positions positions_in(const Scanline& scanline, i32 run, const CellStats& stats) const {
    Positions found = no_positions;
    for (i32 at = runs_.starts[run + 1] - 1; at >= runs_.starts[run]; --at) {
      const auto position = static_cast<u64>(scanline.at[of_position] + at * scanlines_.step()[of_position]);
      const u64 bits = ordered_bits(exact_value<Promoted>(at));
      if (std::isnan(values_[at])) {
        found.nan = position;
      } else {
        if (bits == stats.least) found.least = position;
        if (bits == stats.greatest) found.greatest = position;
      }
    }
    return found;
  }

  template <class Promoted>
  void add_values(const Scanline& scanline) {
    for (i32 run = 0; run < runs_.count; ++run) {
      const i32 local_row = labels_.local_rows()[run];
      CellStats& cell = part_.cells[local_row];
      const CellStats stats = stats_of<Promoted>(run);
      if (mask_.positions &&
          (stats.least <= cell.least || stats.greatest >= cell.greatest || stats.valid < stats.count)) {
        part_.positions[local_row] =
            merged(cell, part_.positions[local_row], stats, positions_in<Promoted>(scanline, run, stats));
      }
      merge_into(cell, stats);
    }
  }

  /// The scanlines' axes are in the layout's order, and `at` is too.
  void add_coordinates(const Scanline& scanline) {
    std::array<i64, max_rank> at{};
    const std::size_t along = rank_ - 1;
    i64 rest = scanline.line;
    for (int axis = scanlines_.lines().size() - 1; axis >= 0; --axis) {
      at[axis] = rest % scanlines_.lines()[axis].extent;
      rest /= scanlines_.lines()[axis].extent;
    }
    for (i32 run = 0; run < runs_.count; ++run) {
      const auto entry = [&, first = labels_.local_rows()[run] * static_cast<i64>(rank_)](std::size_t axis) {
        return first + layout_.axis_order[static_cast<int>(axis)];
      };
      const i32 start = runs_.starts[run];
      const i32 length = runs_.starts[run + 1] - start;
      at[along] = scanline.start + start;
      if (mask_.coordinates) {
        for (std::size_t axis = 0; axis < rank_; ++axis) {
          const i64 stop = at[axis] + (axis == along ? length : 1);
          CoordinateStats& on_axis = part_.coordinates[entry(axis)];
          on_axis = merged(on_axis, {0.5 * length * static_cast<f64>(at[axis] + stop - 1), at[axis], stop});
        }
      }
      if (mask_.moments) {
        f64 mass = 0;
        f64 moment = 0;
        for (i32 i = 0; i < length; ++i) {
          const f64 value = std::isnan(values_[start + i]) ? 0 : values_[start + i];
          mass += value;
          moment += value * i;
        }
        for (std::size_t axis = 0; axis < rank_; ++axis)
          part_.moments[entry(axis)] += mass * static_cast<f64>(at[axis]) + (axis == along ? moment : 0);
      }
    }
  }

  const Layout& layout_;
  ColumnMask mask_;
  const Scanlines& scanlines_;
  std::size_t rank_;
  BlockStats part_;
  BlockLabels labels_;
  // The current scanline
  const Runs& runs_ = labels_.runs();
  ScanlineValues samples_{};
  Float64Line values_;
  std::array<RunSummary, longest_scanline> summaries_;
};

}  // namespace

Statistics statistics_on_cpu(Job& job, PreparedLabels& labels, const Layout& layout, const ColumnMask& mask,
                             double share) {
  const double ids_share = share * layout.share_of_ids();
  labels.find_ids(job, ids_share);
  const i64 rank = layout.keys.rank();
  Axes axes = mask.positions ? layout.pixels.collapsed() : layout.pixels_without_positions();
  if (mask.coordinates || mask.moments) axes = layout.pixels;
  const Scanlines scanlines(axes, block_pixels);
  Statistics statistics;
  statistics.resize(labels.count(), layout.planes, rank, mask);

  const auto reduce = [&](i64 task) {
    return BlockReducer(layout, mask, scanlines, task % layout.planes).of(task / layout.planes);
  };
  const auto merge = [&](const BlockStats& part, i64 local_row) {
    const i64 row = part.rows[local_row];
    statistics.merge_cell(row * layout.planes + part.plane, part, local_row, rank, /*may_be_huge=*/false);
    statistics.merge_coordinates(row, part, local_row, rank);
  };
  const i64 rows = layout.labels.count();
  const i64 part_bytes =
      std::min(rows, block_pixels) * (i64{sizeof(CellStats)} + rank * i64{sizeof(CoordinateStats)});
  reduce_in_order(job, scanlines.blocks() * layout.planes, rows, part_bytes, share - ids_share, reduce,
                  merge);
  return statistics;
}

}  // namespace voxpace::labels_detail
