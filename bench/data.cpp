#include "bench/data.hpp"

#include <cstring>

#include "runtime/job.hpp"

namespace voxpace::bench {

void for_ranges(i64 count, FunctionRef<void(i64, i64)> body) {
  constexpr i64 ranges = 256;
  const i64 length = std::max<i64>(ceil_div(count, ranges), 1);
  Job(Context(), {}).parallel_for(ceil_div(count, length), 1, [&](i64 task, int) {
    body(task * length, std::min(count, (task + 1) * length));
  });
}

Array random_array(DType dtype, const Dims& shape, u64 seed) {
  Array array(dtype, shape);
  const i64 count = is_float(dtype) ? array.size() : ceil_div(array.nbytes(), sizeof(u64));
  for_ranges(count, [&](i64 begin, i64 end) {
    for (i64 i = begin; i < end; ++i) {
      const u64 bits = random_bits(static_cast<u64>(i), seed);
      if (dtype == DType::float32) {
        array.data<f32>()[i] = static_cast<f32>(bits >> 40) * 0x1p-24F;
      } else if (dtype == DType::float64) {
        array.data<f64>()[i] = static_cast<f64>(bits >> 11) * 0x1p-53;
      } else {
        const i64 at = i * i64{sizeof(bits)};
        std::memcpy(array.data() + at, &bits,
                    std::min(sizeof(bits), static_cast<std::size_t>(array.nbytes() - at)));
      }
    }
  });
  return array;
}

}  // namespace voxpace::bench
