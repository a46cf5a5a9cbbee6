// The sums of steps/pixel_sums.h with a run in each vector. Compiled for each target.

using Words = hn::FixedTag<i16, RUN_PIXELS>;
using Sums = hn::Repartition<i32, Words>;
using Vector = hn::Vec<Words>;

HWY_INLINE Vector load_run(const u8* pixels) {
  return hn::PromoteTo(Words(), hn::LoadU(hn::Rebind<u8, Words>(), pixels));
}

HWY_INLINE Vector words_of(i32 value) { return hn::Set(Words(), static_cast<i16>(value)); }

/// Adds the lanes' products, two to each lane of `sums`.
HWY_INLINE void add_products(hn::Vec<Sums>& sums, Vector a, Vector b) {
  auto others = hn::Zero(Sums());
  sums = hn::ReorderWidenMulAccumulate(Sums(), a, b, sums, others);
  sums = hn::Add(sums, others);
}

HWY_INLINE i64 sum_of(hn::Vec<Sums> sums) {
  std::array<i32, RUN_PIXELS / 2> lanes{};
  hn::StoreU(sums, Sums(), lanes.data());
  return i64{lanes[0]} + lanes[1] + lanes[2] + lanes[3];
}

/// For each channel, calls `visit(pixels, residuals, mask)` for each run and then `flush()`, before 32-bit sums
/// can overflow. Returns the number of pixels.
template <class Visit, class Flush>
HWY_INLINE i32 visit_residuals(const Level* level, Piece piece, const Comparison* comparison, const Visit& visit,
                               const Flush& flush) {
  static constexpr std::array<i16, 2 * RUN_PIXELS> masks{-1, -1, -1, -1, -1, -1, -1, -1};
  const i64 pitch = texture_pitch(level);
  const auto weighted = [](const u8* pixels, i32 weight) HWY_ATTR { return hn::Mul(load_run(pixels), words_of(weight)); };
  i32 pixels = 0;
  for (i32 channel = 0; channel < level->plan.channels; ++channel) {
    const u8* const texture = texture_of(level, 0, channel);
    pixels = 0;
    for (i64 index = piece.begin; index < piece.end; ++index) {
      const ShortRun run = compared_part(comparison, level->runs[index]);
      if (run.length <= 0) continue;
      pixels += run.length;
      const u8* const first = texture + run.y * pitch + run.x;
      const u8* const upper = first + comparison->offset;
      const Vector other = hn::Add(
          hn::Add(weighted(upper, comparison->upper_left), weighted(upper + 1, comparison->upper_right)),
          hn::Add(weighted(upper + pitch, comparison->lower_left), weighted(upper + pitch + 1, comparison->lower_right)));
      const Vector own = hn::Sub(hn::ShiftLeft<WEIGHT_BITS>(load_run(first)), words_of((1 << RESIDUAL_SHIFT) / 2));
      const Vector mask = hn::LoadU(Words(), masks.data() + RUN_PIXELS - run.length);
      visit(first, hn::And(mask, hn::ShiftRight<RESIDUAL_SHIFT>(hn::Sub(other, own))), mask);
    }
    flush();
  }
  return pixels;
}

HWY_INLINE Mismatch sum_mismatch(const Level* level, Piece piece, const Comparison* comparison, i32 knee) {
  auto penalties = hn::Zero(Sums());
  Mismatch sum{};
  const auto add_run = [&](const u8*, Vector residuals, Vector) HWY_ATTR {
    const Vector sizes = hn::Abs(residuals);
    add_products(penalties, sizes, words_of(1));
    add_products(penalties, hn::Min(sizes, words_of(knee)), words_of(OUTLIER_DISCOUNT - 1));
  };
  // Even 1024 channels of the largest penalties fit.
  sum.pixels = visit_residuals(level, piece, comparison, add_run, [] {});
  sum.penalty = sum_of(penalties);
  return sum;
}

HWY_INLINE Moments sum_moments(const Level* level, Piece piece, const Comparison* comparison, i32 cutoff) {
  const i64 pitch = texture_pitch(level);
  const Vector scale = words_of(32767 / cutoff);
  auto penalties = hn::Zero(Sums());
  hn::Vec<Sums> sums[MOMENTS] = {penalties, penalties, penalties, penalties, penalties};
  Moments sum{};
  const auto add_run = [&](const u8* first, Vector residuals, Vector mask) HWY_ATTR {
    const Vector sizes = hn::Abs(residuals);
    const Vector room = hn::Mul(hn::Max(hn::Sub(words_of(cutoff), sizes), words_of(0)), scale);
    const Vector weights =
        hn::And(mask, hn::Max(hn::ShiftRight<14 - WEIGHT_BITS>(hn::MulHigh(room, room)), words_of(LEAST_WEIGHT)));
    const Vector x = hn::Sub(load_run(first + 1), load_run(first - 1));
    const Vector y = hn::Sub(load_run(first + pitch), load_run(first - pitch));
    const Vector weighted_x = hn::Mul(weights, x);
    const Vector weighted_y = hn::Mul(weights, y);
    add_products(sums[SUM_XX], weighted_x, x);
    add_products(sums[SUM_XY], weighted_x, y);
    add_products(sums[SUM_YY], weighted_y, y);
    add_products(sums[SUM_XR], weighted_x, residuals);
    add_products(sums[SUM_YR], weighted_y, residuals);
    add_products(penalties, sizes, words_of(OUTLIER_DISCOUNT));
  };
  sum.mismatch.pixels = visit_residuals(level, piece, comparison, add_run, [&]() HWY_ATTR {
    UNROLL for (i32 which = 0; which < MOMENTS; ++which) {
      sum.of[which] += sum_of(sums[which]);
      sums[which] = hn::Zero(Sums());
    }
  });
  sum.mismatch.penalty = sum_of(penalties);
  return sum;
}
