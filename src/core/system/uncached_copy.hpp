#pragma once

#include <cstddef>

namespace voxpace {

/// memcpy for a target that a device will read next, and the processor will not. Where it can, this writes
/// past the caches, which spares the target a read and the device a search of them.
void copy_past_caches(std::byte* target, const std::byte* source, std::size_t bytes);

}  // namespace voxpace
