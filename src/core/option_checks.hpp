#pragma once

// Checks of the options that several operations take, so that all refuse the same values in the same words.
// Each throws a ValueError that names the option and its value. NaN passes none of them.

#include <cstddef>
#include <span>
#include <string_view>

#include "core/fail.hpp"
#include "core/numbers.hpp"

namespace voxpace {

/// Infinity passes.
template <class T>
void check_not_negative(std::string_view name, T value) {
  if (!(value >= 0)) fail("{} must be 0 or more, not {}", name, value);
}

void check_finite_not_negative(std::string_view name, double value);

void check_finite_positive(std::string_view name, double value);

/// For an image of `rank` axes. A single sample takes 1.
void check_connectivity(i64 connectivity, int rank);

/// At most `most` values, each from 0 to 1.
void check_fractions(std::string_view name, std::span<const double> fractions, std::size_t most);

}  // namespace voxpace
