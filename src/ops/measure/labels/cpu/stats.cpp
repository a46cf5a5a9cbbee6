#include <hwy/cache_control.h>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "ops/measure/labels/cpu/blocks.hpp"
#include "ops/measure/labels/passes.hpp"
#include "ops/measure/labels/values.hpp"

namespace voxpace::labels_detail {
namespace {

// In a scanline of shorter runs, vectors cost more to add up than they save.
constexpr i32 least_vector_run = 6;

/// One plane of one block, by local row.
struct BlockStats : Statistics {
  i64 plane = 0;
};

class BlockReducer {
 public:
  BlockReducer(const Layout& layout, const ColumnMask& mask, f64 scale, const Scanlines& scanlines,
               BlockLabels& labels, BlockStats& part)
      : layout_(layout),
        mask_(mask),
        scale_(scale),
        scanlines_(scanlines),
        rank_(layout.keys.rank()),
        part_(part),
        labels_(labels) {
    mask_.fractions = 0;
    mask_.exits = false;
    if (part.plane > 0) mask_.coordinates = mask_.products = false;
  }

  void reduce(i64 block) {
    for_each_kind_of_record(mask_, 1, rank_, [](const auto&, i64, auto& records) { records.clear(); }, part_);
    scanlines_.for_each_in(block, [&](const Scanline& scanline) { read(scanline); });
    if (mask_.squares) std::ranges::for_each(part_.cells, centre);
  }

 private:
  void read(const Scanline& scanline) {
    labels_.read(layout_.keys, scanlines_, scanline);
    for_each_kind_of_record(mask_, 1, rank_, extending_to(labels_.count()), part_);

    if (layout_.has_values()) {
      samples_ = values_of(layout_, scanlines_, scanline, part_.plane, 1);
      to_float64(samples_, values_);
      for (i32 i = 0; scale_ != 1 && i < scanline.length; ++i) values_[i] *= scale_;
      visit_promoted(samples_.dtype, [&]<class Promoted>(Promoted) { add_values<Promoted>(scanline); });
    } else {
      for (i32 run = 0; run < runs_.count; ++run)
        part_.cells[labels_.local_rows()[run]].count += runs_.length(run);
    }
    if (rank_ > 0 && (mask_.coordinates || mask_.moments)) add_coordinates(scanline);
  }

  template <class Promoted>
  Promoted exact_value(i32 at) const {
    if constexpr (is_wide_integer(dtype_of<Promoted>))
      return reinterpret_cast<const Promoted*>(samples_.first)[at * samples_.step];
    return static_cast<Promoted>(values_[at]);
  }

  /// For short runs, and those that float64 vectors cannot do: with NaN, infinities or 64-bit integers.
  template <class Promoted>
  HWY_INLINE void add_singly(CellStats& cell, i32 run, const ColumnMask& mask) const {
    const i32 start = runs_.starts[run];
    const i32 stop = runs_.starts[run + 1];
    i64 valid = cell.valid;
    f64 sum = cell.sum;
    for (i32 at = start; at < stop; ++at) {
      const f64 value = values_[at];
      if (std::is_floating_point_v<Promoted> && std::isnan(value)) continue;
      if (mask.squares) {
        if (valid == 0) cell.shifted.shift = value;
        const f64 difference = value - cell.shifted.shift;
        cell.shifted.first += difference;
        cell.shifted.second += difference * difference;
      }
      ++valid;
      sum += value;
      if constexpr (std::is_integral_v<Promoted>) cell.wrapped += static_cast<u64>(exact_value<Promoted>(at));
      if (mask.extremes) {
        cell.least = std::min<u64>(cell.least, ordered_bits(exact_value<Promoted>(at)));
        cell.greatest = std::max<u64>(cell.greatest, ordered_bits(exact_value<Promoted>(at)));
      }
    }
    cell.count += stop - start;
    cell.valid = valid;
    cell.sum = sum;
  }

  template <class Promoted>
  CellStats stats_of(i32 run) const {
    const RunSummary& summary = summaries_[run];
    if (is_wide_integer(dtype_of<Promoted>) || !std::isfinite(summary.shifted.second)) {
      CellStats stats = empty_cell;
      add_singly<Promoted>(stats, run, mask_);
      return stats;
    }
    const i64 length = runs_.length(run);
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
    const std::array streams{labels_.keys(),
                             PrefetchStream{samples_.first, samples_.step * size_of(samples_.dtype)}};
    if (runs_.count * least_vector_run > scanline.length && !mask_.positions) {
      // The cells of scattered labels may be more than the cache holds.
      constexpr i32 runs_ahead = 16;
      CellStats* const cells = part_.cells.data();
      const i32* const local_rows = labels_.local_rows();
      const ColumnMask mask = mask_;
      for (i32 run = 0, count = runs_.count; run < count; ++run) {
        hwy::Prefetch(&cells[local_rows[std::min(run + runs_ahead, count - 1)]].valid);
        for (const PrefetchStream& stream : streams) stream.prefetch_after(runs_.starts[run]);
        add_singly<Promoted>(cells[local_rows[run]], run, mask);
      }
      return;
    }
    summarise_runs(values_, runs_, streams, summaries_.data());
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

  void add_coordinates(const Scanline& scanline) {
    // Of a run's first pixel, along the axes of the labels.
    std::array<i64, max_rank> at{};
    i64 rest = scanline.line;
    for (int axis = scanlines_.lines().size() - 1; axis >= 0; --axis) {
      at[layout_.axis_order[axis]] = rest % scanlines_.lines()[axis].extent;
      rest /= scanlines_.lines()[axis].extent;
    }
    const auto along = static_cast<int>(layout_.axis_order[rank_ - 1]);
    for (i32 run = 0; run < runs_.count; ++run) {
      const i64 local_row = labels_.local_rows()[run];
      at[along] = scanline.start + runs_.starts[run];
      if (mask_.coordinates) add_extent(&part_.coordinates[local_row * rank_], at, along, runs_.length(run));
      if (mask_.products)
        add_products(&part_.products[local_row * pair_of(0, rank_)], at, along, runs_.length(run));
      if (mask_.moments) add_moments(local_row, at, along, run);
    }
  }

  void add_extent(CoordinateStats* coordinates, const std::array<i64, max_rank>& at, int along,
                  i64 length) const {
    for (int axis = 0, rank = rank_; axis < rank; ++axis) {
      const i64 last = axis == along ? length - 1 : 0;
      const auto sum = static_cast<u64>(length * at[axis] + (length * last >> 1));
      coordinates[axis] = merged(coordinates[axis], {{sum, 0}, at[axis], at[axis] + last + 1});
    }
  }

  /// Each pixel is `at` plus some steps along one axis.
  void add_products(Wide* products, const std::array<i64, max_rank>& at, int along, i64 length) const {
    const i64 steps = length * (length - 1) / 2;
    const i64 squared_steps = steps * (2 * length - 1) / 3;
    for (int b = 0, rank = rank_; b < rank; ++b) {
      const Wide sum{static_cast<u64>(length * at[b] + (b == along ? steps : 0)), 0};
      for (int a = 0; a <= b; ++a)
        products[pair_of(a, b)] = wide_sum(products[pair_of(a, b)], wide_product(sum, at[a]));
      if (b < along) continue;
      const Wide of_steps =
          wide_sum(wide_product(widened(steps), at[b]), widened(b == along ? squared_steps : 0));
      products[pair_of(along, b)] = wide_sum(products[pair_of(along, b)], of_steps);
    }
  }

  void add_moments(i64 local_row, const std::array<i64, max_rank>& at, int along, i32 run) {
    f64 mass = 0;
    f64 moment = 0;
    for (i32 i = 0; i < runs_.length(run); ++i) {
      const f64 value = values_[runs_.starts[run] + i];
      if (std::isnan(value)) continue;
      mass += value;
      moment += value * i;
    }
    for (int axis = 0; axis < rank_; ++axis)
      part_.moments[local_row * rank_ + axis] +=
          mass * static_cast<f64>(at[axis]) + (axis == along ? moment : 0);
  }

  const Layout& layout_;
  ColumnMask mask_;
  f64 scale_;
  const Scanlines& scanlines_;
  int rank_;
  BlockStats& part_;
  BlockLabels& labels_;
  // The current scanline
  const Runs& runs_ = labels_.runs();
  ScanlineValues samples_{};
  Float64Line values_;
  std::array<RunSummary, longest_scanline> summaries_;
};

/// Of the values times `scale`.
Statistics reduce_blocks(Job& job, const Layout& layout, const ColumnMask& mask, f64 scale, double share) {
  const PreparedLabels& labels = layout.labels;
  const int rank = layout.keys.rank();
  Axes axes = mask.positions ? layout.pixels.collapsed() : layout.pixels_without_positions();
  if (mask.coordinates || mask.moments) axes = layout.pixels;
  const i64 block_pixels = block_pixels_for(labels.count());
  const Scanlines scanlines(axes, block_pixels);
  Statistics statistics;
  // Cells are cleared when they are first met, which spares many small labels a trip to memory.
  statistics.cells.resize(static_cast<std::size_t>(layout.cells()));
  std::vector<u8> is_met(statistics.cells.size());
  const auto meet = [&](i64 cell) {
    if (std::exchange(is_met[cell], 1) == 0) statistics.cells[cell] = empty_cell;
    return cell;
  };
  for_each_kind_of_record(mask, layout.planes, rank, extending_to(labels.count()), statistics);

  const auto reduce = [&](i64 task, BlockLabels& found, BlockStats& part) {
    part.plane = task % layout.planes;
    part.cells.reserve(static_cast<std::size_t>(labels.count() / scanlines.blocks() + longest_scanline));
    BlockReducer(layout, mask, scale, scanlines, found, part).reduce(task / layout.planes);
  };
  const auto merge = [&](const BlockStats& part, i64 local_row, i64 row) {
    merge_cell(statistics, meet(row * layout.planes + part.plane), part, local_row, rank, mask,
               /*may_be_huge=*/false);
    if (mask.coordinates) merge_row(statistics, row, part, local_row, rank);
  };
  const i64 part_bytes =
      std::min(labels.count(), block_pixels) * (i64{sizeof(CellStats)} + rank * i64{sizeof(CoordinateStats)});
  reduce_in_order<BlockStats>(job, labels, scanlines.blocks() * layout.planes, part_bytes, share, reduce,
                              merge);
  // One may have been missed if the labels were changed during the call.
  if (std::ranges::count(is_met, 0) > 0) {
    for (i64 cell = 0; cell < layout.cells(); ++cell) meet(cell);
  }
  return statistics;
}

/// The shifted sums of huge cells take a second read; see records.h.
void rescale_huge_cells(Job& job, const Layout& layout, const ColumnMask& mask, Statistics& statistics) {
  const Statistics scaled =
      reduce_blocks(job, layout, {.sum = true, .squares = true, .moments = mask.moments}, huge_scale, 0);
  // A sum may have overflowed on its way to a finite total.
  const auto replace_if_overflowed = [](f64& sum, f64 scaled_sum) {
    if (!std::isfinite(sum)) sum = scaled_sum / huge_scale;
  };
  const std::size_t rank = statistics.moments.size() / statistics.cells.size();
  for (std::size_t cell = 0; cell < statistics.cells.size(); ++cell) {
    if (!is_huge(statistics.cells[cell])) continue;
    statistics.cells[cell].shifted = scaled.cells[cell].shifted;
    replace_if_overflowed(statistics.cells[cell].sum, scaled.cells[cell].sum);
    for (std::size_t i = cell * rank; i < (cell + 1) * rank; ++i)
      replace_if_overflowed(statistics.moments[i], scaled.moments[i]);
  }
}

}  // namespace

Statistics statistics_on_cpu(Job& job, PreparedLabels& labels, const Layout& layout, const ColumnMask& mask,
                             double share) {
  const double ids_share = share * layout.share_of_ids();
  labels.find_ids(job, ids_share);
  Statistics statistics = reduce_blocks(job, layout, mask, 1, share - ids_share);
  if (may_be_huge(layout.values.dtype(), mask) &&
      std::ranges::any_of(statistics.cells, [](const CellStats& cell) { return is_huge(cell); }))
    rescale_huge_cells(job, layout, mask, statistics);
  return statistics;
}

}  // namespace voxpace::labels_detail
