#include "voxpace/peaks.hpp"

#include <algorithm>
#include <numeric>

#include "bench/bench.hpp"
#include "bench/blobs.hpp"
#include "bench/data.hpp"
#include "core/shape.hpp"
#include "voxpace/distance.hpp"

namespace voxpace::bench {
namespace {

bool is_hidden(const View& values, i64 radius, i64 place, int axis = 0, i64 other = 0) {
  const f32* data = values.data<f32>();
  if (axis == values.rank())
    return data[other] > data[place] || (data[other] == data[place] && other < place);
  const i64 stride = values.strides()[axis] / size_of(DType::float32);
  const i64 at = place / stride % values.shape()[axis];
  for (i64 i = std::max<i64>(at - radius, 0); i <= at + radius && i < values.shape()[axis]; ++i) {
    if (is_hidden(values, radius, place, axis + 1, other + i * stride)) return true;
  }
  return false;
}

/// Compares the peaks among the last samples with the definition.
bool agrees(const View& values, const View& rows, i64 radius) {
  const i64 first = values.size() - 300'000;
  const Dims strides = dense_strides(values.shape());
  std::vector<i64> found;
  for (const i64* row = rows.data<i64>(); row < rows.data<i64>() + rows.size(); row += values.rank()) {
    const i64 place = std::transform_reduce(strides.begin(), strides.end(), row, i64{0});
    if (place >= first) found.push_back(place);
  }
  std::vector<i64> expected;
  for (i64 place = first; place < values.size(); ++place) {
    if (values.data<f32>()[place] > 0 && !is_hidden(values, radius, place)) expected.push_back(place);
  }
  return found == expected;
}

Trial trial(const Context& context, const Array& data, i64 radius) {
  const auto run = [=] { return peaks(context, data, {.min_distance = {static_cast<double>(radius)}}); };
  return {.bytes = data.nbytes(), .run = run, .is_right = [=] {
            return agrees(context.to_host(data), context.to_host(run()), radius);
          }};
}

auto of_distance(const Dims& shape) {
  return [=](const Context& context) { return trial(context, distance(context, blobs(context, shape)), 5); };
}

auto of_noise(const Dims& shape, i64 radius) {
  return [=](const Context& context) {
    return trial(context, context.to_device(random_array(DType::float32, shape)), radius);
  };
}

const Registration cases{
    {"peaks/blobs-image", Hardware::gpu, 0, 0.4, of_distance({8192, 8192})},
    {"peaks/blobs-volume", Hardware::gpu, 0, 1.0, of_distance({512, 512, 512})},
    {"peaks/noise-1-apart", Hardware::gpu, 0, 0, of_noise({8192, 8192}, 1)},
    {"peaks/noise-1000-apart", Hardware::gpu, 0, 0, of_noise({8192, 8192}, 1000)},
    {"peaks/noise-volume", Hardware::gpu, 0, 0, of_noise({512, 512, 512}, 5)},
    {"peaks/blobs-image", Hardware::cpu, 0, 0, of_distance({4096, 4096})},
    {"peaks/blobs-volume", Hardware::cpu, 0, 0, of_distance({256, 256, 256})},
    {"peaks/noise-1-apart", Hardware::cpu, 0, 0, of_noise({4096, 4096}, 1)},
    {"peaks/noise-1000-apart", Hardware::cpu, 0, 0, of_noise({4096, 4096}, 1000)},
    {"peaks/noise-volume", Hardware::cpu, 0, 0, of_noise({256, 256, 256}, 5)},
};

}  // namespace
}  // namespace voxpace::bench
