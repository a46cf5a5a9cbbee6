#include "voxpace/array.hpp"

#include <cstring>

#include "core/shape.hpp"
#include "core/system.hpp"

namespace voxpace {

Array::Array(DType dtype, const Dims& shape)
    : owner_(allocate_host(checked_product(element_count(shape), size_of(dtype)))) {
  View::operator=(View(Memory::host, owner_.get(), dtype, shape));
}

Array Array::zeros(DType dtype, const Dims& shape) {
  Array array(dtype, shape);
  std::memset(array.data(), 0, static_cast<std::size_t>(array.nbytes()));
  return array;
}

}  // namespace voxpace
