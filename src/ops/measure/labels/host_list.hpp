#pragma once

#include <memory>
#include <new>
#include <utility>
#include <vector>

#include "core/system/recycled.hpp"

namespace voxpace::labels_detail {

/// Takes its memory from recycled_array, whose owner it keeps in front of the elements.
template <class T>
struct RecyclingAllocator {
  using value_type = T;
  using Owner = std::shared_ptr<void>;

  RecyclingAllocator() = default;
  template <class Other>
  explicit RecyclingAllocator(const RecyclingAllocator<Other>& /*other*/) {}
  bool operator==(const RecyclingAllocator&) const = default;

  T* allocate(std::size_t count) const {
    const Array block =
        recycled_array(DType::uint8, {static_cast<std::int64_t>(sizeof(Owner) + count * sizeof(T))});
    return reinterpret_cast<T*>(std::construct_at(reinterpret_cast<Owner*>(block.data()), block.owner()) + 1);
  }

  /// Elements that are given no value are not initialised.
  template <class Element>
  void construct(Element* element) const {
    ::new (static_cast<void*>(element)) Element;
  }

  void deallocate(T* elements, std::size_t /*count*/) const {
    const Owner owner = std::move(reinterpret_cast<Owner*>(elements)[-1]);
  }
};

/// With many small labels, fresh pages for their lists would cost as much as reading the pixels.
template <class Record>
using HostList = std::vector<Record, RecyclingAllocator<Record>>;

}  // namespace voxpace::labels_detail
