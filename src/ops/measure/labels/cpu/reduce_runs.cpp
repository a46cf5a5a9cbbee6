#include "ops/measure/labels/cpu/reduce_runs.hpp"

#include "ops/measure/labels/values.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/measure/labels/cpu/reduce_runs.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>  // before highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace voxpace::labels_detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Doubles = hn::CappedTag<f64, widest_vector>;
constexpr Doubles d;
/// Planes that share one walk over the runs, and so its mispredicted branches.
constexpr i64 planes_at_once = 4;
/// With fewer, a pixel's planes do not fill enough vectors.
constexpr i64 least_interleaved_planes = 16;

HWY_INLINE auto load_doubles(const f64* values) { return hn::LoadU(d, values); }
HWY_INLINE auto load_doubles(const f32* values) {
  return hn::PromoteTo(d, hn::LoadU(hn::Rebind<f32, Doubles>(), values));
}

template <class V>
HWY_INLINE f64 sum_of_lanes(V vector) {
  return hn::GetLane(hn::SumOfLanes(d, vector));
}

HWY_NOINLINE void line_to_float64(DType dtype, const std::byte* first, i64 step, i32 length,
                                  f64* HWY_RESTRICT out) {
  visit_stored(dtype, [&]<class T>(T) HWY_ATTR {
    const T* const values = reinterpret_cast<const T*>(first);
    if (step == 1) {
      for (i32 i = 0; i < length; ++i) out[i] = static_cast<f64>(number_in(values[i]));
    } else {
      for (i32 i = 0; i < length; ++i) out[i] = static_cast<f64>(number_in(values[i * step]));
    }
  });
  std::fill_n(out + length, widest_vector, 0.0);
}

void scanline_to_float64(const ScanlineValues& samples, Float64Line& converted) {
  line_to_float64(samples.dtype, samples.first, samples.step, samples.length, converted.data());
}

void summarise_each_run(const Float64Line& values, const Runs& runs,
                        const std::array<PrefetchStream, 2>& streams, RunSummary* summaries) {
  const auto lanes = static_cast<i32>(hn::Lanes(d));
  for (i32 run = 0; run < runs.count; ++run) {
    const i32 start = runs.starts[run];
    const i32 end = runs.starts[run + 1];
    const f64 first_value = values[start];
    const auto shift = hn::Set(d, first_value);
    auto sum = hn::Zero(d);
    auto first = sum;
    auto second = sum;
    auto least = shift;
    auto greatest = shift;
    i32 at = start;
    const auto absorb = [&](auto value) HWY_ATTR {
      for (const PrefetchStream& stream : streams) stream.prefetch_after(at);
      const auto difference = hn::Sub(value, shift);
      first = hn::Add(first, difference);
      second = hn::MulAdd(difference, difference, second);
      least = hn::Min(least, value);
      greatest = hn::Max(greatest, value);
    };
    for (; at + lanes < end; at += lanes) {
      const auto value = load_doubles(&values[at]);
      sum = hn::Add(sum, value);
      absorb(value);
    }
    const auto inside = hn::FirstN(d, static_cast<std::size_t>(end - at));
    const auto last = load_doubles(&values[at]);
    sum = hn::Add(sum, hn::IfThenElseZero(inside, last));
    absorb(hn::IfThenElse(inside, last, shift));
    summaries[run] = {sum_of_lanes(sum),
                      {first_value, sum_of_lanes(first), sum_of_lanes(second)},
                      hn::GetLane(hn::MinOfLanes(d, least)),
                      hn::GetLane(hn::MaxOfLanes(d, greatest))};
  }
}

template <bool OmitsNan, class T>
HWY_INLINE auto load_addends(const T* values) {
  const auto loaded = load_doubles(values);
  if constexpr (OmitsNan) return hn::IfThenZeroElse(hn::IsNaN(loaded), loaded);
  return loaded;
}

/// Adds the runs of `count` lines, each of which has `readable` elements: at least a vector.
/// The lines `ahead` bytes further on are prefetched.
template <bool OmitsNan, class T>
void add_lines(const T* first, i64 line_step, i64 count, i32 readable, i64 ahead, const Runs& runs,
               const i32* local_rows, i64 planes, f64* sums) {
  const auto lanes = static_cast<i32>(hn::Lanes(d));
  const auto line = [&](i64 index) { return first + std::min(index, count - 1) * line_step; };
  const std::array<const T*, planes_at_once> lines{line(0), line(1), line(2), line(3)};
  for (i32 run = 0; run < runs.count; ++run) {
    const i32 end = runs.starts[run + 1];
    auto sum0 = hn::Zero(d);
    auto sum1 = sum0;
    auto sum2 = sum0;
    auto sum3 = sum0;
    const auto add = [&](i32 at, auto keep) HWY_ATTR {
      for (const T* each : lines) prefetch(each + at, ahead);
      sum0 = hn::Add(sum0, keep(load_addends<OmitsNan>(lines[0] + at)));
      sum1 = hn::Add(sum1, keep(load_addends<OmitsNan>(lines[1] + at)));
      sum2 = hn::Add(sum2, keep(load_addends<OmitsNan>(lines[2] + at)));
      sum3 = hn::Add(sum3, keep(load_addends<OmitsNan>(lines[3] + at)));
    };
    i32 at = runs.starts[run];
    for (; at + lanes < end; at += lanes) add(at, [](auto all) HWY_ATTR { return all; });

    // The last vector steps back if it would leave the line.
    const i32 last = std::min(at, readable - lanes);
    const auto inside = hn::AndNot(hn::FirstN(d, static_cast<std::size_t>(at - last)),
                                   hn::FirstN(d, static_cast<std::size_t>(end - last)));
    add(last, [&](auto some) HWY_ATTR { return hn::IfThenElseZero(inside, some); });

    const std::array totals{sum_of_lanes(sum0), sum_of_lanes(sum1), sum_of_lanes(sum2), sum_of_lanes(sum3)};
    for (i64 index = 0; index < count; ++index) sums[local_rows[run] * planes + index] += totals[index];
  }
}

template <bool OmitsNan, class T>
HWY_INLINE void add_pixel(const T* values, i64 planes, i64 ahead, f64* sums) {
  const auto lanes = static_cast<i64>(hn::Lanes(d));
  i64 plane = 0;
  for (; plane + lanes <= planes; plane += lanes) {
    prefetch(values + plane, ahead);
    hn::StoreU(hn::Add(hn::LoadU(d, sums + plane), load_addends<OmitsNan>(values + plane)), d, sums + plane);
  }
  for (; plane < planes; ++plane)
    sums[plane] += OmitsNan && values[plane] != values[plane] ? 0 : values[plane];
}

/// Vectors run along the planes.
template <bool OmitsNan>
void add_interleaved(const ScanlineValues& samples, const Runs& runs, const i32* local_rows, f64* sums) {
  constexpr i64 prefetch_distance = 4096;
  const i64 pixel_bytes = samples.step * size_of(samples.dtype);
  Float64Line converted;
  for (i32 run = 0; run < runs.count; ++run) {
    f64* const row = sums + local_rows[run] * samples.planes;
    for (i32 at = runs.starts[run]; at < runs.starts[run + 1]; ++at) {
      const std::byte* const pixel = samples.first + at * pixel_bytes;
      if (samples.dtype == DType::float32 && samples.plane_step == 1) {
        add_pixel<OmitsNan>(reinterpret_cast<const f32*>(pixel), samples.planes, prefetch_distance, row);
      } else {
        line_to_float64(samples.dtype, pixel, samples.plane_step, static_cast<i32>(samples.planes),
                        converted.data());
        add_pixel<OmitsNan>(converted.data(), samples.planes, 0, row);
      }
    }
  }
}

/// Vectors run along the pixels.
template <bool OmitsNan>
void add_planar(const ScanlineValues& samples, const Runs& runs, const i32* local_rows, f64* sums) {
  const i64 plane_bytes = samples.plane_step * size_of(samples.dtype);
  const bool reads_in_place = is_float(samples.dtype) && samples.step == 1 && samples.length >= widest_vector;
  constexpr i64 converted_step = std::tuple_size_v<Float64Line>;
  std::array<f64, planes_at_once * converted_step> converted;
  for (i64 plane = 0; plane < samples.planes; plane += planes_at_once) {
    const i64 count = std::min(planes_at_once, samples.planes - plane);
    const std::byte* const first = samples.first + plane * plane_bytes;
    const auto add = [&](const auto* lines, i64 step, i32 readable, i64 ahead) HWY_ATTR {
      add_lines<OmitsNan>(lines, step, count, readable, ahead, runs, local_rows, samples.planes,
                          sums + plane);
    };
    if (!reads_in_place) {
      for (i64 index = 0; index < count; ++index)
        line_to_float64(samples.dtype, first + index * plane_bytes, samples.step, samples.length,
                        &converted[index * converted_step]);
      add(converted.data(), converted_step, samples.length + widest_vector, 0);
    } else if (samples.dtype == DType::float32) {
      add(reinterpret_cast<const f32*>(first), samples.plane_step, samples.length,
          planes_at_once * plane_bytes);
    } else {
      add(reinterpret_cast<const f64*>(first), samples.plane_step, samples.length,
          planes_at_once * plane_bytes);
    }
  }
}

/// With a run for each pixel, vectors have nothing to add up.
template <bool OmitsNan>
void add_scattered(const ScanlineValues& samples, const i32* local_rows, f64* sums) {
  Float64Line values;
  const i64 planes = samples.planes;
  for (i64 plane = 0; plane < planes; ++plane) {
    line_to_float64(samples.dtype, samples.first + plane * samples.plane_step * size_of(samples.dtype),
                    samples.step, samples.length, values.data());
    for (i32 i = 0; i < samples.length; ++i)
      sums[local_rows[i] * planes + plane] += OmitsNan && values[i] != values[i] ? 0 : values[i];
  }
}

void add_each_run(const ScanlineValues& samples, const Runs& runs, const i32* local_rows, NanPolicy nan,
                  f64* sums) {
  const bool omits_nan = nan == NanPolicy::omit;
  if (samples.planes >= least_interleaved_planes && std::abs(samples.plane_step) < std::abs(samples.step)) {
    (omits_nan ? add_interleaved<true> : add_interleaved<false>)(samples, runs, local_rows, sums);
  } else if (runs.count == samples.length) {
    (omits_nan ? add_scattered<true> : add_scattered<false>)(samples, local_rows, sums);
  } else {
    (omits_nan ? add_planar<true> : add_planar<false>)(samples, runs, local_rows, sums);
  }
}

}  // namespace voxpace::labels_detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxpace::labels_detail {

HWY_EXPORT(scanline_to_float64);
HWY_EXPORT(summarise_each_run);
HWY_EXPORT(add_each_run);

void to_float64(const ScanlineValues& samples, Float64Line& converted) {
  HWY_DYNAMIC_DISPATCH(scanline_to_float64)(samples, converted);
}

void summarise_runs(const Float64Line& values, const Runs& runs, const std::array<PrefetchStream, 2>& streams,
                    RunSummary* summaries) {
  HWY_DYNAMIC_DISPATCH(summarise_each_run)(values, runs, streams, summaries);
}

void add_runs(const ScanlineValues& samples, const Runs& runs, const i32* local_rows, NanPolicy nan,
              f64* sums) {
  HWY_DYNAMIC_DISPATCH(add_each_run)(samples, runs, local_rows, nan, sums);
}

}  // namespace voxpace::labels_detail
#endif
