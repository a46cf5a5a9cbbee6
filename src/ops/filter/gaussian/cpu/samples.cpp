#include "ops/filter/gaussian/cpu/samples.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace voxpace::gaussian_detail {
namespace {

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
  if (stride == 1) {
    for (i64 i = 0; i < count; ++i) elements[i] = converted<T>(values[i]);
  } else {
    for (i64 i = 0; i < count; ++i) elements[i * stride] = converted<T>(values[i]);
  }
}

}  // namespace

template <class Real>
Samples<Real>::Samples(const View& view)
    : data_(const_cast<std::byte*>(view.bytes())),  // only results are written
      element_bytes_(size_of(view.dtype())),
      is_real_(view.dtype() == dtype_of<Real>) {
  visit_dtype(view.dtype(), [&]<class T>(T) {
    read_ = view.dtype() == DType::boolean ? read_booleans<Real> : read_as<T, Real>;
    write_ = write_as<T, Real>;
  });
}

template class Samples<f32>;
template class Samples<f64>;

}  // namespace voxpace::gaussian_detail
