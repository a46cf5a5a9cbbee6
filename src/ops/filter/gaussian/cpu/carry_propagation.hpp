#pragma once

#include <span>

#include "ops/filter/gaussian/cpu/iir.hpp"

namespace voxpace::gaussian_detail {

/// Turns the carries of a line's pieces, from the states that their own samples give, into those that enter
/// them. It works in float64, as errors would build up along a chain in float32.
class CarryPropagation {
 public:
  /// The last piece holds what is left of the line.
  CarryPropagation(const LineFilter& filter, double outside, i64 piece_length);

  template <class Real>
  void complete(std::span<Carry<Real>> carries, Real first_sample, Real last_sample) const;

 private:
  Tables<f64>::BorderTables borders_;
  Tables<f64>::Factors all_ones_;
  Tables<f64>::RunTables piece_;
  Tables<f64>::RunTables last_piece_;
};

}  // namespace voxpace::gaussian_detail
