#include <algorithm>
#include <array>
#include <numeric>

#include "ops/segment/components/cpu/words.hpp"

// Besides vectors, each instruction set brings its own ways to count and shift bits.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/segment/components/cpu/steps.cpp"
#include <hwy/foreach_target.h>  // before highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace voxpace::components_detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

HWY_INLINE i32 popcount_word(Word bits) { return static_cast<i32>(hwy::PopCount(bits)); }

#define FUNCTION HWY_INLINE
#define GLOBAL
#define UNROLL
// clang-format off
#include "ops/segment/components/values.h"
#include "ops/segment/components/runs.h"
#include "ops/segment/components/union_find.h"
#include "ops/segment/components/links.h"
// clang-format on
#undef UNROLL
#undef GLOBAL
#undef FUNCTION

RunIndex index_of(const Runs& runs) {
  return {runs.set.words.data<Word>(), runs.starts.data<Word>(), runs.runs_before.data<u32>()};
}

/// The samples of a word, from `values` on, whose bits differ from their predecessors'.
template <class T>
Word differing_bits(const T* values) {
  const hn::CappedTag<T, WORD_BITS> d;
  Word equal = 0;
  for (std::size_t lane = 0; lane < WORD_BITS; lane += hn::Lanes(d)) {
    Word bits = 0;
    hn::StoreMaskBits(d, hn::Eq(hn::LoadU(d, values + lane), hn::LoadU(d, values + lane - 1)),
                      reinterpret_cast<u8*>(&bits));
    equal |= bits << lane;
  }
  return ~equal;
}

/// Of the samples that are set and follow one that is, those with another value.
Word value_changes(const Runs& runs, const Links& links, i32 word) {
  const Word* const set = runs.set.words.data<Word>();
  const u8* const values = links.values.data<const u8>();
  const ValueType type = links.value_type;
  const i64 first = i64{word} * WORD_BITS;
  Word changes = set[word] & after_set(set, word);
  if (changes != 0 && word > 0 && word + 1 < runs.words()) {
    const u8* const own = values + first * type.size;
    changes &=
        visit_size(type.size, [&]<class T>(T) { return differing_bits(reinterpret_cast<const T*>(own)); });
    if (!is_float(links.values.dtype())) return changes;
  }
  for (Word rest = changes; rest != 0; rest &= rest - 1) {
    const i64 at = first + index_of_lowest(rest);
    if (value_key(values, at, type) == value_key(values, at - 1, type))
      changes ^= rest & through_lowest(rest);
  }
  return changes;
}

void count_range(const Runs& runs, const Links& links, i32 begin, i32 end) {
  const u32 row_length = runs.grid.row_length;
  const Word* const set = runs.set.words.data<Word>();
  Word* const starts = runs.starts.data<Word>();
  u32* const counts = runs.runs_before.data<u32>();
  const bool by_value = links.value_type.size > 0;
  for (i32 word = begin; word < end; ++word) {
    starts[word] = run_starts(set, row_length, word, by_value ? value_changes(runs, links, word) : 0);
    counts[word] = static_cast<u32>(popcount_word(starts[word]));
  }
}

/// For the words from `begin` on, the samples that are first along any of `lower_axes`, or last along any of
/// `upper_axes`. It steps from one face to the next, which spares most words a division.
void mark_faces(const Grid& grid, i32 begin, u32 lower_axes, u32 upper_axes, std::span<Word> faces) {
  std::ranges::fill(faces, 0);
  for (i32 axis = 0; axis < grid.rank; ++axis) {
    const u32 stride = grid.stride[axis];
    const u32 period = grid.stride[axis + 1];
    for (const bool is_upper : {false, true}) {
      if (((is_upper ? upper_axes : lower_axes) >> axis & 1) == 0) continue;
      for (u32 i = 0; i < faces.size();) {
        const u32 position = (static_cast<u32>(begin) + i) * WORD_BITS + (is_upper ? stride : 0);
        faces[i] |= periodic_bits(position, stride, period);
        const u32 next_phase = (position + WORD_BITS) % period;
        i += 1 + (next_phase < stride ? 0 : (period - next_phase) / WORD_BITS);
      }
    }
  }
}

void unite_range(const Runs& runs, const Links& links, i32 begin, i32 end) {
  const Grid grid = runs.grid;
  const RunIndex index = index_of(runs);
  const u8* const values = links.values.data<const u8>();
  const ValueType type = links.value_type;
  u32* const parents = runs.ids.data<u32>();
  std::array<Word, range_length> face_words;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const std::span faces(face_words.data(), static_cast<std::size_t>(end - begin));

  if (links.with_outside) {
    mark_faces(grid, begin, grid.lower_borders, grid.upper_borders, faces);
    if (grid.is_all_border != 0) std::ranges::fill(faces, ~Word{0});
    for (i32 word = begin; const Word border : faces) {
      if (border != 0) unite_with_outside(parents, own_window(index, word), border);
      ++word;
    }
  }

  // Listing the words that have runs spares each neighbour a branch that is hard to foresee.
  std::array<i32, range_length> list;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  std::size_t listed = 0;
  for (i32 word = begin; word < end; ++word) {
    list[listed] = word;
    listed += (index.set[word] | after_set(index.set, word)) != 0 ? 1 : 0;
  }
  for (const Neighbour neighbour : links.neighbours) {
    mark_faces(grid, begin, neighbour.back_axes, neighbour.forward_axes, faces);
    for (const i32 word : std::span(list.data(), listed)) {
      const Word has_row = ~faces[static_cast<std::size_t>(word - begin)];
      unite_links(parents, links_to_row(index, grid.row_length, word, neighbour, has_row, values, type));
    }
  }
}

void find_firsts_in_range(const Runs& runs, u32* firsts, i32 begin, i32 end) {
  const Grid grid = runs.grid;
  const RunIndex index = index_of(runs);
  const u32* id = runs.ids.data<u32>() + index.runs_before[begin] + 1;
  for (i32 word = begin; word < end; ++word) {
    for (Word rest = index.starts[word]; rest != 0; rest &= rest - 1, ++id) {
      const u32 place = c_order_place(&grid, static_cast<u32>(word * WORD_BITS + index_of_lowest(rest)));
      for (u32 least = stale_peek32(firsts + *id); place < least;)
        least = atomic_cas32(firsts + *id, least, place);
    }
  }
}

/// Replaces each key with its rank among them all. They are distinct, and fit so many words of bits.
void rank_keys(std::span<u32> keys, std::size_t words) {
  std::vector<Word> marks(words);
  std::vector<u32> marks_before(words);
  for (const u32 key : keys) marks[key / WORD_BITS] |= Word{1} << key % WORD_BITS;
  for (std::size_t word = 1; word < words; ++word)
    marks_before[word] = marks_before[word - 1] + static_cast<u32>(popcount_word(marks[word - 1]));
  for (u32& key : keys) key = bits_before(marks.data(), marks_before.data(), key);
}

void read_line(const Runs& runs, i64 start, i64 step, std::span<i32> out) {
  const RunIndex index = index_of(runs);
  const u32* const ids = runs.ids.data<u32>();
  for (i32& id : out) {
    id = id_at(index, ids, static_cast<u32>(start));
    start += step;
  }
}

void find_outside_in_range(const Runs& runs, const View& table, Word* out, i32 begin, i32 end) {
  const RunIndex index = index_of(runs);
  const u32* const ids = runs.ids.data<u32>();
  const i64* const entries = table.data<const i64>();
  const hn::CappedTag<u32, most_id_lanes> d;
  for (i32 word = begin; word < end; ++word) {
    // Holes are rare, and one vector of ids usually shows that a word has none.
    Word zeros = 0;
    hn::StoreMaskBits(d, hn::Eq(hn::LoadU(d, ids + index.runs_before[word]), hn::Zero(d)),
                      reinterpret_cast<u8*>(&zeros));
    const bool has_no_hole = index_of_lowest(~zeros) > popcount_word(index.starts[word]);
    out[word] = has_no_hole ? index.set[word] : outside_bits(index, word, ids, entries, table.size() > 0);
  }
}

/// The ids of whole words. Each vector of them is a shuffle of the ids from that of its first sample on.
void paint_words(const Runs& runs, i32 begin, i32 end, u32* out) {
  const hn::CappedTag<u32, most_id_lanes> d;
  const hn::RebindToSigned<decltype(d)> indices;
  const auto lanes = static_cast<i32>(hn::Lanes(d));
  const RunIndex index = index_of(runs);
  const u32* const ids = runs.ids.data<u32>();
  for (i32 word = begin; word < end; ++word, out += WORD_BITS) {
    const Word set = index.set[word];
    if (set == 0) {
      for (i32 first = 0; first < WORD_BITS; first += lanes) hn::StoreU(hn::Zero(d), d, out + first);
      continue;
    }
    const Word starts = index.starts[word];
    const u32* const earlier = ids + index.runs_before[word];
    HWY_UNROLL(8)
    for (i32 first = 0; first < WORD_BITS; first += lanes) {
      const auto nearby = hn::LoadU(d, earlier + popcount_word(starts << (WORD_BITS - 1 - first)));
      const auto choice =
          hn::LoadU(indices, starts_through[starts >> first >> 1 & low_bits(lanes - 1)].data());
      const Word bits = set >> first;
      const auto is_set = hn::LoadMaskBits(d, reinterpret_cast<const u8*>(&bits));
      const auto found = hn::TableLookupLanes(nearby, hn::IndicesFromVec(d, choice));
      hn::StoreU(hn::IfThenElseZero(is_set, found), d, out + first);
    }
  }
}

template <class Label>
HWY_NOINLINE void convert_ids(const u32* HWY_RESTRICT ids, i64 count, const View& table,
                              Label* HWY_RESTRICT out) {
  if (table.size() == 0) {
    for (i64 i = 0; i < count; ++i) out[i] = static_cast<Label>(ids[i]);
  } else if constexpr (sizeof(Label) == sizeof(i64)) {
    const i64* const entries = table.data<const i64>();
    for (i64 i = 0; i < count; ++i) out[i] = static_cast<Label>(entries[ids[i]]);
  }
}

/// Only 64-bit labels may have a table.
void paint_range(const Runs& runs, const View& table, const View& out, i32 begin, i32 end) {
  if (size_of(out.dtype()) == sizeof(u32)) {
    const i32 whole_end = std::min(end, runs.grid.size / WORD_BITS);
    paint_words(runs, begin, whole_end, out.data<u32>() + i64{begin} * WORD_BITS);
    begin = whole_end;
  }
  // Other types, and a last partial word, go through a buffer.
  constexpr i32 buffer_words = 16;
  std::array<u32, std::size_t{buffer_words} * WORD_BITS> buffer{};
  for (; begin < end; begin += buffer_words) {
    const i32 stop = std::min(begin + buffer_words, end);
    const i64 first = i64{begin} * WORD_BITS;
    const i64 count = std::min(i64{stop} * WORD_BITS, out.size()) - first;
    paint_words(runs, begin, stop, buffer.data());
    visit_size(size_of(out.dtype()), [&]<class Label>(Label) {
      convert_ids(buffer.data(), count, table, out.data<Label>() + first);
    });
  }
}

}  // namespace voxpace::components_detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxpace::components_detail {

HWY_EXPORT(count_range);
HWY_EXPORT(unite_range);
HWY_EXPORT(find_firsts_in_range);
HWY_EXPORT(rank_keys);
HWY_EXPORT(read_line);
HWY_EXPORT(find_outside_in_range);
HWY_EXPORT(paint_range);

namespace {

/// Calls `visit(begin, end)` for ranges that cover `count` words or runs, in parallel.
void for_ranges(Job& job, i64 count, double share, FunctionRef<void(i32, i32)> visit,
                i64 length = range_length) {
  job.parallel_for(ceil_div(count, length), share, [&](i64 task, int /*worker*/) {
    visit(static_cast<i32>(task * length), static_cast<i32>(std::min(count, (task + 1) * length)));
  });
}

/// For loops that do next to nothing for each run.
constexpr i64 long_range = 256 * KiB;

template <class Entry>
void replace_ids(Job& job, const Runs& runs, const Entry* table, double share) {
  u32* const ids = runs.ids.data<u32>();
  const auto replace = [&](i32 begin, i32 end) {
    std::transform(ids + begin, ids + end, ids + begin, [&](u32 id) { return static_cast<u32>(table[id]); });
  };
  for_ranges(job, runs.ids.size(), share, replace, long_range);
}

void count_runs(Job& job, Runs& runs, const Links& links) {
  for_ranges(job, runs.words(), 1,
             [&](i32 begin, i32 end) { HWY_DYNAMIC_DISPATCH(count_range)(runs, links, begin, end); });
}

void join_runs(Job& job, Runs& runs, const Links& links) {
  u32* const ids = runs.ids.data<u32>();
  const i64 nodes = runs.ids.size();
  for_ranges(
      job, nodes, 0.05,
      [&](i32 begin, i32 end) { std::iota(ids + begin, ids + end, static_cast<u32>(begin)); }, long_range);
  // A task keeps to a few milliseconds, however many rows touch each.
  const i64 length = ceil_div(range_length, 1 + std::ssize(links.neighbours) / NEIGHBOURS_PER_PASS);
  for_ranges(
      job, runs.words(), 0.85,
      [&](i32 begin, i32 end) { HWY_DYNAMIC_DISPATCH(unite_range)(runs, links, begin, end); }, length);

  // Parents come before their children, so one sweep replaces each with its root's id.
  u32 roots = 0;
  for (i64 begin = 0; begin < nodes; begin += long_range) {
    job.progress().report();
    for (i64 run = begin; run < std::min(nodes, begin + long_range); ++run) {
      const u32 parent = ids[run];
      ids[run] = roots;
      ids[run] = ids[parent];
      roots += parent == run ? 1 : 0;
    }
  }
  runs.count = i64{roots} - 1;
}

Array find_firsts(Job& job, const Runs& runs) {
  Array firsts(DType::uint32, {runs.count + 1});
  job.fill_bytes(firsts, 0xff);
  *firsts.data<u32>() = 0;
  for_ranges(job, runs.words(), 1, [&](i32 begin, i32 end) {
    HWY_DYNAMIC_DISPATCH(find_firsts_in_range)(runs, firsts.data<u32>(), begin, end);
  });
  return firsts;
}

void sort_ids(Job& job, Runs& runs, const View& firsts) {
  HWY_DYNAMIC_DISPATCH(rank_keys)(firsts.elements<u32>(), static_cast<std::size_t>(runs.words() + 1));
  replace_ids(job, runs, firsts.data<u32>(), 1);
}

void read_section(Job& job, const Runs& runs, const Axes& axes, i64 start, const View& out) {
  Axes lines = axes;
  const Axis line = lines.take_fastest();
  const auto read = [&](i32 begin, i32 end) {
    for (i64 at = begin; at < end;) {
      const i64 count = std::min(line.extent - at % line.extent, end - at);
      const std::span ids(out.data<i32>() + at, static_cast<std::size_t>(count));
      HWY_DYNAMIC_DISPATCH(read_line)(runs, start + axes.offsets(at)[0], line.stride[0], ids);
      at += count;
    }
  };
  for_ranges(job, out.size(), 1, read, long_range);
}

void paint(Job& job, Runs& runs, const View& table, const View& out) {
  // There are far fewer runs than samples to look up, but their ids have only 32 bits.
  const bool is_wide = size_of(out.dtype()) == sizeof(i64);
  if (table.size() > 0 && !is_wide) replace_ids(job, runs, table.data<const i64>(), 0);
  const View wide_table = is_wide ? table : View{};
  // A task fills whole huge pages, so that two threads do not both wait for the system to clear one.
  for_ranges(
      job, runs.words(), 1,
      [&](i32 begin, i32 end) { HWY_DYNAMIC_DISPATCH(paint_range)(runs, wide_table, out, begin, end); },
      2 * MiB / (WORD_BITS * size_of(out.dtype())));
}

void find_outside(Job& job, const Runs& runs, const View& table, const BitMask& out) {
  for_ranges(job, runs.words(), 1, [&](i32 begin, i32 end) {
    HWY_DYNAMIC_DISPATCH(find_outside_in_range)(runs, table, out.words.data<Word>(), begin, end);
  });
}

}  // namespace

const Steps& cpu_steps() {
  static constexpr Steps steps{count_runs,   join_runs, find_firsts, sort_ids,
                               read_section, paint,     find_outside};
  return steps;
}

}  // namespace voxpace::components_detail
#endif
