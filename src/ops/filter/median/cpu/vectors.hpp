#pragma once

// The loops that use the widest vectors. Their pointers are to samples or keys of `code.bytes` each.

#include <span>

#include "ops/filter/median/network.hpp"
#include "ops/filter/median/problem.hpp"

namespace voxpace::median_detail {

/// The most wires that select_medians takes.
inline constexpr int most_wires = 256;
/// How far select_medians may read and write past the end of its work.
inline constexpr i64 overrun_bytes = 128;

i64 vector_bytes();

void samples_to_keys(const void* samples, void* keys, i64 count, const KeyCode& code);
void keys_to_samples(const void* keys, void* samples, i64 count, const KeyCode& code);

/// Sets `medians[i]` to the median of `keys[i + tap]` over the taps, which rise. `network` is for that many.
void select_medians(const void* keys, void* medians, i64 count, std::span<const i64> taps,
                    const Network& network, const KeyCode& code);

}  // namespace voxpace::median_detail
