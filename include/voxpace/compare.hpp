#pragma once

#include <cstdint>
#include <string_view>
#include <variant>

#include "voxpace/array.hpp"
#include "voxpace/context.hpp"

namespace voxpace {

enum class Comparison : std::uint8_t { less, less_equal, equal, not_equal, greater_equal, greater };

/// The comparison that "<", "<=", "==", "!=", ">=" or ">" stands for. Throws ValueError for any other name.
Comparison comparison_named(std::string_view name);

/// Holds a value of any element type exactly.
using Number = std::variant<std::int64_t, std::uint64_t, double>;

/// Compares each element with a number. The result is a boolean array, and is where the input is.
///
/// Neither side is rounded: no uint8 equals 2.5 or exceeds 300, and no float32 equals 0.1, though one equals
/// 0.1f. With NaN on either side, only `not_equal` holds.
Array compare(const Context& context, const View& input, Comparison comparison, Number number);

/// The same, written into the caller's view.
void compare(const Context& context, const View& input, const View& out, Comparison comparison,
             Number number);

}  // namespace voxpace
