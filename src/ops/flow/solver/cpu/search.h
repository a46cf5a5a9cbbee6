// The search's costs, for `rows_at_once` rows of one segment's window. Compiled for each target.

/// Where the second frame's first channel is read for a run at a displacement. Past the padding nothing
/// changes.
HWY_INLINE const u8* displaced(const Level* level, ShortRun run, i32 dy, i32 dx) {
  return texture_of(level, 1, 0) +
         i64{clamp(run.y + dy, -PADDING_ROWS, level->plan.height)} * texture_pitch(level) +
         clamp(run.x + dx, -PADDING_COLUMNS, level->plan.width);
}

#if HWY_TARGET == HWY_SCALAR

constexpr i32 shifts_in_block = 1;

HWY_INLINE void sum_block(const Level* level, std::span<const ShortRun> runs, i32 top, i32 left, i64* costs) {
  for (i32 dy = top; dy < min<i32>(top + rows_at_once, level->plan.radius + 1); ++dy) {
    i64 sum = 0;
    for (i32 channel = 0; channel < level->plan.channels; ++channel) {
      for (const ShortRun run : runs) {
        const u8* const own = texture_of(level, 0, channel) + i64{run.y} * texture_pitch(level) + run.x;
        const u8* const other = displaced(level, run, dy, left) + channel * texture_plane(level);
        for (i32 i = 0; i < run.length; ++i) sum += magnitude(own[i] - other[i]);
      }
    }
    costs[i64{dy - top} * level->plan.window_pitch] = sum;
  }
}

#else

// Each 64-bit lane compares a run at one dx, so one shuffle of 16 bytes serves a whole vector.
using Shifts = hn::Repartition<u64, Bytes>;
constexpr auto shifts_in_vector = static_cast<i32>(hn::MaxLanes(Shifts()));
constexpr i32 vectors_across = 2;
constexpr i32 shifts_in_block = vectors_across * shifts_in_vector;

/// The sum of the absolute differences in each lane.
HWY_INLINE hn::Vec<Shifts> distances(hn::Vec<Bytes> a, hn::Vec<Bytes> b) {
#if HWY_TARGET == HWY_AVX3
  return {_mm512_sad_epu8(a.raw, b.raw)};
#elif HWY_TARGET == HWY_AVX2
  return {_mm256_sad_epu8(a.raw, b.raw)};
#else
  return hn::SumsOf8(hn::Sub(hn::Max(a, b), hn::Min(a, b)));
#endif
}

HWY_INLINE void sum_block(const Level* level, std::span<const ShortRun> runs, i32 top, i32 left, i64* costs) {
  const auto in_each_lane = [](u64 word) HWY_ATTR { return hn::BitCast(Bytes(), hn::Set(Shifts(), word)); };
  alignas(64) static constexpr auto windows = [] {
    std::array<u8, 64> places{};
    for (std::size_t i = 0; i < places.size(); ++i)
      places[i] = static_cast<u8>(i / RUN_PIXELS + i % RUN_PIXELS);
    return places;
  }();
  hn::Vec<Shifts> sums[rows_at_once][vectors_across];
  UNROLL for (auto& row : sums) row[0] = row[1] = hn::Zero(Shifts());

  const i64 pitch = texture_pitch(level);
  const i64 plane = texture_plane(level);
  for (const ShortRun run : runs) {
    const auto outside = in_each_lane(~(~u64{0} >> 8 * (RUN_PIXELS - run.length)));
    const auto places = hn::Or(hn::Load(Bytes(), windows.data()), outside);
    const u8* first = texture_of(level, 0, 0) + run.y * pitch + run.x;
    const u8* second = displaced(level, run, top, left);
    for (i32 channel = 0; channel < level->plan.channels; ++channel, first += plane, second += plane) {
      u64 pixels = 0;
      std::memcpy(&pixels, first, sizeof(pixels));
      const auto own = hn::AndNot(outside, in_each_lane(pixels));
      UNROLL for (i32 row = 0; row < rows_at_once; ++row) {
        UNROLL for (i32 i = 0; i < vectors_across; ++i) {
          const auto line = hn::LoadDup128(Bytes(), second + row * pitch + i * shifts_in_vector);
          sums[row][i] = hn::Add(sums[row][i], distances(own, hn::TableLookupBytesOr0(line, places)));
        }
      }
    }
  }

  UNROLL for (i32 row = 0; row < rows_at_once; ++row) {
    if (top + row > level->plan.radius) break;
    auto* const line = reinterpret_cast<u64*>(costs + i64{row} * level->plan.window_pitch);
    UNROLL for (i32 i = 0; i < vectors_across; ++i)
        hn::StoreU(sums[row][i], Shifts(), line + i * shifts_in_vector);
  }
}

#endif

HWY_INLINE void sum_strip(const Level* level, i64 strip, i32 searched) {
  const Plan& plan = level->plan;
  if (!is_searched(level, plan.first_searched + searched)) return;
  const u32* const first_run = level->first_run + plan.first_searched + searched;
  const std::span<const ShortRun> runs(level->runs + first_run[0], level->runs + first_run[1]);
  const auto top = static_cast<i32>(strip * rows_at_once) - plan.radius;
  for (i32 left = -plan.radius; left <= plan.radius; left += shifts_in_block)
    sum_block(level, runs, top, left, costs_in_row(level, searched, top) + left);
}
