#include "ops/filter/gaussian/cpu/carry_propagation.hpp"

#include <algorithm>

namespace voxpace::gaussian_detail {
namespace {

using Real = f64;
using Value = f64;
using Factors = Tables<f64>::Factors;
using RunTables = Tables<f64>::RunTables;
using BorderTables = Tables<f64>::BorderTables;
constexpr int POLES = Tables<f64>::POLES;

Value splat(Real value) { return value; }
Value mul_add(Real factor, Value value, Value sum) { return factor * value + sum; }
Value mul_sub(Real factor, Value value, Value sum) { return sum - factor * value; }
Value lower(Value a, Value b) { return std::min(a, b); }
Value higher(Value a, Value b) { return std::max(a, b); }

#define FUNCTION [[maybe_unused]] inline
#define TABLE
#define UNROLL
#include "ops/filter/gaussian/iir/states.h"

/// One of the two states of a carry.
template <class Stored>
class StoredState {
  static constexpr int poles = Tables<Stored>::POLES;

 public:
  StoredState(Carry<Stored>& carry, bool is_backward)
      : fields_(carry.data() + (is_backward ? 2 * poles + 1 : 0)) {}

  State load() const {
    State state = flat_state(fields_[2 * poles]);
    std::copy_n(fields_, poles, state.re);
    std::copy_n(fields_ + poles, poles, state.im);
    return state;
  }

  void store(const State& state) const {
    std::copy_n(state.re, poles, fields_);
    std::copy_n(state.im, poles, fields_ + poles);
    fields_[2 * poles] = state.level;
  }

 private:
  Stored* fields_;
};

}  // namespace

CarryPropagation::CarryPropagation(const LineFilter& filter, double outside, i64 piece_length)
    : borders_(Tables<f64>::for_borders(filter, outside)),
      all_ones_(Tables<f64>::all_ones(filter)),
      piece_(Tables<f64>::for_run(filter, piece_length)),
      last_piece_(Tables<f64>::for_run(filter, (filter.length - 1) % piece_length + 1)) {}

template <class Stored>
void CarryPropagation::complete(std::span<Carry<Stored>> carries, Stored first_sample,
                                Stored last_sample) const {
  constexpr std::size_t low_field = Tables<Stored>::carry_fields - 2;
  const std::size_t last = carries.size() - 1;
  const auto stored = [&](std::size_t i, bool is_backward) {
    return StoredState<Stored>(carries[i], is_backward);
  };
  const auto run = [&](std::size_t i) { return i == last ? &last_piece_ : &piece_; };

  States states{flat_state(stored(last, false).load().level), flat_state(stored(0, true).load().level)};
  SampleRange range = with_border(&borders_, range_of(first_sample));
  for (std::size_t i = 0; i <= last; ++i) {
    states.forward = append_run(run(i), states.forward, stored(i, false).load());
    states.backward = append_run(run(last - i), states.backward, stored(last - i, true).load());
    range = merge_ranges(range, {carries[i][low_field], carries[i][low_field + 1]});
  }

  states = cross_borders(&borders_, &states, first_sample, last_sample);
  const auto pass = [&](State& state, std::size_t i, bool is_backward) {
    const State own = stored(i, is_backward).load();
    stored(i, is_backward).store(state);
    state = advance(&run(i)->power, at_level(&all_ones_, state, own.level), own);
  };
  for (std::size_t i = 0; i <= last; ++i) {
    pass(states.forward, i, false);
    pass(states.backward, last - i, true);
    carries[i][low_field] = range.low;
    carries[i][low_field + 1] = range.high;
  }
}

template void CarryPropagation::complete<f32>(std::span<Carry<f32>>, f32, f32) const;
template void CarryPropagation::complete<f64>(std::span<Carry<f64>>, f64, f64) const;

}  // namespace voxpace::gaussian_detail
