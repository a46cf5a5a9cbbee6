#include <algorithm>
#include <atomic>

#include "core/system/denormals.hpp"
#include "ops/filter/gaussian/cpu/carry_propagation.hpp"
#include "ops/filter/gaussian/cpu/fir.hpp"

namespace voxpace::gaussian_detail {
namespace {

// About a third of a millisecond.
constexpr i64 samples_per_task = 256 * KiB;

template <class Real>
class CpuRunner final : public PassRunner {
  using Phase = StripPass<Real>::Phase;

 public:
  explicit CpuRunner(Job& job) : job_(job) {}

  bool recurses_in_place() const override { return true; }
  bool met_nonfinite() override { return is_flagged_; }

  void run(const FirPass& pass) override {
    constexpr i64 row_bytes = 4 * KiB;
    constexpr i64 ring_bytes = 1 * MiB;
    constexpr i64 tallest = 256;
    constexpr i64 products_per_task = 64 * samples_per_task;
    FirTiles<Real> tiles{pass, Samples<Real>(pass.from), Samples<Real>(pass.to)};
    const std::vector<double> across_steps = pass.across_filter.step_weights();
    tiles.across_steps.assign(across_steps.begin(), across_steps.end());
    tiles.down_steps.resize(2 * (pass.down_filter.radius() + rows_at_once - 1));
    std::ranges::copy(pass.down_filter.step_weights(), tiles.down_steps.begin() + rows_at_once - 1);
    const i64 widest = std::min(row_bytes, ring_bytes / tiles.ring_rows()) / i64{sizeof(Real)};
    tiles.width = round_up(std::min(widest, pass.across.extent), tile_unit<Real>);
    const i64 products_per_row = tiles.width * (std::ssize(pass.across_filter.taps) + tiles.ring_rows());
    tiles.height = round_up(std::clamp<i64>(products_per_task / products_per_row, 1, tallest), rows_at_once);

    const i64 across = ceil_div(pass.across.extent, tiles.width);
    const i64 down = ceil_div(pass.down.extent, tiles.height);
    const i64 products = products_per_row * std::min(tiles.height, pass.down.extent);
    run_items(pass, pass.others.count() * down * across, products_per_task / 8 / products, tiles.memory(),
              pass.share, [&](i64 tile, Real* memory) {
                return filter_tile(tiles, pass.others.offsets(tile / across / down),
                                   tile / across % down * tiles.height, tile % across * tiles.width, memory);
              });
  }

  void run(const IirPass& pass) override {
    StripPass<Real> strips{Samples<Real>(pass.from),
                           Samples<Real>(pass.to),
                           Tables<Real>::for_blocks(pass.filter),
                           Tables<Real>::for_tail(pass.filter, pass.line.extent % block_length),
                           Tables<Real>::for_borders(pass.filter, pass.outside),
                           Tables<Real>::all_ones(pass.filter),
                           pass.filter.reach};
    const i64 length = pass.line.extent;
    const i64 piece = piece_length(pass);
    if (piece >= length) {
      strips.line = pass.line;
      return run_strips(pass, strips, pass.others, {}, pass.share);
    }

    const i64 pieces = ceil_div(length, piece);
    Axes lines = pass.others;
    i64 carry_count = pieces;
    for (int i = lines.size() - 1; i >= 0; --i) {
      lines[i].stride[counter] = carry_count;
      carry_count *= lines[i].extent;
    }
    const Array carries = job_.allocate(dtype_of<Real>, {carry_count, std::tuple_size_v<Carry<Real>>});
    strips.carries = carries.data<Carry<Real>>();
    strips.phase = Phase::to_carries;
    run_pieces(pass, strips, lines, piece);

    const CarryPropagation propagation(pass.filter, pass.outside, piece);
    run_items(pass, lines.count(), samples_per_task / length, 0, 0, [&](i64 line, Real*) {
      const Offsets at = lines.offsets(line);
      std::array<Real, 2> ends{};
      strips.from.read(at[source], (length - 1) * pass.line.stride[source], 2, ends.data());
      propagation.complete<Real>({strips.carries + at[counter], static_cast<std::size_t>(pieces)}, ends[0],
                                 ends[1]);
      return false;
    });
    strips.phase = Phase::from_carries;
    run_pieces(pass, strips, lines, piece);
  }

 private:
  static constexpr i64 narrow_strip = widest_strip<Real> / 4;

  /// Lines are cut into pieces if they would outgrow the cache, if there are too few to fill a vector, or if
  /// a state would last for so many blocks that float32 could not carry it.
  static i64 piece_length(const IirPass& pass) {
    constexpr i64 longest_line = 16 * KiB;
    constexpr i64 longest_float32_reach = 2048;
    constexpr i64 piece = 33 * block_length;  // not a power of two, which would fight over cache sets
    const i64 length = pass.line.extent;
    const bool is_few = pass.others.count() < narrow_strip / 2 && length > 4 * piece;
    const bool is_wide = sizeof(Real) == 4 && pass.filter.reach > longest_float32_reach;
    return length > longest_line || is_few || is_wide ? piece : length;
  }

  /// Calls `body(item, memory)` for each item. It returns whether it may have met non-finite samples.
  void run_items(const PassArrays& pass, i64 items, i64 items_per_task, i64 memory_size, double share,
                 FunctionRef<bool(i64, Real*)> body) {
    items_per_task = std::max<i64>(items_per_task, 1);
    memories_.resize(static_cast<std::size_t>(job_.threads()));
    job_.parallel_for(ceil_div(items, items_per_task), share, [&](i64 task, int worker) {
      Array& memory = memories_[worker];
      if (memory.size() < memory_size) memory = Array(dtype_of<Real>, {memory_size});
      const FlushDenormals flush;
      for (i64 item = task * items_per_task; item < std::min((task + 1) * items_per_task, items); ++item) {
        if (pass.checks_samples && is_flagged_) return;
        if (body(item, memory.data<Real>()) && pass.checks_samples) is_flagged_ = true;
      }
    });
  }

  void run_pieces(const IirPass& pass, StripPass<Real>& strips, const Axes& lines, i64 piece) {
    const i64 whole = pass.line.extent / piece;
    const Offsets step{piece * pass.line.stride[source], piece * pass.line.stride[target], 1};
    Axes pieces = lines;
    pieces.push_back({whole, step});
    strips.line = {piece, pass.line.stride};
    run_strips(pass, strips, pieces.in_memory_order(target), {}, pass.share / 2);
    strips.line.extent = pass.line.extent % piece;
    if (strips.line.extent > 0) {
      run_strips(pass, strips, lines, {whole * step[source], whole * step[target], whole}, 0);
    }
  }

  /// Filters lines in strips along one of their axes.
  void run_strips(const IirPass& pass, StripPass<Real>& strips, Axes lines, const Offsets& start,
                  double share) {
    const Axis across = take_row(lines);
    strips.spacing = across.stride;
    // Lines that lie side by side are read several cache lines at a time.
    const bool is_side_by_side = std::abs(across.stride[target]) < std::abs(strips.line.stride[target]);
    const i64 width = is_side_by_side ? widest_strip<Real> : narrow_strip;
    const i64 strips_across = ceil_div(across.extent, width);
    // Strips that share cache lines, as the channels of a picture do, go to one task.
    i64 interleaved = 1;
    for (const Axis& axis : lines) {
      if (std::abs(axis.stride[target]) < std::abs(across.stride[target])) interleaved *= axis.extent;
    }
    const i64 together = interleaved <= narrow_strip ? interleaved : 1;
    const i64 used = std::min(width, across.extent);
    run_items(pass, lines.count() * strips_across,
              round_up(ceil_div(samples_per_task, used * strips.line.extent), together),
              strip_memory<Real>(strips.line.extent, used), share, [&](i64 strip, Real* memory) {
                const i64 first = strip / together % strips_across * width;
                Offsets at = lines.offsets(strip / together / strips_across * together + strip % together);
                for (std::size_t i = 0; i < at.size(); ++i) at[i] += start[i] + first * across.stride[i];
                return filter_strip(strips, at, std::min(width, across.extent - first), memory);
              });
  }

  Job& job_;
  std::vector<Array> memories_;
  std::atomic<bool> is_flagged_ = false;
};

}  // namespace

std::unique_ptr<PassRunner> cpu_runner(Job& job, DType real) {
  if (real == DType::float32) return std::make_unique<CpuRunner<f32>>(job);
  return std::make_unique<CpuRunner<f64>>(job);
}

}  // namespace voxpace::gaussian_detail
