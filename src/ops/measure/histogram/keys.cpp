#include "ops/measure/histogram/keys.hpp"

#include <utility>

namespace voxpace::histogram_detail {
namespace {

template <class T>
Number as_number(T value) {
  using Integer = std::conditional_t<std::is_same_v<T, u64>, u64, i64>;
  return static_cast<std::conditional_t<std::is_integral_v<T>, Integer, f64>>(value);
}

template <class A, class B>
bool is_less(A a, B b) {
  if constexpr (std::is_integral_v<A> && std::is_integral_v<B>) {
    return std::cmp_less(a, b);
  } else {
    return static_cast<f64>(a) < static_cast<f64>(b);
  }
}

/// The last of `keys` must not be below the value.
template <class T>
u64 first_key_at(Number value, KeyRange keys) {
  const auto is_reached = [&](u64 key) {
    return std::visit([=](auto number) { return !is_less(from_sort_key<T>(key), number); }, value);
  };
  // A cast lands within a key or two, except among 64-bit integers. That spares most of the search.
  const f64 near = to_double(value);
  if (is_less(std::numeric_limits<T>::lowest(), near) && is_less(near, std::numeric_limits<T>::max())) {
    const u64 guess = sort_key(static_cast<T>(near));
    if (keys.holds(guess + 1) && is_reached(guess + 1)) keys.last = guess + 1;
    if (keys.holds(guess - 2) && !is_reached(guess - 2)) keys.first = guess - 1;
  }
  return first_key_where(keys, is_reached);
}

u64 first_key_at(DType dtype, Number value, const KeyRange& keys) {
  return visit_dtype(dtype, [&]<class T>(T) { return first_key_at<T>(value, keys); });
}

}  // namespace

KeyRange all_keys(DType dtype) { return {0, ~u64{0} >> (64 - 8 * size_of(dtype))}; }

KeyRange finite_keys(DType dtype) {
  return visit_dtype(dtype, []<class T>(T) {
    return KeyRange{sort_key(std::numeric_limits<T>::lowest()), sort_key(std::numeric_limits<T>::max())};
  });
}

KeyRange number_keys(DType dtype) {
  const KeyRange finite = finite_keys(dtype);
  return is_float(dtype) ? KeyRange{finite.first - 1, finite.last + 1} : finite;
}

Number value_of(DType dtype, u64 key) {
  return visit_dtype(dtype, [=]<class T>(T) { return as_number(from_sort_key<T>(key)); });
}

Number number_at(const View& values, i64 index) {
  return visit_dtype(values.dtype(), [&]<class T>(T) { return as_number(values.data<const T>()[index]); });
}

bool is_below(Number a, Number b) {
  return std::visit([](auto left, auto right) { return is_less(left, right); }, a, b);
}

KeyRange keys_between(DType dtype, Number low, Number high) {
  KeyRange keys = number_keys(dtype);
  const auto is_beyond = [&](u64 key) { return is_below(high, value_of(dtype, key)); };
  if (is_beyond(keys.first)) return {};
  if (is_beyond(keys.last)) keys.last = first_key_where(keys, is_beyond) - 1;
  if (is_below(value_of(dtype, keys.last), low)) return {};
  return {first_key_at(dtype, low, keys), keys.last};
}

std::vector<u64> keys_at(DType dtype, const View& values, const KeyRange& keys) {
  const Number greatest = value_of(dtype, keys.last);
  std::vector<u64> found;
  found.reserve(static_cast<std::size_t>(values.size()));
  if (dtype == DType::float32 && values.dtype() == dtype) {
    // The device waits for these, and they need no search. Of the two zeros, -0 comes first.
    for (const f32 value : values.elements<const f32>()) {
      const u64 key = sort_key(value == 0 ? -0.0F : value);
      if (key > keys.last) break;
      found.push_back(std::max(key, keys.first));
    }
    return found;
  }
  for (i64 i = 0; i < values.size(); ++i) {
    const Number value = number_at(values, i);
    if (is_below(greatest, value)) break;
    found.push_back(first_key_at(dtype, value, keys));
  }
  return found;
}

}  // namespace voxpace::histogram_detail
