#include <algorithm>

#include "kernels/gaussian_carry_propagation.hpp"
#include "kernels/gaussian_iir.hpp"
#include "ops/filter/gaussian/gpu/iir_tiling.hpp"
#include "ops/filter/gaussian/gpu/runner.hpp"

namespace voxpace::gaussian_detail {
namespace {

constexpr i64 propagation_group_size = 64;

/// The launches of one recursive pass.
template <class Real>
class IirLaunches {
  using T = Tables<Real>;
  static constexpr i64 carry_fields = T::carry_fields;

 public:
  IirLaunches(GpuRunner& runner, const IirPass& pass)
      : runner_(runner), pass_(pass), tiling_(choose_tiling(pass.filter, pass.layout, dtype_of<Real>)) {
    for (int i = pass.others.size() - pass.faster_axes; i < pass.others.size(); ++i) {
      inner_lines_ *= pass.others[i].extent;
    }
    if (pass.filter.length == pass.layout.length) return;
    // A stretch of a longer line.
    tiling_.covered = pass.filter.length;
    tiling_.pieces_per_line = ceil_div(tiling_.covered, tiling_.kept);
  }

  void run() {
    const i64 lines = pass_.others.count();
    if (tiling_.entry != FROM_CARRY) return run_pieces(0, lines, {}, false, pass_.share);

    // The carries of lines that are one short piece would outgrow the scratch limit, so those go in batches.
    constexpr i64 batch_unit = 256;
    const i64 batch =
        tiling_.pieces_per_line != 1
            ? lines
            : std::max(pass_.to.size() / (samples_per_carried_real * carry_fields) / batch_unit, i64{1}) *
                  batch_unit;
    const View carries =
        runner_.carries(std::min(batch, lines) * tiling_.pieces_per_line * carry_fields, pass_);
    for (i64 first = 0; first < lines; first += batch) {
      const i64 count = std::min(batch, lines - first);
      const double share = pass_.share * static_cast<double>(count) / static_cast<double>(lines) / 3;
      run_pieces(first, count, carries, true, share);
      propagate_carries(first, count, carries, tiling_.pieces_per_line, tiling_.kept, share);
      run_pieces(first, count, carries, false, share);
    }
  }

  void run(CarryStep step, const View& carries) {
    const i64 lines = pass_.others.count();
    if (step != CarryStep::propagate)
      return run_pieces(0, lines, carries, step == CarryStep::sum, pass_.share);
    propagate_carries(0, lines, carries, tiling_.pieces_per_line, tiling_.kept, pass_.share);
  }

 private:
  void run_pieces(i64 first_line, i64 lines, const View& carries, bool sums_only, double share) {
    if (tiling_.covered == 0) return;
    const LineFilter& filter = pass_.filter;
    const i64 chunks = tiling_.chunks_per_piece;
    const i64 most_runs = tiling_.entry == FROM_CARRY ? 1 : tiling_.most_runs / tiling_.pieces_per_tile;
    const i64 chunks_in_reach = std::min(chunks, ceil_div(filter.reach, CHUNK));
    // A long reach walks each run twice, so more and shorter runs pay.
    const i64 run = std::min(chunks, std::max(chunks_in_reach > usual_run / 2 ? usual_run / 2 : usual_run,
                                              ceil_div(chunks, std::max<i64>(most_runs, 1))));
    const typename KernelTables<Real>::IirTables tables{
        T::for_blocks(filter),
        T::for_borders(filter, pass_.outside, true),
        sums_only ? T::for_run(filter, CHUNK).ones : T::all_ones(filter),
        T::power(filter, CHUNK),
        T::power(filter, run * CHUNK),
        T::power(filter, ((chunks - 1) % run + 1) * CHUNK)};
    const IirGeometry geometry{
        .lines = pass_.others.table(),
        .inner_lines = divisor_of(tiling_.pieces_per_line > 1 ? inner_lines_ : 1),
        .pieces_per_line = divisor_of(tiling_.pieces_per_line),
        .across = divisor_of(tiling_.along_rows ? chunks : tiling_.pieces_per_tile),
        .first_piece = first_line * tiling_.pieces_per_line,
        .piece_count = lines * tiling_.pieces_per_line,
        .line = filter.border(),
        .stride = {pass_.line.stride[source], pass_.line.stride[target]},
        .covered = tiling_.covered,
        .kept = static_cast<i32>(tiling_.kept),
        .halo = static_cast<i32>(tiling_.halo),
        .chunks_per_piece = static_cast<i32>(tiling_.chunks_per_piece),
        .pieces_per_tile = static_cast<i32>(tiling_.pieces_per_tile),
        .runs_per_piece = divisor_of(ceil_div(chunks, run)),
        .chunks_per_run = static_cast<i32>(run),
        .chunks_in_reach = static_cast<i32>(chunks_in_reach),
        .runs_in_reach = static_cast<i32>(ceil_div(chunks_in_reach, run)),
        .entry = tiling_.entry,
        .checks_samples = pass_.checks_samples && (!sums_only || first_line == 0) ? 1 : 0};
    const bool is_packed = tiling_.along_rows &&
                           runner_.has_packs(pass_.from, source, pass_.line, pass_.others) &&
                           runner_.has_packs(pass_.to, target, pass_.line, pass_.others);
    gpu::Kernel kernel =
        runner_.kernel(kernels::gaussian_iir, "gaussian_iir", tiling_.group_size, pass_, Serves::one_pass);
    kernel.keep_resident(sums_only ? 4 : 3)
        .define({"MOST_RUNS", tiling_.most_runs})
        .define({"PARITY", filter.order == 1 && !sums_only ? -1 : 1});
    kernel.define({"ALONG_ROWS", tiling_.along_rows})
        .define({"PACKED", is_packed})
        .define({"SUMS_ONLY", sums_only});
    const i64 tiles = ceil_div(geometry.piece_count, tiling_.pieces_per_tile);
    const i64 samples = lines * (tiling_.covered + 2 * tiling_.halo * tiling_.pieces_per_line);
    const Axis fastest = tiling_.along_rows ? pass_.line : Axes(pass_.others).take_fastest();
    runner_.launch(kernel,
                   {.tiles = tiles,
                    .tile_cost = GpuRunner::tile_cost(samples, tiles, tiling_.group_size * CHUNK, fastest),
                    .share = share},
                   tables, pass_.from, pass_.to, carries, runner_.flag_for(pass_, !sums_only), geometry);
  }

  /// Completes carries that stand for `span` samples each. If a line has many, it does so as a tree.
  void propagate_carries(i64 first_line, i64 lines, const View& carries, i64 carries_per_line, i64 span,
                         double share) {
    const LineFilter& filter = pass_.filter;
    const i64 runs_per_line = std::max<i64>(ceil_div(carries_per_line, CARRIES_PER_RUN), 1);
    const typename KernelTables<Real>::PropagationTables tables{
        T::for_borders(filter, pass_.outside),
        T::for_tail(filter, filter.length - tiling_.covered),
        T::all_ones(filter),
        {T::for_run(filter, span),
         T::for_run(filter, tiling_.covered - std::max<i64>(carries_per_line - 1, 0) * span)}};
    PropagationGeometry geometry{.lines = pass_.others.table(),
                                 .first_line = first_line,
                                 .length = pass_.line.extent,
                                 .stride = {pass_.line.stride[source], pass_.line.stride[target]},
                                 .inner_lines = carries_per_line > 1 ? inner_lines_ : 1,
                                 .carries_per_line = carries_per_line,
                                 .carry_count = lines * carries_per_line,
                                 .runs_per_line = runs_per_line,
                                 .run_count = lines * runs_per_line,
                                 .tail = static_cast<i32>(filter.length - tiling_.covered),
                                 .carries_in_reach = static_cast<i32>(std::min<i64>(
                                     filter.reach / std::max<i64>(span, 1) + 2, CARRIES_PER_RUN)),
                                 .checks_samples = pass_.checks_samples ? 1 : 0};
    const auto launch = [&](i32 phase, const View& above, double own_share) {
      geometry.phase = phase;
      const i64 steps =
          std::min<i64>(carries_per_line, CARRIES_PER_RUN) + (phase == WHOLE_LINE ? geometry.tail : 0);
      runner_.launch(runner_.kernel(kernels::gaussian_carry_propagation, "gaussian_carry_propagation",
                                    propagation_group_size, pass_, Serves::one_pass),
                     {.tiles = ceil_div(geometry.run_count, propagation_group_size),
                      .tile_cost = static_cast<double>(steps + 2),
                      .cost_spread = 4,
                      .share = own_share},
                     tables, pass_.from, pass_.to, carries, above, runner_.flag_for(pass_), geometry);
    };
    if (runs_per_line == 1) return launch(WHOLE_LINE, {}, share);
    const Array above = runner_.job().allocate(dtype_of<Real>, {carry_fields, geometry.run_count});
    launch(UP_SWEEP, above, 0);
    propagate_carries(first_line, lines, above, runs_per_line, span * CARRIES_PER_RUN, share);
    launch(DOWN_SWEEP, above, 0);
  }

  GpuRunner& runner_;
  const IirPass& pass_;
  PieceTiling tiling_;
  /// The lines that are interleaved with each other.
  i64 inner_lines_ = 1;
};

}  // namespace

void GpuRunner::run(CarryStep step, const IirPass& pass, const View& carries) {
  real_ == DType::float32 ? IirLaunches<f32>(*this, pass).run(step, carries)
                          : IirLaunches<f64>(*this, pass).run(step, carries);
}

void GpuRunner::run(const IirPass& pass) {
  real_ == DType::float32 ? IirLaunches<f32>(*this, pass).run() : IirLaunches<f64>(*this, pass).run();
}

}  // namespace voxpace::gaussian_detail
