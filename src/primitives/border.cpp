#include "primitives/border.hpp"

#include <array>

#include "core/fail.hpp"

namespace voxpace {

BorderMode border_mode_named(std::string_view name) {
  constexpr std::array<std::string_view, 5> names{"reflect", "mirror", "nearest", "wrap", "constant"};
  const auto index = std::ranges::find(names, name) - names.begin();
  if (index == std::ssize(names)) {
    fail("mode must be 'reflect', 'mirror', 'nearest', 'wrap' or 'constant', not '{}'", name);
  }
  return static_cast<BorderMode>(index);
}

Border border_of(BorderMode mode, i64 length) {
  switch (mode) {
    case BorderMode::reflect: return {length, -1, 2 * length - 1, -1, 0};
    case BorderMode::mirror: return {length, 0, 2 * length - 2, -1, 0};
    case BorderMode::wrap: return {length, length, -length, 1, 0};
    default: return {length, 0, length - 1, 0, mode == BorderMode::constant ? 1 : 0};
  }
}

}  // namespace voxpace
