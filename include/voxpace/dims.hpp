#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <optional>

#include "voxpace/error.hpp"

namespace voxpace {

/// The most axes that an array can have.
inline constexpr int max_rank = 8;

/// One number per axis, slowest axis first: a shape, strides, coordinates or a list of axes.
class Dims {
 public:
  using value_type = std::int64_t;
  using iterator = std::int64_t*;
  using const_iterator = const std::int64_t*;

  Dims() = default;
  Dims(std::initializer_list<std::int64_t> values) : Dims(values.begin(), values.end()) {}

  template <std::input_iterator Iterator>
  Dims(Iterator first, Iterator last) {
    for (; first != last; ++first) push_back(static_cast<std::int64_t>(*first));
  }

  /// `size` copies of `value`.
  static Dims filled(int size, std::int64_t value) {
    Dims dims;
    while (dims.size() < size) dims.push_back(value);
    return dims;
  }

  void push_back(std::int64_t value) {
    if (size_ == max_rank) throw ValueError("arrays can have at most 8 dimensions");
    (*this)[size_++] = value;
  }

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::int64_t& operator[](int axis) { return values_[static_cast<std::size_t>(axis)]; }
  std::int64_t operator[](int axis) const { return values_[static_cast<std::size_t>(axis)]; }
  std::int64_t back() const { return (*this)[size_ - 1]; }
  iterator begin() { return values_.data(); }
  iterator end() { return begin() + size_; }
  const_iterator begin() const { return values_.data(); }
  const_iterator end() const { return begin() + size_; }

  friend bool operator==(const Dims& a, const Dims& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  std::array<std::int64_t, max_rank> values_{};
  int size_ = 0;
};

/// Which axes an operation works on: all by default, or a list in which -1 is the last.
struct AxisChoice {
  AxisChoice() = default;
  AxisChoice(std::initializer_list<std::int64_t> axes) : listed(axes) {}
  AxisChoice(const Dims& axes) : listed(axes) {}

  /// Empty for all axes.
  std::optional<Dims> listed;
};

}  // namespace voxpace
