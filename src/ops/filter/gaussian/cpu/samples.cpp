#include "ops/filter/gaussian/cpu/samples.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "ops/filter/gaussian/pass_runner.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/filter/gaussian/cpu/samples.cpp"
#include <hwy/foreach_target.h>  // before highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace voxpace::gaussian_detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<f32>;
constexpr i64 lanes = sizeof(hn::Vec<Floats>) / sizeof(f32);

// Pictures and scans come in these types. Each takes at least a vector, and its last overlaps the one before.

template <class T>
void widen(const std::byte* first, i64 count, f32* values) {
  const T* elements = reinterpret_cast<const T*>(first);
  const auto convert = [&](i64 i) HWY_ATTR {
    const auto wide =
        hn::PromoteTo(hn::Rebind<i32, Floats>(), hn::LoadU(hn::Rebind<T, Floats>(), elements + i));
    hn::StoreU(hn::ConvertTo(Floats(), wide), Floats(), values + i);
  };
  for (i64 i = 0; i < count - lanes; i += lanes) convert(i);
  convert(count - lanes);
}

template <class T>
void narrow(std::byte* first, i64 count, const f32* values) {
  T* elements = reinterpret_cast<T*>(first);
  const hn::Rebind<T, Floats> narrow_tag;
  const auto convert = [&](i64 i) HWY_ATTR {
    hn::StoreU(hn::DemoteTo(narrow_tag, hn::NearestInt(hn::LoadU(Floats(), values + i))), narrow_tag,
               elements + i);
  };
  for (i64 i = 0; i < count - lanes; i += lanes) convert(i);
  convert(count - lanes);
}

template <class Real>
void select_valid(const Layer& layer, const Real* samples, i64 first, i64 count, Real* values) {
  const hn::ScalableTag<Real> d;
  constexpr i64 width = sizeof(hn::Vec<decltype(d)>) / sizeof(Real);
  const u64* valid = layer.valid;
  const bool is_weights = layer.is_weights;
  const auto scale = hn::Set(d, is_weights ? 1 : static_cast<Real>(layer.scale));
  const auto select = [&](i64 i) HWY_ATTR {
    const u64 bits = bits_at(valid, first + i);
    const auto value = is_weights ? scale : scale * hn::LoadU(d, samples + i);
    hn::StoreU(hn::IfThenElseZero(hn::LoadMaskBits(d, reinterpret_cast<const u8*>(&bits)), value), d,
               values + i);
  };
  for (i64 i = 0; i < count - width; i += width) select(i);
  select(count - width);
}

void select_vectors(DType dtype, const Layer& layer, const void* samples, i64 first, i64 count,
                    void* values) {
  dtype == DType::float32
      ? select_valid(layer, static_cast<const f32*>(samples), first, count, static_cast<f32*>(values))
      : select_valid(layer, static_cast<const f64*>(samples), first, count, static_cast<f64*>(values));
}

void widen_vectors(DType dtype, const std::byte* first, i64 count, f32* values) {
  const auto of_words = dtype == DType::uint16 ? widen<u16> : widen<i16>;
  (dtype == DType::uint8 ? widen<u8> : of_words)(first, count, values);
}

void narrow_vectors(DType dtype, std::byte* first, i64 count, const f32* values) {
  const auto of_words = dtype == DType::uint16 ? narrow<u16> : narrow<i16>;
  (dtype == DType::uint8 ? narrow<u8> : of_words)(first, count, values);
}

}  // namespace voxpace::gaussian_detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxpace::gaussian_detail {

HWY_EXPORT(select_vectors);
HWY_EXPORT(widen_vectors);
HWY_EXPORT(narrow_vectors);

namespace {

constexpr i64 widest_vector = 16;

template <class T, class Real>
constexpr bool has_vectors = std::is_same_v<Real, f32> && sizeof(T) <= 2 && !std::is_same_v<T, i8>;

template <class T, class Real>
T converted(Real value) {
  using Limits = std::numeric_limits<T>;
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(value);
  } else if constexpr (sizeof(T) <= 2) {
    // Adding this leaves no bits for a fraction. Unlike rint, it vectorises on every processor.
    constexpr Real rounder = 1.5 / std::numeric_limits<Real>::epsilon();
    const Real rounded = ((value == value ? value : 0) + rounder) - rounder;
    return static_cast<T>(
        static_cast<i32>(std::min<Real>(std::max<Real>(rounded, Limits::min()), Limits::max())));
  } else {
    // The highest value of a wide type is no Real, but the power of two above it is.
    constexpr Real above = 2 * static_cast<Real>(T{1} << (Limits::digits - 1));
    const Real rounded = value == value ? std::rint(std::max<Real>(value, Limits::min())) : 0;
    return rounded < above ? static_cast<T>(rounded) : Limits::max();
  }
}

template <class T, class Real>
void read_as(const std::byte* first, i64 stride, i64 count, Real* values) {
  const T* elements = reinterpret_cast<const T*>(first);
  if constexpr (has_vectors<T, Real>) {
    if (stride == 1 && count >= widest_vector) {
      HWY_DYNAMIC_DISPATCH(widen_vectors)(dtype_of<T>, first, count, values);
      return;
    }
  }
  if (stride == 1) {
    std::copy_n(elements, count, values);
  } else {
    for (i64 i = 0; i < count; ++i) values[i] = static_cast<Real>(elements[i * stride]);
  }
}

template <class Real>
void read_booleans(const std::byte* first, i64 stride, i64 count, Real* values) {
  for (i64 i = 0; i < count; ++i) values[i] = first[i * stride] != std::byte{0} ? 1 : 0;
}

template <class T, class Real>
void write_as(std::byte* first, i64 stride, i64 count, const Real* values) {
  T* elements = reinterpret_cast<T*>(first);
  if constexpr (has_vectors<T, Real>) {
    if (stride == 1 && count >= widest_vector) {
      HWY_DYNAMIC_DISPATCH(narrow_vectors)(dtype_of<T>, first, count, values);
      return;
    }
  }
  if (stride == 1) {
    for (i64 i = 0; i < count; ++i) elements[i] = converted<T>(values[i]);
  } else {
    for (i64 i = 0; i < count; ++i) elements[i * stride] = converted<T>(values[i]);
  }
}

}  // namespace

template <class Real>
Samples<Real>::Samples(const View& view, const Layer* layer)
    : data_(const_cast<std::byte*>(view.bytes())),  // only results are written
      layer_(layer),
      element_bytes_(layer != nullptr && layer->is_weights ? 0 : size_of(view.dtype())),
      is_real_(view.dtype() == dtype_of<Real> && layer == nullptr) {
  visit_dtype(view.dtype(), [&]<class T>(T) {
    read_ = view.dtype() == DType::boolean ? read_booleans<Real> : read_as<T, Real>;
    write_ = write_as<T, Real>;
  });
}

template <class Real>
void Samples<Real>::read_layer(i64 offset, i64 stride, i64 count, Real* values) const {
  const Real* samples = reinterpret_cast<const Real*>(data_) + offset;
  const i64 first = layer_->first + offset;
  if (stride == 1 && count >= widest_vector) {
    HWY_DYNAMIC_DISPATCH(select_vectors)(dtype_of<Real>, *layer_, samples, first, count, values);
    return;
  }
  for (i64 i = 0; i < count; ++i) {
    const Real value = layer_->is_weights ? 1 : static_cast<Real>(layer_->scale) * samples[i * stride];
    values[i] = (bits_at(layer_->valid, first + i * stride) & 1) != 0 ? value : 0;
  }
}

template class Samples<f32>;
template class Samples<f64>;

}  // namespace voxpace::gaussian_detail
#endif
