// The sums of steps/pixel_sums.h, with a run in each 128-bit block of a vector. Compiled for each target.

using Bytes = hn::CappedTag<u8, 64>;
using Words = hn::Repartition<i16, Bytes>;
using Sums = hn::Repartition<i32, Bytes>;
using Vector = hn::Vec<Words>;
constexpr std::size_t runs_in_vector = hn::MaxLanes(Words()) / RUN_PIXELS;

/// The 16 bytes at each of some offsets.
template <class D = Bytes>
HWY_INLINE hn::Vec<D> gathered(const u8* base, const i64* offsets) {
  if constexpr (hn::MaxLanes(D()) == 16) {
    return hn::LoadU(D(), base + *offsets);
  } else {
    using Half = hn::Half<D>;
    return hn::Combine(D(), gathered<Half>(base, offsets + hn::MaxLanes(Half()) / 16),
                       gathered<Half>(base, offsets));
  }
}

/// A run's worth of each block's bytes, from `first` on.
template <u8 first>
HWY_INLINE Vector widened(hn::Vec<Bytes> blocks) {
  constexpr u8 zero = 0x80;
  alignas(16) static constexpr std::array<u8, 16> places{first,     zero, first + 1, zero, first + 2, zero,
                                                         first + 3, zero, first + 4, zero, first + 5, zero,
                                                         first + 6, zero, first + 7, zero};
  return hn::BitCast(Words(), hn::TableLookupBytesOr0(blocks, hn::LoadDup128(Bytes(), places.data())));
}

HWY_INLINE Vector words_of(i32 value) { return hn::Set(Words(), static_cast<i16>(value)); }

/// Adds the lanes' products, two to each lane of `sums`.
HWY_INLINE void add_products(hn::Vec<Sums>& sums, Vector a, Vector b) {
  auto others = hn::Zero(Sums());
  sums = hn::ReorderWidenMulAccumulate(Sums(), a, b, sums, others);
  sums = hn::Add(sums, others);
}

HWY_INLINE i64 sum_of(hn::Vec<Sums> sums) {
  const hn::Repartition<i64, Sums> wide;
  const auto lower = hn::PromoteTo(wide, hn::LowerHalf(hn::Half<Sums>(), sums));
  const auto upper = hn::PromoteTo(wide, hn::UpperHalf(hn::Half<Sums>(), sums));
  return hn::GetLane(hn::SumOfLanes(wide, hn::Add(lower, upper)));
}

/// Some runs of one channel in the first texture.
struct RunVector {
  const u8* texture;
  const i64* offsets;
  /// From the pixel before each run.
  hn::Vec<Bytes> blocks;
  Vector mask;
  /// 0 outside the mask.
  Vector residuals;
};

/// Calls `visit` with each RunVector of a piece. Returns the number of pixels.
template <class Visit>
HWY_INLINE i32 visit_residuals(const Level* level, Piece piece, const Comparison* comparison,
                               const Visit& visit) {
  static constexpr std::array<i16, 2 * RUN_PIXELS> masks{-1, -1, -1, -1, -1, -1, -1, -1};
  constexpr i64 empty_mask = RUN_PIXELS * sizeof(i16);
  const i64 pitch = texture_pitch(level);

  // List the runs that are compared, and fill the last vector with empty ones.
  i64 offsets[2 * PIECE_RUNS + runs_in_vector];
  i64 mask_offsets[2 * PIECE_RUNS + runs_in_vector];
  std::size_t count = 0;
  i32 pixels = 0;
  for (i64 index = piece.begin; index < piece.end; ++index) {
    const ShortRun run = compared_part(comparison, level->runs[index]);
    if (run.length <= 0) continue;
    pixels += run.length;
    offsets[count] = run.y * pitch + run.x;
    mask_offsets[count++] = empty_mask - run.length * i64{sizeof(i16)};
  }
  if (count == 0) return 0;
  for (std::size_t i = count; i < count + runs_in_vector - 1; ++i) {
    offsets[i] = offsets[0];
    mask_offsets[i] = empty_mask;
  }

  for (std::size_t first = 0; first < count; first += runs_in_vector) {
    const auto mask =
        hn::BitCast(Words(), gathered(reinterpret_cast<const u8*>(masks.data()), mask_offsets + first));
    for (i32 channel = 0; channel < level->plan.channels; ++channel) {
      const u8* const texture = texture_of(level, 0, channel);
      const auto own = gathered(texture - 1, offsets + first);
      const auto upper = gathered(texture + comparison->offset, offsets + first);
      const auto lower = gathered(texture + comparison->offset + pitch, offsets + first);
      const Vector other = hn::Add(hn::Add(hn::Mul(widened<0>(upper), words_of(comparison->upper_left)),
                                           hn::Mul(widened<1>(upper), words_of(comparison->upper_right))),
                                   hn::Add(hn::Mul(widened<0>(lower), words_of(comparison->lower_left)),
                                           hn::Mul(widened<1>(lower), words_of(comparison->lower_right))));
      const Vector difference = hn::Sub(other, hn::ShiftLeft<WEIGHT_BITS>(widened<1>(own)));
      const Vector residuals =
          hn::ShiftRight<RESIDUAL_SHIFT>(hn::Add(difference, words_of((1 << RESIDUAL_SHIFT) / 2)));
      visit(RunVector{texture, offsets + first, own, mask, hn::And(mask, residuals)});
    }
  }
  return pixels;
}

HWY_INLINE Mismatch sum_mismatch(const Level* level, Piece piece, const Comparison* comparison, i32 knee) {
  // Even 1024 channels of the largest penalties fit.
  auto penalties = hn::Zero(Sums());
  const i32 pixels = visit_residuals(level, piece, comparison, [&](const RunVector& runs) HWY_ATTR {
    const Vector sizes = hn::Abs(runs.residuals);
    add_products(penalties, sizes, words_of(1));
    add_products(penalties, hn::Min(sizes, words_of(knee)), words_of(OUTLIER_DISCOUNT - 1));
  });
  return {sum_of(penalties), pixels};
}

HWY_INLINE Moments sum_moments(const Level* level, Piece piece, const Comparison* comparison, i32 cutoff) {
  // Each adds less than 2^24 to a lane.
  constexpr i32 vectors_per_sum = 128;
  const i64 pitch = texture_pitch(level);
  const Vector scale = words_of(32767 / cutoff);
  auto penalties = hn::Zero(Sums());
  hn::Vec<Sums> sums[MOMENTS] = {penalties, penalties, penalties, penalties, penalties};
  Moments moments{};
  const auto empty_sums = [&]() HWY_ATTR {
    UNROLL for (i32 which = 0; which < MOMENTS; ++which) {
      moments.of[which] += sum_of(sums[which]);
      sums[which] = hn::Zero(Sums());
    }
  };
  i32 vectors = 0;
  moments.mismatch.pixels = visit_residuals(level, piece, comparison, [&](const RunVector& runs) HWY_ATTR {
    const Vector sizes = hn::Abs(runs.residuals);
    const Vector room = hn::Mul(hn::Max(hn::Sub(words_of(cutoff), sizes), words_of(0)), scale);
    const Vector falling = hn::ShiftRight<14 - WEIGHT_BITS>(hn::MulHigh(room, room));
    const Vector weights = hn::And(runs.mask, hn::Max(falling, words_of(LEAST_WEIGHT)));
    const Vector x = hn::Sub(widened<2>(runs.blocks), widened<0>(runs.blocks));
    const Vector y = hn::Sub(widened<0>(gathered(runs.texture + pitch, runs.offsets)),
                             widened<0>(gathered(runs.texture - pitch, runs.offsets)));
    const Vector weighted_x = hn::Mul(weights, x);
    const Vector weighted_y = hn::Mul(weights, y);
    add_products(sums[SUM_XX], weighted_x, x);
    add_products(sums[SUM_XY], weighted_x, y);
    add_products(sums[SUM_YY], weighted_y, y);
    add_products(sums[SUM_XR], weighted_x, runs.residuals);
    add_products(sums[SUM_YR], weighted_y, runs.residuals);
    add_products(penalties, sizes, words_of(OUTLIER_DISCOUNT));
    if (++vectors % vectors_per_sum == 0) empty_sums();
  });
  empty_sums();
  moments.mismatch.penalty = sum_of(penalties);
  return moments;
}
