#include "ops/filter/gaussian/cpu_carries.hpp"

#include <algorithm>

namespace voxpace::gaussian_detail {
namespace {

using Real = f64;
using Value = f64;
using Factors = Tables<f64>::Factors;
using BlockTables = Tables<f64>::BlockTables;
using EndTables = Tables<f64>::EndTables;
constexpr int POLES = Tables<f64>::POLES;
constexpr int BLOCK = Tables<f64>::BLOCK;
constexpr int BLOCKS = 1;
constexpr int HALF_BLOCK = Tables<f64>::HALF_BLOCK;

Value splat(Real value) { return value; }
Value mul_add(Real factor, Value value, Value sum) { return factor * value + sum; }
Value mul_sub(Real factor, Value value, Value sum) { return sum - factor * value; }
Value lower(Value a, Value b) { return std::min(a, b); }
Value at_least(Real least, Value value, Value lowest) { return lowest < 0 ? value : std::max(value, least); }

#define FUNCTION [[maybe_unused]] inline
#define TABLE
#define UNROLL
#include "ops/filter/gaussian/recursion.h"

/// Takes a state through a piece, one of whose two states starts at `fields`.
template <class Stored>
State pass_piece(const Factors& power, const State& entering, Stored* fields, bool replaces) {
  constexpr int poles = Tables<Stored>::POLES;
  State own = no_state();
  std::copy_n(fields, poles, own.re);
  std::copy_n(fields + poles, poles, own.im);
  own.lowest = fields[2 * poles];
  if (replaces) {
    std::copy_n(entering.re, poles, fields);
    std::copy_n(entering.im, poles, fields + poles);
    fields[2 * poles] = entering.lowest;
  }
  return advance(&power, entering, own);
}

}  // namespace

CarryChain::CarryChain(const Filter& filter, double outside, i64 piece_length)
    : ends_(Tables<f64>::for_ends(filter, outside)),
      power_(Tables<f64>::power(filter, piece_length)),
      last_power_(Tables<f64>::power(filter, (filter.length - 1) % piece_length + 1)) {}

template <class Stored>
void CarryChain::complete(std::span<Carry<Stored>> carries, Stored first_sample, Stored last_sample) const {
  constexpr std::size_t backward_fields = std::tuple_size_v<Carry<Stored>> / 2;
  const std::size_t last = carries.size() - 1;
  States states{no_state(), no_state()};
  for (const bool replaces : {false, true}) {
    if (replaces) states = cross_borders(&ends_, &states, first_sample, last_sample);
    for (std::size_t i = 0; i <= last; ++i) {
      states.forward =
          pass_piece(i == last ? last_power_ : power_, states.forward, carries[i].data(), replaces);
      states.backward = pass_piece(i == 0 ? last_power_ : power_, states.backward,
                                   carries[last - i].data() + backward_fields, replaces);
    }
  }
}

template void CarryChain::complete<f32>(std::span<Carry<f32>>, f32, f32) const;
template void CarryChain::complete<f64>(std::span<Carry<f64>>, f64, f64) const;

}  // namespace voxpace::gaussian_detail
