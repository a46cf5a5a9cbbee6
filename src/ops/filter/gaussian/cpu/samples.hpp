#pragma once

#include <cstring>

#include "core/numbers.hpp"
#include "voxpace/array.hpp"

namespace voxpace::gaussian_detail {

struct Layer;

/// At least 57 bits of a Layer's set, from any index on.
inline u64 bits_at(const u64* bits, i64 index) {
  u64 word = 0;
  std::memcpy(&word, reinterpret_cast<const std::byte*>(bits) + (index >> 3), sizeof word);
  return word >> (index & 7);
}

/// A host array of any type, read and written as Real. Offsets and strides are in elements.
template <class Real>
class Samples {
 public:
  explicit Samples(const View& view, const Layer* layer = nullptr);

  void read(i64 offset, i64 stride, i64 count, Real* values) const {
    layer_ == nullptr ? read_(address(offset), stride, count, values)
                      : read_layer(offset, stride, count, values);
  }
  /// Integers are rounded and saturated.
  void write(i64 offset, i64 stride, i64 count, const Real* values) const {
    write_(address(offset), stride, count, values);
  }
  /// Where a run lies if it needs no conversion and has no gaps; otherwise null.
  Real* in_place(i64 offset, i64 stride) const {
    return is_real_ && stride == 1 ? reinterpret_cast<Real*>(address(offset)) : nullptr;
  }
  std::byte* address(i64 offset) const { return data_ + offset * element_bytes_; }
  i64 element_bytes() const { return element_bytes_; }

 private:
  void read_layer(i64 offset, i64 stride, i64 count, Real* values) const;

  std::byte* data_;
  const Layer* layer_;
  /// 0 for a layer of weights, so that no samples are prefetched.
  i64 element_bytes_;
  bool is_real_;
  void (*read_)(const std::byte*, i64, i64, Real*) = nullptr;
  void (*write_)(std::byte*, i64, i64, const Real*) = nullptr;
};

template <class Real>
inline constexpr Real least_suspect_energy = 1e38F;

/// Whether a sum of squares of samples shows that one of them may be non-finite.
template <class Real>
bool suggests_nonfinite(Real energy) {
  return !(energy < least_suspect_energy<Real>);
}

}  // namespace voxpace::gaussian_detail
