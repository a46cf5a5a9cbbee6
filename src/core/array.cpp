#include "voxpace/array.hpp"

#include <cstring>

#include "core/shape.hpp"
#include "core/system/system.hpp"

namespace voxpace {

Array::Array(DType dtype, const Dims& shape) {
  std::shared_ptr<void> memory = allocate_host(checked_product(element_count(shape), size_of(dtype)));
  View::operator=(View(Memory::host, memory.get(), dtype, shape));
  owner_ = std::move(memory);
}

Array Array::zeros(DType dtype, const Dims& shape) {
  Array array(dtype, shape);
  std::memset(array.data(), 0, static_cast<std::size_t>(array.nbytes()));
  return array;
}

}  // namespace voxpace
