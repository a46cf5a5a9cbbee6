#pragma once

// Checks a Neighbourhood against an array, and turns it into offsets along that array's axes.

#include <limits>
#include <type_traits>
#include <vector>

#include "exec/filter.hpp"
#include "voxpace/neighbourhood.hpp"

namespace voxpace {

/// Offsets that follow one another along the last axis.
struct Chord {
  Dims start;
  i64 length;
};

/// A set of offsets, which is not empty. Each list has one entry for each axis of the array.
struct Stencil {
  /// A ball or a footprint that fills its bounds counts as a box.
  enum class Kind : u8 { box, ball, footprint };

  Kind kind = Kind::box;
  /// The offsets lie from -before to after. Neither is negative, and either may be far longer than its axis.
  Dims before;
  Dims after;
  std::vector<BorderMode> mode;
  /// A value that the array's type holds; see cval_as. It is 0 unless a constant border is within reach.
  double cval = 0;
  /// For a ball: its radius in samples, and the offset of its centre.
  std::vector<double> radius = {};
  Dims centre = {};
  /// For a footprint: bytes of 0 and 1 on the host, in the shape of extents().
  View mask = {};

  int rank() const { return before.size(); }
  Dims extents() const;
  std::vector<exec::Reach> reach() const;

  /// For an array that is transposed in the same way, such as by a FilterBox's order.
  Stencil transposed(const Dims& order) const;
  /// With the sign of every offset changed.
  Stencil reflected() const;
  /// Cuts a ball to a smaller box, which holds its centre.
  void crop_ball(const Dims& new_before, const Dims& new_after);

  /// All the offsets, in C order. Throws ValueError if there would be more than most_chords.
  /// For an array with no axes, it is one chord of length 1.
  std::vector<Chord> chords() const;
  static constexpr i64 most_chords = i64{1} << 18;
};

/// Throws ValueError, naming the option, for one that is wrong. Its cost does not grow with size or radius.
Stencil resolve(const Neighbourhood& neighbourhood, DType dtype, const Dims& shape);

/// A Stencil's cval as an element of the array.
template <class T>
T cval_as(double cval) {
  // The highest 64-bit integers are not doubles, and round up to one that is out of range.
  constexpr T highest = std::numeric_limits<T>::max();
  return std::is_integral_v<T> && cval >= static_cast<double>(highest) ? highest : static_cast<T>(cval);
}

}  // namespace voxpace
