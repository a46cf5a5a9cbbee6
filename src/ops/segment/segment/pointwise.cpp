#include "ops/segment/segment/pointwise.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <type_traits>

#include "core/shape.hpp"
#include "kernels/segment_pointwise.hpp"

namespace voxpace::segment_detail {
namespace {

constexpr int group_size = 256;
constexpr i64 samples_per_item = 8;
constexpr i64 block_samples = i64{1} << 16;

template <class T>
using Real = std::conditional_t<std::is_same_v<T, f64>, f64, f32>;

/// float32 cannot hold these, so a whole number near the origin is taken from them first.
template <class T>
constexpr bool is_wide_integer = std::is_integral_v<T> && sizeof(T) >= sizeof(f32);

template <class T>
T base_near(double origin) {
  if constexpr (is_wide_integer<T>) {
    constexpr T highest = std::numeric_limits<T>::max();
    return origin < static_cast<double>(highest) ? static_cast<T>(origin) : highest;
  }
  return 0;
}

template <class T>
Real<T> above_base(T sample, T base) {
  if constexpr (is_wide_integer<T>) {
    const auto distance = static_cast<u64>(std::max(sample, base)) - static_cast<u64>(std::min(sample, base));
    return sample < base ? -static_cast<f32>(distance) : static_cast<f32>(distance);
  }
  return static_cast<Real<T>>(sample);
}

}  // namespace

Pointwise::Pointwise(Job& job, const View& image)
    : job_(job),
      dtype_(image.dtype()),
      shape_(image.shape()),
      order_(result_order(image)),
      count_(image.size()) {}

template <class... Args>
void Pointwise::launch(const char* name, double share, const Args&... args) const {
  const DType real = visit_dtype(dtype_, []<class T>(T) { return dtype_of<Real<T>>; });
  if (real == DType::float64) job_.require_float64("segmenting float64");
  const gpu::Kernel kernel(kernels::segment_pointwise, name, group_size,
                           {{"T", dtype_},
                            {"REAL", real},
                            {"IS_BOOL", dtype_ == DType::boolean},
                            {"IS_WIDE_INTEGER", !is_float(dtype_) && size_of(dtype_) >= 4},
                            {"SAMPLES_PER_ITEM", samples_per_item}});
  job_.launch(kernel,
              {.tiles = ceil_div(count_, group_size * samples_per_item), .cost_spread = 4, .share = share},
              args...);
}

void Pointwise::for_each_block(double share, FunctionRef<void(i64, i64)> body) const {
  job_.parallel_for(ceil_div(count_, block_samples), share, [&](i64 block, int) {
    body(block * block_samples, std::min(count_, (block + 1) * block_samples));
  });
}

Array Pointwise::to_brightness(const View& image, const Scale& scale, const std::optional<View>& field,
                               double share) const {
  const Array out = job_.allocate(DType::float32, shape_, order_);
  visit_dtype(dtype_, [&]<class T>(T) {
    const T base = base_near<T>(scale.origin);
    const auto origin = static_cast<Real<T>>(scale.origin - static_cast<double>(base));
    const auto gain = static_cast<Real<T>>(scale.gain);
    if (job_.on_gpu()) {
      launch("to_brightness", share, image, field.value_or(View()), out, count_, base, origin, gain,
             i32{field.has_value()});
      return;
    }
    const auto brightness = [=, is_bool = dtype_ == DType::boolean](T sample) {
      const Real<T> value = is_bool && sample != 0 ? 1 : above_base(sample, base);
      const auto scaled = static_cast<f32>(value * gain - origin * gain);
      return std::isfinite(value) ? std::clamp(scaled, -MOST_BRIGHTNESS, MOST_BRIGHTNESS) : 0;
    };
    const T* const samples = image.data<const T>();
    for_each_block(share, [&](i64 first, i64 end) {
      f32* const own = out.data<f32>() + first;
      std::transform(samples + first, samples + end, own, brightness);
      if (!field) return;
      std::transform(own, own + (end - first), field->data<const u8>() + first, own,
                     [](f32 value, u8 is_inside) { return is_inside != 0 ? value : 0; });
    });
  });
  return out;
}

Array Pointwise::cut_mask(const View& values, const Cut& cut, const View& others, const View& within,
                          double share) const {
  const Array out = job_.allocate(DType::boolean, shape_, order_);
  const bool has_others = others.size() > 0;
  const bool has_within = within.size() > 0;
  if (job_.on_gpu()) {
    launch("cut_mask", share, values, others, within, out, count_, cut, i32{has_others}, i32{has_within});
    return out;
  }
  const std::vector<f32> zeros(has_others ? 0 : block_samples);
  for_each_block(share, [&](i64 first, i64 end) {
    const f32* const own = values.data<const f32>();
    u8* const kept = out.data<u8>() + first;
    std::transform(own + first, own + end, has_others ? others.data<const f32>() + first : zeros.data(), kept,
                   [cut](f32 value, f32 other) { return passes(value, other, cut); });
    if (has_within)
      std::transform(kept, kept + (end - first), within.data<const u8>() + first, kept, std::bit_and());
  });
  return out;
}

}  // namespace voxpace::segment_detail
