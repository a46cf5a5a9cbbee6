#include "ops/measure/labels/cpu/runs.hpp"

#include <bit>
#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/measure/labels/cpu/runs.cpp"
#include <hwy/foreach_target.h>  // before highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace voxpace::labels_detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr i32 word_bits = 64;

using ScanlineBits = std::array<u64, longest_scanline / word_bits + 1>;

/// Bit i tells whether `plain` of key i differs in the two lines.
template <class Key, class Plain>
HWY_INLINE u64 differences_in_word(const Key* keys, const Key* others, Plain plain) {
  const hn::CappedTag<Key, word_bits> d;
  u64 differences = 0;
  for (std::size_t i = 0; i < word_bits; i += hn::Lanes(d)) {
    u64 bits = 0;
    hn::StoreMaskBits(d, hn::Ne(plain(d, hn::LoadU(d, keys + i)), plain(d, hn::LoadU(d, others + i))),
                      reinterpret_cast<u8*>(&bits));
    differences |= bits << i;
  }
  return differences;
}

/// The same for `length` keys that lie `step` apart. The bits after those are 0.
template <class Key, class Plain>
HWY_INLINE void find_differences(const Key* keys, const Key* others, i64 step, i32 length, Plain plain,
                                 ScanlineBits& bits) {
  bits[length / word_bits] = 0;
  for (i32 first = 0; first < length; first += word_bits) {
    u64 word = 0;
    if (step == 1 && length >= word_bits) {
      // The last word steps back to stay inside the scanline.
      const i32 overlap = std::max(first + word_bits - length, 0);
      word = differences_in_word(keys + first - overlap, others + first - overlap, plain) >> overlap;
    } else {
      const hn::CappedTag<Key, 1> d;
      const auto at = [&](const Key* line, i32 i)
                          HWY_ATTR { return hn::GetLane(plain(d, hn::Set(d, line[i * step]))); };
      for (i32 i = first; i < std::min(first + word_bits, length); ++i)
        word |= u64{at(keys, i) != at(others, i)} << (i - first);
    }
    bits[first / word_bits] = word;
  }
}

template <class Key>
void find_runs_of(const Key* keys, i64 step, i32 length, Runs& runs) {
  ScanlineBits changes;
  const i32 steps = step == 0 ? 0 : length - 1;
  find_differences(keys, keys + step, step, steps, [](auto, auto same) HWY_ATTR { return same; }, changes);
  const std::span words = std::span(changes).first(static_cast<std::size_t>(ceil_div(steps, word_bits)));
  i32 count = 1;
  for (const u64 word : words) count += std::popcount(word);

  if (count > length - length / 4) {
    runs.count = length;
    std::iota(runs.starts.begin(), runs.starts.begin() + length + 1, 0);
    for (i32 i = 0; i < length && step == 1; ++i) runs.keys[i] = keys[i];
    for (i32 i = 0; i < length && step != 1; ++i) runs.keys[i] = keys[i * step];
    return;
  }
  runs.count = count;
  i32 run = 0;
  const auto start_at = [&](i32 at) HWY_ATTR {
    runs.starts[run] = at;
    runs.keys[run++] = keys[at * step];
  };
  start_at(0);
  for (i32 first = 1; const u64 word : words) {
    for (u64 rest = word; rest != 0; rest &= rest - 1) start_at(first + std::countr_zero(rest));
    first += word_bits;
  }
  runs.starts[run] = length;
}

void find_runs_of_any_size(const std::byte* first, i64 key_bytes, i64 step, i32 length, Runs& runs) {
  visit_size(key_bytes, [&]<class Key>(Key) {
    find_runs_of(reinterpret_cast<const Key*>(first), step / i64{sizeof(Key)}, length, runs);
  });
}

template <class Key>
void find_label_differences(const LinePair& lines, i32 start, i32 stop, ScanlineBits& bits) {
  const std::byte* const first = lines.first + start * lines.step;
  const auto compare = [&](auto plain) HWY_ATTR {
    find_differences(reinterpret_cast<const Key*>(first),
                     reinterpret_cast<const Key*>(first + lines.neighbour_offset),
                     lines.step / i64{sizeof(Key)}, stop - start, plain, bits);
  };
  if (lines.other_zero == 0 && lines.greatest_key == ~u64{0}) {
    compare([](auto, auto same) HWY_ATTR { return same; });
  } else {
    compare([&](auto d, auto keys) HWY_ATTR {
      return hn::IfThenZeroElse(hn::Eq(keys, hn::Set(d, static_cast<Key>(lines.other_zero))),
                                hn::Min(keys, hn::Set(d, static_cast<Key>(lines.greatest_key))));
    });
  }
}

void count_exits_of_runs(const LinePair& lines, i32 start, i32 stop, const Runs& runs, u64* const* exits,
                         i32 direction) {
  ScanlineBits bits;
  visit_size(lines.key_bytes,
             [&]<class Key>(Key) HWY_ATTR { find_label_differences<Key>(lines, start, stop, bits); });
  std::array<i32, std::tuple_size_v<ScanlineBits>> before_word;
  before_word[0] = start;
  for (i32 word = 0; word < (stop - start) / word_bits; ++word)
    before_word[word + 1] = before_word[word] + std::popcount(bits[word]);
  i32 before_run = 0;
  for (i32 run = 0; run < runs.count; ++run) {
    const i32 end = runs.starts[run + 1];
    const auto bit = static_cast<u32>(std::min(end, stop) - start);
    const i32 before_end = before_word[bit / word_bits] + std::max(end - stop, 0) +
                           std::popcount(bits[bit / word_bits] & ((u64{1} << bit % word_bits) - 1));
    exits[run][direction] += static_cast<u64>(before_end - before_run);
    before_run = before_end;
  }
}

}  // namespace voxpace::labels_detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxpace::labels_detail {

HWY_EXPORT(find_runs_of_any_size);
HWY_EXPORT(count_exits_of_runs);

void count_exits(const LinePair& lines, i32 start, i32 stop, const Runs& runs, u64* const* exits,
                 i32 direction) {
  HWY_DYNAMIC_DISPATCH(count_exits_of_runs)(lines, start, stop, runs, exits, direction);
}

void find_runs(const std::byte* first, i64 key_bytes, i64 step, i32 length, Runs& runs) {
  HWY_DYNAMIC_DISPATCH(find_runs_of_any_size)(first, key_bytes, step, length, runs);
}

}  // namespace voxpace::labels_detail
#endif
