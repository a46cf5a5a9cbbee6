#include <algorithm>
#include <bit>
#include <functional>
#include <optional>
#include <vector>

#include "ops/diff/cpu/masks.hpp"
#include "ops/diff/cpu/rows.hpp"
#include "ops/diff/history/delta.hpp"

namespace voxpace::diff_detail::cpu {
namespace {

/// The first bit that is set from `bit` on; TILE_VOXELS if there is none.
i64 next_set_bit(const Mask& mask, i64 bit) {
  for (; bit < TILE_VOXELS; bit = round_up(bit + 1, WORD_BITS)) {
    if (const u32 rest = mask[bit / WORD_BITS] >> bit % WORD_BITS; rest != 0)
      return bit + std::countr_zero(rest);
  }
  return TILE_VOXELS;
}

/// The last bit that is set up to `bit`. There must be one.
i64 previous_set_bit(const Mask& mask, i64 bit) {
  for (;; bit -= bit % WORD_BITS + 1) {
    const u32 rest = mask[bit / WORD_BITS] << (WORD_BITS - 1 - bit % WORD_BITS);
    if (rest != 0) return bit - std::countl_zero(rest);
  }
}

/// Widens a footprint to the changes of a tile. A coordinate only grows until its axis wraps around, so the
/// first and the last change of each such period bound it.
void widen(Footprint& footprint, const Dims& shape, i64 origin, const Mask& changed) {
  const auto narrowed = [](i64 coordinate) {
    return static_cast<u32>(std::min<i64>(coordinate, LAST_COORDINATE));
  };
  const i64 first_change = next_set_bit(changed, 0);
  i64 stride = 1;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const i64 period = stride * shape[shape.size() - 1 - axis];
    i64 low = period;
    i64 high = 0;
    const auto spans_the_axis = [&] { return low < stride && high >= period - stride; };
    for (i64 bit = first_change; bit < TILE_VOXELS && !spans_the_axis();) {
      const i64 phase = (origin + bit) % period;
      const i64 end = std::min<i64>(bit + period - phase, TILE_VOXELS);
      low = std::min(low, phase);
      high = std::max(high, phase + previous_set_bit(changed, end - 1) - bit);
      bit = next_set_bit(changed, end);
    }
    footprint.low[axis] = std::min(footprint.low[axis], narrowed(low / stride));
    footprint.high[axis] = std::max(footprint.high[axis], narrowed(high / stride));
    stride = period;
  }
}

/// The part of a delta that one task makes.
class EncodedTiles {
 public:
  EncodedTiles() { std::ranges::fill(footprint_.low, LAST_COORDINATE); }

  /// `xors` is a whole tile, with a zero before it.
  template <class T>
  void add(const Region& region, i64 index, const T* xors) {
    static const std::array<T, TILE_VOXELS> zeros{};
    const auto differences = [&](const T* others) {
      Mask mask;
      find_mask(reinterpret_cast<const std::byte*>(xors), reinterpret_cast<const std::byte*>(others),
                sizeof(T), mask);
      return mask;
    };
    const Mask changed = differences(zeros.data());
    const TileCounts sparse = counts_of(changed);
    if (sparse.changes == 0) return;
    footprint_.changes += sparse.changes;
    widen(footprint_, region.extents(), index * TILE_VOXELS, changed);

    const Mask starts = differences(xors - 1);
    const TileCounts runs = counts_of(starts);
    const bool has_runs = runs.changes < sparse.changes;
    const TileCounts best = has_runs ? runs : sparse;
    const i64 voxels = std::min<i64>(region.voxels() - index * TILE_VOXELS, TILE_VOXELS);
    const bool is_whole = best.words * sizeof(u32) + best.changes * sizeof(T) >= voxels * sizeof(T);
    run_flags_.push_back(has_runs && !is_whole);
    if (is_whole) {
      list_.add_whole(index, voxels);
      append_values(xors, voxels);
      return;
    }
    list_.add(index, has_runs ? starts : changed);
    TileOffsets buffer;
    std::array<T, TILE_VOXELS> values;
    const auto offsets = read_offsets(list_.tiles() + list_.totals().dirty_tiles - 1, list_.words(), buffer);
    std::ranges::transform(offsets, values.begin(), [xors](u16 offset) { return xors[offset]; });
    append_values(values.data(), best.changes);
  }

  const Totals& totals() const { return list_.totals(); }
  const Footprint& footprint() const { return footprint_; }

  /// The tiles before these add up to `start`.
  void store(const Delta& delta, const Totals& start) const {
    list_.store(delta, start);
    std::ranges::copy(values_, delta.values().data() + start.changes * size_of(delta.dtype));
    std::ranges::copy(run_flags_, delta.run_flags().data<u8>() + start.dirty_tiles);
  }

 private:
  template <class T>
  void append_values(const T* values, i64 count) {
    const auto bytes = std::as_bytes(std::span(values, static_cast<std::size_t>(count)));
    values_.insert(values_.end(), bytes.begin(), bytes.end());
  }

  TileList list_;
  std::vector<std::byte> values_;
  std::vector<u8> run_flags_;
  Footprint footprint_{};
};

/// `find_xors(number, xors)` is called for each number below `tiles`. It fills a whole tile and returns its
/// index, which must grow with the number, or returns nothing.
template <class T, class FindXors>
Delta encode(Job& job, DType dtype, const Region& region, i64 tiles, double share,
             const FindXors& find_xors) {
  std::vector<EncodedTiles> parts(static_cast<std::size_t>(ceil_div(tiles, tiles_per_task)));
  job.parallel_for(std::ssize(parts), share, [&](i64 task, int) {
    std::array<T, 1 + TILE_VOXELS> buffer;
    buffer.front() = 0;
    T* const xors = buffer.data() + 1;
    for (i64 number = task * tiles_per_task; number < std::min(tiles, (task + 1) * tiles_per_task);
         ++number) {
      if (const std::optional<i64> index = find_xors(number, xors)) parts[task].add(region, *index, xors);
    }
  });
  std::erase_if(parts, [](const EncodedTiles& part) { return part.totals().changes == 0; });

  Delta delta{{dtype, region}};
  if (parts.empty()) return delta;
  std::vector<Totals> starts;
  starts.reserve(parts.size());
  for (const EncodedTiles& part : parts) {
    starts.push_back(delta.totals);
    delta.totals += part.totals();
    delta.include(part.footprint());
  }
  delta.storage = Array(DType::uint8, {delta.nbytes()});
  job.parallel_for(std::ssize(parts), 0, [&](i64 task, int) { parts[task].store(delta, starts[task]); });
  return delta;
}

}  // namespace

Delta make_delta(Job& job, const View& before, const View& after, const Region& region, double share) {
  const Rows old_rows(before);
  const Rows new_rows(after);
  return visit_size(size_of(after.dtype()), [&]<class T>(T) {
    const auto find_xors = [&](i64 tile, T* xors) -> std::optional<i64> {
      const i64 origin = tile * TILE_VOXELS;
      if (old_rows.has_same_bytes(new_rows, origin)) return std::nullopt;
      TileBuffer buffer;
      auto* const result = reinterpret_cast<std::byte*>(xors);
      const std::byte* old_values = old_rows.whole_tile(origin, result);
      std::transform(old_values, old_values + TILE_VOXELS * sizeof(T),
                     new_rows.whole_tile(origin, buffer.data()), result, std::bit_xor());
      return tile;
    };
    return encode<T>(job, after.dtype(), region, ceil_div(after.size(), TILE_VOXELS), share, find_xors);
  });
}

Delta to_delta(Job& job, const PatchData& patch) {
  if (patch.totals.changes == 0) return {{patch.dtype, patch.region}};
  return visit_size(size_of(patch.dtype), [&]<class T>(T) {
    const DirtyTile* tiles = patch.dirty_tiles().data<DirtyTile>();
    const u32* words = patch.words().data<u32>();
    const T* old_values = patch.values(Side::old_values).data<T>();
    const T* new_values = patch.values(Side::new_values).data<T>();
    const auto find_xors = [=](i64 number, T* xors) -> std::optional<i64> {
      std::fill_n(xors, TILE_VOXELS, T{0});
      TileOffsets buffer;
      i64 change = tiles[number].first_change;
      for (const u16 offset : read_offsets(tiles + number, words, buffer)) {
        xors[offset] = old_values[change] ^ new_values[change];
        ++change;
      }
      return tiles[number].index;
    };
    return encode<T>(job, patch.dtype, patch.region, patch.totals.dirty_tiles, 0, find_xors);
  });
}

}  // namespace voxpace::diff_detail::cpu
