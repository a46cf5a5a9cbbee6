#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include "voxpace/dims.hpp"
#include "voxpace/dtype.hpp"

namespace voxpace {

/// The kind of memory that holds an array.
enum class Memory : std::uint8_t { host, cuda, opencl };

/// The elements of a temporary array, whose memory lives as long as this does.
template <class T>
class OwningSpan : public std::span<T> {
 public:
  OwningSpan(std::span<T> elements, std::shared_ptr<void> owner)
      : std::span<T>(elements), owner_(std::move(owner)) {}

 private:
  std::shared_ptr<void> owner_;
};

/// Describes an array: a place, an element type, a shape and strides in bytes.
///
/// Strides may be negative, zero or unaligned. A view made from a pointer to const is read-only.
/// A view of an Array, or of any slice of one, keeps its memory alive. A view of a pointer does not.
class View {
 public:
  /// An empty one-dimensional view.
  View() = default;

  /// A dense C-order array that starts `offset` bytes into `base`: an address, or a cl_mem for OpenCL.
  View(Memory memory, void* base, DType dtype, const Dims& shape, std::int64_t offset = 0);

  /// A dense C-order array in the caller's host memory.
  template <class T>
  static View host(T* data, const Dims& shape) {
    return over(Memory::host, data, shape);
  }

  /// A dense C-order array in the caller's CUDA memory.
  template <class T>
  static View cuda(T* data, const Dims& shape) {
    return over(Memory::cuda, data, shape);
  }

  /// A dense C-order array that starts `offset` bytes into the caller's cl_mem.
  static View opencl(void* cl_buffer, DType dtype, const Dims& shape, std::int64_t offset = 0) {
    return {Memory::opencl, cl_buffer, dtype, shape, offset};
  }

  Memory memory() const { return memory_; }
  /// An address, or a cl_mem for OpenCL.
  void* base() const { return base_; }
  /// Bytes from base() to the element whose coordinates are all 0.
  std::int64_t offset() const { return offset_; }
  DType dtype() const { return dtype_; }
  const Dims& shape() const { return shape_; }
  /// The step along each axis, in bytes.
  const Dims& strides() const { return strides_; }
  /// The number of axes.
  int rank() const { return shape_.size(); }
  /// The number of elements.
  std::int64_t size() const { return size_; }
  std::int64_t nbytes() const { return size_ * size_of(dtype_); }
  bool is_read_only() const { return read_only_; }
  /// Whether the elements lie in C order with no gaps.
  bool is_dense() const;

  /// What keeps the memory alive; null if that is up to the caller.
  const std::shared_ptr<void>& owner() const { return owner_; }

  /// The address of the element whose coordinates are all 0, in host or CUDA memory.
  /// Throws ValueError if the view is read-only and T is not const.
  template <class T = std::byte>
  T* data() const {
    if (!std::is_const_v<T> && read_only_) refuse_to_write();
    return reinterpret_cast<T*>(static_cast<std::byte*>(base_) + offset_);
  }

  /// The same address, for reading.
  const std::byte* bytes() const { return data<const std::byte>(); }

  /// The elements of a dense host array of T, which must be const if the view is read-only. Throws otherwise.
  template <class T>
  std::span<T> elements() const& {
    require_dense_host(dtype_of<T>);
    return {data<T>(), static_cast<std::size_t>(size_)};
  }
  template <class T>
  OwningSpan<T> elements() const&& {
    return {elements<T>(), owner_};
  }

  /// Rows start `pitch` bytes apart, as from cudaMallocPitch. `row_axis` is the axis that counts the rows:
  /// 0 for a colour image of shape {height, width, 3}, and 1 for a volume of {depth, height, width}.
  /// It must come before any slice or flip.
  View with_pitch(std::int64_t pitch, int row_axis) const;
  /// The same where a row is the last axis. Throws ValueError if the shape could be that of a colour image.
  View with_pitch(std::int64_t pitch) const;
  /// The same shape with other strides, in bytes.
  View with_strides(const Dims& strides) const;
  /// The same memory read in any other way, starting `shift` bytes from this view's first element.
  View with_layout(DType dtype, const Dims& shape, const Dims& strides, std::int64_t shift = 0) const;
  /// The same array, which no operation will write to.
  View read_only() const;

  /// Indices `start` to `stop` (exclusive) of one axis, every `step`-th.
  View sliced(int axis, std::int64_t start, std::int64_t stop, std::int64_t step = 1) const;
  /// One index of one axis, which is dropped.
  View indexed(int axis, std::int64_t index) const;
  /// One axis in reverse order.
  View flipped(int axis) const;
  /// Axis i of the result is axis order[i] of this view.
  View transposed(const Dims& order) const;
  /// Another shape for a dense view.
  View reshaped(const Dims& shape) const;

 private:
  friend class Array;

  template <class T>
  static View over(Memory memory, T* data, const Dims& shape) {
    View view(memory, const_cast<std::remove_const_t<T>*>(data), dtype_of<T>, shape);
    view.read_only_ = std::is_const_v<T>;
    return view;
  }

  void require_dense_host(DType dtype) const;
  [[noreturn]] static void refuse_to_write();

  std::shared_ptr<void> owner_;
  void* base_ = nullptr;
  std::int64_t offset_ = 0;
  std::int64_t size_ = 0;
  Dims shape_{0};
  Dims strides_{1};
  DType dtype_ = DType::uint8;
  Memory memory_ = Memory::host;
  bool read_only_ = false;
  bool is_shifted_ = false;  // by a slice, so that offset_ depends on the strides
};

/// A view with memory of its own, which its copies and slices share.
class Array : public View {
 public:
  Array() = default;

  /// A dense host array whose elements are not initialised.
  Array(DType dtype, const Dims& shape);

  /// `view` stays valid for as long as `owner` lives.
  Array(const View& view, std::shared_ptr<void> owner) : View(view) { owner_ = std::move(owner); }

  /// A dense host array of zeros.
  static Array zeros(DType dtype, const Dims& shape);

  /// Another view of this array's memory, as an Array: `a.sharing(a.flipped(0))`.
  Array sharing(const View& view) const { return {view, owner_}; }
};

}  // namespace voxpace
