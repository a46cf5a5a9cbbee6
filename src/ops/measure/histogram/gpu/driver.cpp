#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "core/shape.hpp"
#include "kernels/histogram_collect.hpp"
#include "kernels/histogram_count.hpp"
#include "kernels/histogram_range.hpp"
#include "ops/measure/histogram/samples.hpp"

namespace voxpace::histogram_detail {
namespace {

#include "ops/measure/histogram/gpu/bin_rule.h"
#include "ops/measure/histogram/gpu/tiling.h"

constexpr int group_size = 256;
constexpr i64 most_copies = 32;
/// Enough local memory for all the copies of 256 bins and their edges. Some devices have only 8192 words.
constexpr i64 most_local_words = 9216;
/// What find_range needs beside its counts.
constexpr i64 words_for_ends = 1024;
/// Bins are cut into bands while a sample, read once for each, makes at most this many bytes. That allows all
/// 16-bit values on any device.
constexpr i64 most_banded_bytes = 18;
/// A group clears and flushes its counts once for each tile, so tiles are long if there are enough.
constexpr i64 most_tile_bytes = 256 * KiB;
constexpr i64 tiles_per_compute_unit = 4;
/// Samples are collected if that leaves this many times fewer, and each compute unit has this many rounds.
constexpr i64 least_shrinking = 8;
constexpr i64 least_collected_rounds = 8;
/// A lone count takes a whole line of the cache, so that the next counts start on one.
constexpr i64 line_words = 32;
/// Those of float32 quantiles.
constexpr i64 usual_reads = 3;

// How much longer the costliest data takes than the cheapest. Samples that are left out cost no atomic, and
// those that miss the cache cost one in device memory.
constexpr double local_cost_spread = 4;
constexpr double cached_cost_spread = 32;

i64 packs_per_item(DType dtype) { return size_of(dtype) < 4 ? 2 : 4; }

DType key_type(DType dtype) { return size_of(dtype) == 8 ? DType::uint64 : DType::uint32; }

i64 local_words(const Job& job) { return std::min(job.device().local_memory / 4, most_local_words); }

/// The exponent of the greatest power of two that is no more than a count.
int bits_within(i64 count) { return static_cast<int>(std::bit_width(static_cast<u64>(count))) - 1; }

i64 round_bytes(DType dtype) { return group_size * packs_per_item(dtype) * pack_bytes; }

i64 all_rounds(const Box& box) { return ceil_div(box.values.nbytes(), round_bytes(box.values.dtype())); }

/// The rounds of a tile, if this many work-groups take each.
i64 rounds_for(const Job& job, const Box& box, i64 groups = 1) {
  const i64 longest = groups * most_tile_bytes / round_bytes(box.values.dtype());
  return std::min(ceil_div(groups * all_rounds(box), job.device().compute_units * tiles_per_compute_unit),
                  longest);
}

Tiling next_tiling(const Box& box, i64 rounds) {
  box.was_read_forwards = !box.was_read_forwards;
  return {box.values.size(), ceil_div(all_rounds(box), rounds), static_cast<i32>(rounds),
          box.was_read_forwards ? 1 : 0};
}

/// Defines what samples.cl needs.
gpu::Kernel kernel_for(const gpu::KernelSource& source, const char* name, const Box& box) {
  const DType dtype = box.values.dtype();
  constexpr std::array mask_words{"Pack", "u64", "u32", "u16"};
  return {source,
          name,
          group_size,
          {{"Bits", visit_size(size_of(dtype), []<class Bits>(Bits) { return dtype_of<Bits>; })},
           {"Key", key_type(dtype)},
           {"IS_FLOAT", is_float(dtype)},
           {"KEY_RULE", initialiser_of(key_rule(dtype == DType::boolean ? DType::uint8 : dtype))},
           {"HAS_MASK", box.mask.has_value()},
           {"MASK_WORD", mask_words.at(std::countr_zero(static_cast<u64>(size_of(dtype))))},
           {"PACKS_PER_ITEM", packs_per_item(dtype)}}};
}

int method_for(const Job& job, DType dtype, const Bins& bins) {
  if (bins.starts.empty()) {
    if (dtype == DType::float64) job.require_float64("rounding float64");
    return BY_ROUNDING;
  }
  if (bins.ruler && (dtype != DType::float64 || job.device().has_float64)) return BY_RULER;
  if (bins.per_window == 1) return BY_SEARCH;
  if (bins.starts.size() == 1) return BY_ONE_WINDOW;
  return bins.starts.size() <= MOST_PREFIXES ? BY_PREFIXES : BY_SEARCH;
}

/// How many bands the bins are cut into.
i32 bands_of(const Job& job, DType dtype, const Bins& bins, int method) {
  const i64 bands = ceil_div(bins.count, local_words(job) - 1);
  return method == BY_ONE_WINDOW && bands * size_of(dtype) <= most_banded_bytes ? static_cast<i32>(bands) : 1;
}

BinRule rule_of(const Bins& bins, int method, i32 bands) {
  BinRule rule{.first_key = bins.keys.first,
               .last_key = bins.keys.last,
               .span = bins.span,
               .low_bits = std::countr_one(bins.span),
               .bins = static_cast<i32>(bins.count),
               .windows = static_cast<i32>(bins.starts.size()),
               .shift = bins.shift,
               .per_window = static_cast<i32>(bins.per_window),
               .offset = bins.ruler.value_or(Ruler{}).offset + (method == BY_RULER ? 0.5F : 0),
               .band_bins = static_cast<i32>(ceil_div(bins.count, bands)),
               .bands = bands};
  for (i32 i = 0; method == BY_PREFIXES && i < MOST_PREFIXES; ++i)
    rule.prefixes[i] = bins.starts[std::min(i, rule.windows - 1)] >> rule.low_bits;
  return rule;
}

/// How many copies of each count fit local memory, beside a ruler's keys. With 0 the bins do not fit.
i32 copies_of(const Job& job, DType dtype, const BinRule& rule, int method) {
  const i64 key_words = method == BY_RULER ? rule.bins * size_of(key_type(dtype)) / 4 : 0;
  const i64 fitting = std::clamp<i64>((local_words(job) - key_words) / (rule.band_bins + 1), 0, most_copies);
  return static_cast<i32>(std::bit_floor(static_cast<u64>(fitting)));
}

/// What a count reads and writes on the device.
struct Tables {
  View starts;
  /// Zeros.
  View totals;
};

/// One launch clears the counts of several reads.
View take_zeros(Job& job, const Box& box, i64 count) {
  if (box.zeros.size() < count)
    box.zeros = job.allocate_zeros(DType::uint32, {std::max(count, usual_reads * local_bins)});
  return std::exchange(box.zeros, box.zeros.sliced(0, count, box.zeros.size())).sliced(0, 0, count);
}

Tables make_tables(Job& job, const Box& box, const Bins& bins, int method) {
  if (method != BY_RULER && method != BY_SEARCH) return {.totals = take_zeros(job, box, bins.count)};
  const DType dtype = box.values.dtype();
  // One transfer brings both.
  const i64 start_words = std::ssize(bins.starts) * size_of(key_type(dtype)) / 4;
  const Array host = Array::zeros(DType::uint32, {start_words + bins.count});
  visit_size(size_of(key_type(dtype)),
             [&]<class Key>(Key) { std::ranges::copy(bins.starts, host.data<Key>()); });
  const Array both = job.to_device(host);
  return {both.sliced(0, 0, start_words), both.sliced(0, start_words, both.size())};
}

void launch_count(Job& job, const Box& box, const Bins& bins, int method, const Tables& tables,
                  double share) {
  const DType dtype = box.values.dtype();
  const BinRule rule = rule_of(bins, method, bands_of(job, dtype, bins, method));
  const i32 copies = copies_of(job, dtype, rule, method);
  const bool bins_fit = copies > 0;
  const bool uses_ruler = method == BY_RULER || method == BY_ROUNDING;
  const bool needs_float64 = uses_ruler && dtype == DType::float64;
  gpu::Kernel kernel = kernel_for(kernels::histogram_count, "count_bins", box);
  kernel.define({"METHOD", method})
      .define({"BINS_FIT", bins_fit})
      .define({"PREFIXES", method == BY_PREFIXES && bins.starts.size() == 2 ? 2 : int{MOST_PREFIXES}})
      .define({"LOCAL_WORDS", local_words(job)})
      .define({"CACHE_BITS", bits_within(local_words(job) / 2)})
      .define({"Real", needs_float64 ? DType::float64 : DType::float32})
      .define({"real_from_bits", needs_float64 ? "f64_from_bits" : "f32_from_bits"});

  const Tiling tiling = next_tiling(box, rounds_for(job, box, rule.bands));
  const double search_steps = method == BY_SEARCH ? std::bit_width(bins.starts.size()) : 0;
  const gpu::Pass pass{
      .tiles = tiling.tiles * rule.bands,
      .tile_cost = tiling.rounds * (1 + search_steps),
      .cost_spread = bins_fit && method != BY_SEARCH ? local_cost_spread : cached_cost_spread,
      .order = gpu::Order::shuffled_if_cut,
      .share = share};
  const Ruler ruler = uses_ruler ? bins.ruler.value_or(Ruler{}) : Ruler{};
  const auto launch = [&]<class Real>(Real) {
    job.launch(kernel, pass, box.values, box.mask.value_or(View{}), tiling, rule, tables.starts,
               static_cast<Real>(ruler.prescale), static_cast<Real>(ruler.origin),
               static_cast<Real>(ruler.scale), 4 * copies, tables.totals);
  };
  needs_float64 ? launch(f64{}) : launch(f32{});
}

}  // namespace

KeyRange range_on_gpu(Job& job, const Box& box, const KeyRange& within, Counts* key_counts, double share) {
  const DType key = key_type(box.values.dtype());
  const Tiling tiling = next_tiling(box, rounds_for(job, box));
  const Array ends = job.allocate_for_host(key, {tiling.tiles, 2});
  gpu::Kernel kernel = kernel_for(kernels::histogram_range, "find_range", box);
  const int low_bits = key_counts != nullptr ? bits_within(local_words(job) - words_for_ends) : 0;
  kernel.define({"warp_min_key", key == DType::uint64 ? "warp_min_u64" : "warp_min_u32"})
      .define({"LOW_BITS", low_bits});
  const View totals = key_counts != nullptr ? take_zeros(job, box, i64{1} << low_bits) : View{};
  job.launch(kernel,
             {.tiles = tiling.tiles,
              .tile_cost = static_cast<double>(tiling.rounds),
              .cost_spread = key_counts != nullptr ? local_cost_spread : 1,
              .share = share},
             box.values, box.mask.value_or(View{}), tiling, within.first, within.last, ends, totals);

  if (key_counts != nullptr) key_counts->add(Counts(job.to_host(totals)));
  const Array found = job.to_host(ends);
  std::array least{~u64{0}, ~u64{0}};
  visit_size(size_of(key), [&]<class Key>(Key) {
    const Key* const distances = found.data<Key>();
    for (i64 tile = 0; tile < found.size(); tile += 2)
      least = {std::min<u64>(least[0], distances[tile]), std::min<u64>(least[1], distances[tile + 1])};
  });
  return range_at_distances(within, least[0], least[1]);
}

std::optional<Box> collect_on_gpu(Job& job, const Box& box, const Bins& bins, i64 samples) {
  const DType dtype = box.values.dtype();
  const bool pays = all_rounds(box) >= job.device().compute_units * least_collected_rounds &&
                    samples <= std::min(box.values.size() / least_shrinking, most_samples_at_once);
  if (!pays || bins.starts.size() > MOST_PREFIXES ||
      samples * size_of(dtype) > job.session().available_bytes() / 2)
    return std::nullopt;
  // A tile's samples must all fit local memory, beside two words.
  const i64 rounds = (local_words(job) - 2) * 4 / round_bytes(dtype);
  const Tiling tiling = next_tiling(box, rounds);
  const View total = take_zeros(job, box, line_words);
  const Array collected = job.allocate(dtype, {samples});
  job.launch(kernel_for(kernels::histogram_collect, "collect", box).define({"ROUNDS", rounds}),
             {.tiles = tiling.tiles, .cost_spread = local_cost_spread, .order = gpu::Order::shuffled_if_cut},
             box.values, box.mask.value_or(View{}), tiling, rule_of(bins, BY_PREFIXES, 1), total,
             static_cast<u32>(samples), collected);
  return Box{.values = collected, .zeros = box.zeros};
}

void count_on_gpu(Job& job, const Box& box, const Bins& bins, Counts& counts, double share) {
  if (const i64 size = box.values.size(); size > most_samples_at_once) {
    const i64 middle = round_up(size / 2, pack_bytes);
    for (const auto& [start, stop] : {std::pair<i64, i64>(0, middle), {middle, size}}) {
      const auto mask = box.mask ? std::optional(box.mask->sliced(0, start, stop)) : std::nullopt;
      count_on_gpu(job, {box.values.sliced(0, start, stop), mask}, bins, counts, share / 2);
    }
    return;
  }
  const int method = method_for(job, box.values.dtype(), bins);
  const Tables tables = make_tables(job, box, bins, method);
  launch_count(job, box, bins, method, tables, share);
  counts.add(Counts(job.to_host(tables.totals)));
}

}  // namespace voxpace::histogram_detail
