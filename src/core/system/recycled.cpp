#include "core/system/recycled.hpp"

#include <array>
#include <atomic>
#include <bit>
#include <memory>

#include "core/shape.hpp"

namespace voxpace {
namespace {

// The heap recycles smaller blocks itself.
constexpr i64 least_bytes = 64 * KiB;
constexpr int most_bits = 24;

/// By the bits of their size. They need no lock, which a fork could leave held.
std::array<std::array<std::atomic<Array*>, 2>, most_bits + 1> idle_blocks;

}  // namespace

Array recycled_array(DType dtype, const Dims& shape) {
  const i64 bytes = checked_product(element_count(shape), size_of(dtype));
  if (bytes < least_bytes || bytes > i64{1} << most_bits) return {dtype, shape};
  auto& idle = idle_blocks.at(std::bit_width(static_cast<u64>(bytes - 1)));
  Array* block = idle[0].exchange(nullptr);
  if (block == nullptr) block = idle[1].exchange(nullptr);
  if (block == nullptr)
    block = new Array(DType::uint8, {static_cast<i64>(std::bit_ceil(static_cast<u64>(bytes)))});
  const std::shared_ptr<Array> owner(block, [&idle](Array* freed) {
    Array* const older = idle[0].exchange(freed);
    if (older != nullptr) delete idle[1].exchange(older);
  });
  return {View(Memory::host, owner->data(), dtype, shape), owner};
}

}  // namespace voxpace
