#include <algorithm>
#include <memory>

#include "core/shape.hpp"
#include "ops/filter/morphology/cpu/tile_buffer.hpp"

namespace voxpace::morphology_detail {
namespace {

/// One thread's work on the tiles of a pass.
class TileFilter {
 public:
  TileFilter(const Pass& pass, const View& input, const View& out)
      : pass_(pass),
        tiling_(pass.tiling),
        input_(input),
        out_(out),
        functions_(row_functions(pass.sample_bits)),
        buffer_(pass),
        row_bytes_(round_up(buffer_.bytes_of(tiling_.core[X]), vector_bytes)),
        zeros_(Array::zeros(DType::uint8, {row_bytes_})),
        results_(DType::uint8, {pass.fragments.empty() ? 1 : tiling_.core[Z] * tiling_.core[Y], row_bytes_}) {
  }

  void run(i64 index) {
    tile_ = tile_at(&tiling_, index);
    next_tile_ = tile_at(&tiling_, std::min(index + 1, pass_.tile_count - 1));
    pass_.fragments.empty() ? run_box() : run_chords();
  }

 private:
  /// The slowest axis goes first, as that frees the later steps of the most halo. The last step is taken on
  /// the way out.
  void run_box() {
    constexpr i32 windows_joined = 4;
    const Bounds& box = pass_.box;
    buffer_.load(input_, tile_, tile_.image, box);
    const i32 plane = tiling_.height * tiling_.pitch;
    buffer_.grow_windows(0, static_cast<i32>(box.span[Z]) * plane, plane);
    buffer_.grow_windows(0, static_cast<i32>(box.span[Y]) * tiling_.pitch, tiling_.pitch);

    const auto span = static_cast<i32>(box.span[X]);
    i32 length = tiling_.channels;
    while (length * windows_joined <= span) length *= windows_joined;
    const i32 last = span + tiling_.channels - length;
    buffer_.grow_windows(0, span - last, tiling_.channels);
    offsets_.clear();
    for (i32 offset = 0; offset < last + length; offset += length)
      offsets_.push_back(buffer_.skew() + std::min(offset, last));
    take_taps(true, true);
  }

  void run_chords() {
    const auto outer_rank = static_cast<i32>(pass_.outer_axes.size());
    for (const Fragment& fragment : pass_.fragments) {
      buffer_.load(fragment.reads_result != 0 ? out_ : input_, tile_,
                   source_image(pass_.outer_axes.data(), outer_rank, &fragment, tile_.image),
                   fragment.bounds);
      i32 span = 0;
      for (i32 tap = fragment.first_tap; tap < fragment.end_tap;) {
        const bool is_first = tap == 0;
        buffer_.grow_windows(span, pass_.taps[tap].span, pass_.chord_stride);
        span = pass_.taps[tap].span;
        offsets_.clear();
        for (; tap < fragment.end_tap && pass_.taps[tap].span == span; ++tap)
          offsets_.push_back(pass_.taps[tap].offset);
        take_taps(is_first, tap == std::ssize(pass_.taps));
      }
    }
  }

  /// Raises the results to the keys at offsets_. The last time, it stores them, and meanwhile asks for the
  /// next row of results and for the next tile's samples.
  void take_taps(bool is_first, bool is_last) {
    const i64 bytes = buffer_.bytes_of(tile_.extent[X]);
    const i64 row_step = buffer_.bytes_of(tiling_.row_stride);
    const u8* kept = is_first ? zeros_.data<u8>() : results_.data<u8>();
    u8* row = results_.data<u8>();
    for (i32 z = 0; z < tile_.extent[Z]; ++z) {
      u8* stored = out_.data<u8>() + start_of(tile_, z);
      const u8* next_input = input_.data<const u8>() + start_of(next_tile_, z);
      for (i32 y = 0; y < tile_.extent[Y]; ++y, stored += row_step, next_input += row_step) {
        functions_.maximum(row, kept, buffer_.key_at(flat_distance(&tiling_, z, y, 0)), offsets_, bytes,
                           is_last ? Upcoming{next_input, stored + row_step} : Upcoming{});
        if (is_last) functions_.to_samples(stored, row, bytes, pass_.keys);
        kept += is_first ? 0 : row_bytes_;
        row += is_last ? 0 : row_bytes_;
      }
    }
  }

  /// The byte at which a plane of a core starts in the arrays.
  i64 start_of(const Tile& tile, i32 z) const {
    return buffer_.bytes_of(row_start(&tiling_, tile.image, tile.origin[Z] + z, tile.origin[Y]) +
                            tile.origin[X]);
  }

  const Pass& pass_;
  const Tiling& tiling_;
  const View& input_;
  const View& out_;
  RowFunctions functions_;
  TileBuffer buffer_;
  i64 row_bytes_;
  Array zeros_;
  /// The keys of the core's rows so far.
  Array results_;
  std::vector<i32> offsets_;
  Tile tile_{};
  Tile next_tile_{};
};

void run_pass(Job& job, const Pass& pass, const View& input, const View& out, double share) {
  // A thread fetches its next tile ahead, so tasks have several, as long as there are enough tasks.
  constexpr double task_cost = 4e6;
  constexpr i64 enough_tasks = 64;
  const i64 per_task = std::max<i64>(
      std::min(static_cast<i64>(task_cost / pass.tile_cost), pass.tile_count / enough_tasks), 1);
  std::vector<std::unique_ptr<TileFilter>> filters(job.threads());
  job.parallel_for(ceil_div(pass.tile_count, per_task), share, [&](i64 task, int worker) {
    if (!filters[worker]) filters[worker] = std::make_unique<TileFilter>(pass, input, out);
    const i64 end = std::min((task + 1) * per_task, pass.tile_count);
    for (i64 tile = task * per_task; tile < end; ++tile) filters[worker]->run(tile);
  });
}

void subtract_from(Job& job, DType dtype, const View& minuend, const View& values, double share) {
  constexpr i64 task_elements = 256 * KiB;
  job.parallel_for(ceil_div(values.size(), task_elements), share, [&](i64 task, int /*worker*/) {
    const i64 first = task * task_elements;
    subtract_range(dtype, minuend, values, first, std::min(task_elements, values.size() - first));
  });
}

TileLimits tile_limits(const DeviceInfo& /*device*/) {
  return {.packs = 4 * MiB / pack_bytes,
          .rows = 8192,
          .cached_packs = 256 * KiB / pack_bytes,
          .least_packs = 0,
          .pitch_unit = vector_bytes / pack_bytes,
          .column_block = {},
          .tile_cost = 2000,
          .row_cost = 300};
}

}  // namespace

const Runner cpu_runner{tile_limits, run_pass, subtract_from};

}  // namespace voxpace::morphology_detail
