#include <algorithm>
#include <atomic>
#include <optional>
#include <utility>

#include "core/system/denormals.hpp"
#include "ops/filter/gaussian/cpu/band.hpp"
#include "ops/filter/gaussian/cpu/carry_propagation.hpp"
#include "ops/filter/gaussian/cpu/fir.hpp"
#include "ops/filter/gaussian/cpu/resample.hpp"

namespace voxpace::gaussian_detail {
namespace {

// About a third of a millisecond.
constexpr i64 samples_per_task = 256 * KiB;

template <class Real>
class CpuRunner final : public PassRunner {
  using Phase = StripPass<Real>::Phase;

 public:
  explicit CpuRunner(Job& job) : job_(job) {}

  Zones flagged_zones() override { return zones_; }

  void run(const FirPass& pass) override {
    constexpr i64 row_bytes = 2 * KiB;
    constexpr i64 ring_bytes = 1 * MiB;
    constexpr i64 tallest = 256;
    constexpr i64 products_per_task = 64 * samples_per_task;
    FirTiles<Real> tiles{pass, Samples<Real>(pass.from, pass.layer), Samples<Real>(pass.to)};
    const std::vector<double> across_steps = pass.across_filter.step_weights();
    tiles.across_steps.assign(across_steps.begin(), across_steps.end());
    const std::vector<double> down_steps = pass.down_filter.step_weights();
    tiles.down_steps.resize((down_steps.size() + rows_at_once - 1) * rows_at_once);
    for (i64 i = 0; i < std::ssize(down_steps); ++i) {
      for (i64 y = 0; y < rows_at_once; ++y)
        tiles.down_steps[(i + y) * rows_at_once + y] = static_cast<Real>(down_steps[i]);
    }
    const i64 widest = std::min(row_bytes, ring_bytes / tiles.ring_rows()) / i64{sizeof(Real)};
    tiles.width = round_up(std::min(widest, pass.across.extent), tile_unit<Real>);
    const i64 products_per_row = tiles.width * (std::ssize(pass.across_filter.taps) + tiles.ring_rows());
    tiles.height = round_up(std::clamp<i64>(products_per_task / products_per_row, 1, tallest), rows_at_once);
    // In place, one tile would read the results of another above it.
    if (pass.from.bytes() == pass.to.bytes()) tiles.height = round_up(pass.down.extent, rows_at_once);

    const i64 across = ceil_div(pass.across.extent, tiles.width);
    const i64 down = ceil_div(pass.down.extent, tiles.height);
    const i64 products = products_per_row * std::min(tiles.height, pass.down.extent);
    run_items(pass, pass.others.count() * down * across, products_per_task / 8 / products, tiles.memory(),
              pass.share, [&](i64 tile, Real* memory) {
                const Offsets plane = pass.others.offsets(tile / across / down);
                const i64 top = tile / across % down * tiles.height;
                const i64 left = tile % across * tiles.width;
                const auto [first, last] = filter_tile(tiles, plane, top, left, memory);
                if (first > last) return Zones{0};
                const auto index_at = [&](i64 y, i64 x) {
                  return plane[counter] + y * pass.down.stride[counter] +
                         std::min(x, pass.across.extent - 1) * pass.across.stride[counter];
                };
                return zones_between(pass, index_at(first, left), index_at(last, left + tiles.width));
              });
  }

  void run(const BandPass& pass) override {
    constexpr i64 widest_strip = 2 * KiB / sizeof(Real);
    constexpr i64 buffer_size = 192 * KiB / sizeof(Real);
    constexpr i64 longest_window = 1024;
    const Band& band = pass.band;
    Axes lines = pass.slower;
    for (const Axis& axis : pass.faster) lines.push_back(axis);
    constexpr i64 shortest_resampled_row = 768;
    if (band.up * band.down > 1 && pass.line.stride[source] == 1 && pass.line.stride[target] == 1 &&
        std::max(pass.line.extent, pass.border.length) >= shortest_resampled_row)
      return resample_rows(pass, lines);

    const bool is_side_by_side = pass.faster.count() >= strip_unit<Real> / 2;
    const i64 width = std::min(
        is_side_by_side ? round_up(pass.faster.count(), strip_unit<Real>) : strip_unit<Real>, widest_strip);
    const i64 window = std::min(buffer_size / width, longest_window);
    // An even number, so that the results of each piece start on a cache line.
    const i64 periods =
        std::max<i64>((window - band.steps) / (BAND_ROWS * std::max(band.up, band.down)) / 2 * 2, 2);
    const i64 blocks = ceil_div(pass.line.extent, BAND_ROWS);
    const i64 piece = std::min(periods * band.up, blocks);
    if (piece == blocks) return run_pieces(pass, lines, width, piece, 0, 1, pass.share);

    // Too few lines to fill a vector give their place to the pieces that need no border.
    const i64 advance = band.start_of(piece);
    const i64 first_inner = ceil_div(std::max<i64>(-pass.first, 0), advance);
    const i64 end_inner = std::min((pass.border.length - pass.first - band.window_of(piece)) / advance,
                                   pass.line.extent / (piece * BAND_ROWS));
    if (lines.count() >= strip_unit<Real> / 2 || has_narrow_rows(pass) || end_inner - first_inner < 2)
      return run_pieces(pass, lines, width, piece, 0, ceil_div(blocks, piece), pass.share);
    run_pieces(pass, lines, width, piece, 0, first_inner, 0);
    run_pieces(pass, lines, width, piece, end_inner, ceil_div(blocks, piece), 0);
    const Offsets& stride = pass.line.stride;
    lines.push_back(
        {end_inner - first_inner,
         {advance * stride[source], piece * BAND_ROWS * stride[target], advance * stride[counter]}});
    run_pieces(pass, lines, width, piece, first_inner, first_inner + 1, pass.share);
  }

  void run(const IirPass& pass) override {
    StripPass<Real> strips{Samples<Real>(pass.from, pass.layer),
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
      return Zones{0};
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

  /// Whether a few lines lie side by side. It costs less to leave lanes idle than to pick such lines apart.
  static bool has_narrow_rows(const BandPass& pass) {
    constexpr i64 fewest_lines = 5;
    return pass.faster.size() == 1 && pass.faster.count() >= fewest_lines &&
           pass.faster.count() < strip_unit<Real> / 2;
  }

  static Zones zones_between(const PassArrays& pass, i64 first, i64 last) {
    const i32 shift = zone_shift(pass.from);
    return (Zones{2} << (last >> shift)) - (Zones{1} << (first >> shift));
  }

  /// Calls `body(item, memory)` for each item. It returns where it may have met non-finite samples. If many
  /// do, the pass gives up.
  void run_items(const PassArrays& pass, i64 items, i64 items_per_task, i64 memory_size, double share,
                 FunctionRef<Zones(i64, Real*)> body) {
    items_per_task = std::max<i64>(items_per_task, 1);
    const i64 most_flagged = 8 + items / 32;
    std::atomic<i64> flagged = 0;
    memories_.resize(static_cast<std::size_t>(job_.threads()));
    job_.parallel_for(ceil_div(items, items_per_task), share, [&](i64 task, int worker) {
      Array& memory = memories_[worker];
      if (memory.size() < memory_size) memory = Array::zeros(dtype_of<Real>, {memory_size});
      const FlushDenormals flush;
      for (i64 item = task * items_per_task; item < std::min((task + 1) * items_per_task, items); ++item) {
        if (pass.checks_samples && zones_ == all_zones) return;
        const Zones zones = body(item, memory.data<Real>());
        if (pass.checks_samples && zones != 0) zones_ |= ++flagged > most_flagged ? all_zones : zones;
      }
    });
  }

  void resample_rows(const BandPass& pass, const Axes& lines) {
    const RowResampling<Real> rows(pass);
    const i64 pieces = ceil_div(pass.line.extent, rows.piece_length());
    const i64 results = std::min(rows.piece_length(), pass.line.extent);
    const i64 window = rows.window_of(results);
    run_items(pass, lines.count() * pieces, samples_per_task / std::max(window, results), rows.memory(),
              pass.share, [&](i64 item, Real* memory) {
                const Offsets at = lines.offsets(item / pieces);
                const i64 first_result = item % pieces * rows.piece_length();
                if (!resample_piece(rows, at, first_result, memory)) return Zones{0};
                // Samples beyond the ends repeat others, which their own pieces flag.
                const auto index_at = [&](i64 position) {
                  return at[counter] +
                         std::clamp<i64>(position, 0, pass.border.length - 1) * pass.line.stride[counter];
                };
                const i64 first = rows.start_of(first_result);
                return zones_between(pass, index_at(first), index_at(first + window));
              });
  }

  /// Filters the pieces from `first` up to `end`, each of so many blocks, in strips along one axis of
  /// `lines`.
  void run_pieces(const BandPass& pass, Axes lines, i64 width, i64 blocks, i64 first, i64 end, double share) {
    if (first == end) return;
    const Axis across = has_narrow_rows(pass) ? lines.take_fastest() : take_row(lines);
    const i64 strips_across = ceil_div(across.extent, width);
    width = round_up(ceil_div(across.extent, strips_across), strip_unit<Real>);
    // An odd number of cache lines, so that rows do not fight over the same sets.
    const BandStrips<Real> strips{pass,
                                  Samples<Real>(pass.from, pass.layer),
                                  Samples<Real>(pass.to),
                                  {pass.band.table.begin(), pass.band.table.end()},
                                  across.stride,
                                  width + (width > strip_unit<Real> ? strip_unit<Real> / 2 : 0)};
    // An item is the strips that one BandPiece is made for.
    const i64 strip_count = lines.count() * strips_across;
    const i64 samples = width * std::max(pass.band.window_of(blocks), blocks * BAND_ROWS);
    const i64 together = ceil_div(samples_per_task / 4, samples);
    const i64 groups = ceil_div(strip_count, together);
    const BandPiece<Real> first_piece(pass, first * blocks, blocks);
    const auto strip_at = [&](i64 index) {
      if (index == strip_count) return Strip{};
      const i64 line = index % strips_across * width;
      Strip strip{lines.offsets(index / strips_across), std::clamp<i64>(across.extent - line, 0, width)};
      for (std::size_t i = 0; i < strip.start.size(); ++i) strip.start[i] += line * across.stride[i];
      return strip;
    };
    run_items(pass, (end - first) * groups, 2, strips.memory(blocks), share, [&](i64 item, Real* memory) {
      std::optional<BandPiece<Real>> later_piece;
      const BandPiece<Real>& piece =
          item < groups ? first_piece : later_piece.emplace(pass, (first + item / groups) * blocks, blocks);
      Zones zones = 0;
      const i64 first_strip = item % groups * together;
      Strip next = strip_at(first_strip);
      for (i64 index = first_strip; index < std::min(first_strip + together, strip_count); ++index) {
        const Strip strip = std::exchange(next, strip_at(index + 1));
        const auto& [at, count] = strip;
        if (count == 0 || !filter_piece(strips, piece, strip, next, memory)) continue;
        const i64 last = std::min(piece.first + piece.count, pass.border.length - 1);
        zones |= zones_between(
            pass, at[counter] + std::min(piece.first, last) * pass.line.stride[counter],
            std::min(at[counter] + (count - 1) * across.stride[counter] + last * pass.line.stride[counter],
                     pass.from.size() - 1));
      }
      return zones;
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
                return filter_strip(strips, at, std::min(width, across.extent - first), memory) ? all_zones
                                                                                                : 0;
              });
  }

  Job& job_;
  std::vector<Array> memories_;
  std::atomic<Zones> zones_ = 0;
};

}  // namespace

std::unique_ptr<PassRunner> cpu_runner(Job& job, DType real) {
  if (real == DType::float32) return std::make_unique<CpuRunner<f32>>(job);
  return std::make_unique<CpuRunner<f64>>(job);
}

}  // namespace voxpace::gaussian_detail
