#pragma once

// The recursion on the CPU, with a vector lane for each line.

#include "ops/filter/gaussian/cpu/samples.hpp"
#include "ops/filter/gaussian/iir/tables.hpp"
#include "ops/filter/gaussian/pass_runner.hpp"

namespace voxpace::gaussian_detail {

/// The most lines in a strip, which is a multiple of every vector's lanes.
template <class Real>
inline constexpr i64 widest_strip = 256 / sizeof(Real);

/// The fields of one line's States and Range, in order.
template <class Real>
using Carry = std::array<Real, Tables<Real>::carry_fields>;

/// What the strips of a pass share.
template <class Real>
struct StripPass {
  enum class Phase : u8 {
    whole_lines,
    /// The lines are pieces of longer ones. Their carries receive the states that their own samples give.
    to_carries,
    /// Their carries hold the states that enter them.
    from_carries
  };

  Samples<Real> from;
  Samples<Real> to;
  Tables<Real>::BlockTables blocks;
  Tables<Real>::TailTables tail;
  Tables<Real>::BorderTables borders;
  Tables<Real>::Factors all_ones;
  i64 reach;
  Phase phase = Phase::whole_lines;
  Carry<Real>* carries = nullptr;
  Axis line = {};
  /// From one line of a strip to the next. `counter` indexes the carries.
  Offsets spacing = {};
};

/// The Reals that a strip of up to so many lines works in.
template <class Real>
i64 strip_memory(i64 length, i64 lines) {
  constexpr i64 per_block = block_length + Tables<Real>::carry_fields - 2;
  return length / block_length * per_block * round_up(lines, widest_strip<Real> / 4);
}

/// Filters `lines` lines, in place if need be. Returns whether they may hold non-finite samples.
bool filter_strip(const StripPass<f32>& pass, const Offsets& start, i64 lines, f32* memory);
bool filter_strip(const StripPass<f64>& pass, const Offsets& start, i64 lines, f64* memory);

}  // namespace voxpace::gaussian_detail
