// minmax and changes as a CUDA programmer would write them with CUB's device-wide algorithms. cub.py builds
// this. Each function works on the default stream, and returns a CUDA status.

#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/tabulate_output_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cstdint>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <cub/device/device_select.cuh>
#include <cuda/std/limits>

namespace {

template <class T>
struct Extremes {
  T low, high;
};

template <class T>
struct alignas(16) Pack {
  T items[16 / sizeof(T)];
};

struct Join {
  template <class T>
  __host__ __device__ Extremes<T> operator()(Extremes<T> a, Extremes<T> b) const {
    return {b.low < a.low ? b.low : a.low, b.high > a.high ? b.high : a.high};
  }
};

/// Both extremes come from one read, 16 bytes at a time.
template <class T>
struct ExtremesOfPack {
  __host__ __device__ Extremes<T> operator()(Pack<T> pack) const {
    Extremes<T> found{pack.items[0], pack.items[0]};
    for (const T item : pack.items) found = Join()(found, Extremes<T>{item, item});
    return found;
  }
};

struct RowStart {
  int length;

  __host__ __device__ int operator()(int row) const { return row * length; }
};

template <class T>
int minmax_rows(void* scratch, std::size_t scratch_bytes, const void* data, int rows, int row_bytes,
                void* out) {
  const auto packs = thrust::make_transform_iterator(static_cast<const Pack<T>*>(data), ExtremesOfPack<T>());
  const int length = row_bytes / static_cast<int>(sizeof(Pack<T>));
  auto* results = static_cast<Extremes<T>*>(out);
  const Extremes<T> none{cuda::std::numeric_limits<T>::max(), cuda::std::numeric_limits<T>::lowest()};
  // A segmented reduction gives each row one block at most, which leaves a GPU idle on a few long rows.
  constexpr int few_rows = 32;
  if (rows > few_rows) {
    const auto starts = thrust::make_transform_iterator(thrust::counting_iterator<int>(0), RowStart{length});
    return cub::DeviceSegmentedReduce::Reduce(scratch, scratch_bytes, packs, results, rows, starts,
                                              starts + 1, Join(), none);
  }
  for (std::int64_t row = 0; row < rows; ++row) {
    const int status = cub::DeviceReduce::Reduce(scratch, scratch_bytes, packs + row * length, results + row,
                                                 length, Join(), none);
    if (status != 0) return status;
  }
  return 0;
}

/// Tells whether a voxel has changed, and stores a change at its place in the list.
struct Change {
  const std::uint8_t *before, *after;
  std::int64_t* indices;
  std::uint8_t *old_values, *new_values;

  __device__ bool operator()(int index) const { return before[index] != after[index]; }
  __device__ void operator()(std::ptrdiff_t place, int index) const {
    indices[place] = index;
    old_values[place] = before[index];
    new_values[place] = after[index];
  }
};

}  // namespace

extern "C" {

int minmax_float32(void* scratch, std::size_t scratch_bytes, const void* data, int rows, int row_bytes,
                   void* out) {
  return minmax_rows<float>(scratch, scratch_bytes, data, rows, row_bytes, out);
}

int minmax_uint8(void* scratch, std::size_t scratch_bytes, const void* data, int rows, int row_bytes,
                 void* out) {
  return minmax_rows<std::uint8_t>(scratch, scratch_bytes, data, rows, row_bytes, out);
}

int changes_uint8(void* scratch, std::size_t scratch_bytes, const std::uint8_t* before,
                  const std::uint8_t* after, int voxels, std::int64_t* indices, std::uint8_t* old_values,
                  std::uint8_t* new_values, std::int64_t* count) {
  const Change change{before, after, indices, old_values, new_values};
  return cub::DeviceSelect::If(scratch, scratch_bytes, thrust::counting_iterator<int>(0),
                               thrust::make_tabulate_output_iterator(change), count, voxels, change);
}
}
