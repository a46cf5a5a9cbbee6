#pragma once

#include <string_view>

#include "core/numbers.hpp"
#include "voxpace/array.hpp"

namespace voxpace {

/// a × b. Throws ValueError if that does not fit in 63 bits.
i64 checked_product(i64 a, i64 b);

/// No array is larger, so that a count or an extent may be rounded up, doubled or taken in bytes unchecked.
inline constexpr i64 most_elements = i64{1} << 56;

/// The number of elements. Throws ValueError for a negative extent, or if those above 0 pass most_elements.
i64 element_count(const Dims& shape);

/// C-order strides, in the unit of `element_size`.
Dims dense_strides(const Dims& shape, i64 element_size = 1);

/// `axis` counted from the front, where -1 is the last. Throws ValueError if there is no such axis.
int checked_axis(i64 axis, int rank);

/// checked_axis of each, in the order given. Throws ValueError if one is repeated.
Dims checked_axes(const AxisChoice& choice, int rank);

/// Throws ValueError unless a chunk of `shape` that starts at `origin` lies within `whole_shape`.
void check_chunk(const Dims& shape, const Dims& origin, const Dims& whole_shape);

/// The axes from the slowest in memory to the fastest. Those that do not move in memory count as slowest.
Dims memory_order(const Dims& shape, const Dims& strides);
inline Dims memory_order(const View& view) { return memory_order(view.shape(), view.strides()); }

/// The memory order for a result that follows this input: its own, or C order if it is broadcast.
Dims result_order(const View& input);

/// The same memory as a dense view, whose axes lie in another order from the slowest to the fastest.
View in_order(const View& dense, const Dims& order);
/// A host array with no gaps and its axes in this order, whose elements are not initialised.
Array host_array(DType dtype, const Dims& shape, const Dims& order);
/// Whether a view has no gaps, and its axes in this order.
bool is_dense_in(const View& view, const Dims& order);

/// Whether two views of one shape name the same elements.
bool is_same_array(const View& a, const View& b);

/// The bytes that a view touches, relative to its first element: from `begin` (≤ 0) up to `end`.
struct ByteSpan {
  i64 begin = 0;
  i64 end = 0;

  i64 size() const { return end - begin; }
};
ByteSpan byte_span(const View& view);

/// Whether the byte spans of two views meet. Interleaved views count as overlapping.
bool may_overlap(const View& a, const View& b);

/// The widest load or store, in bytes, that kernels use.
inline constexpr i64 pack_bytes = 16;

/// The largest power of two, up to pack_bytes, that divides the address of the first element.
i64 start_alignment(const View& view);

/// The largest power of two, up to pack_bytes, that divides the address at which each row starts.
i64 row_alignment(const View& view);

/// Bytes from `shift` past the first element up to the next address that a pack may have.
i64 bytes_to_pack_boundary(const View& view, i64 shift = 0);

/// Whether every element's address is a multiple of its size.
bool is_aligned(const View& view);

/// Throws unless `out` can take a result of this type and shape: writable, with no element stored twice.
void check_output(std::string_view name, const View& out, DType dtype, const Dims& shape);

}  // namespace voxpace
