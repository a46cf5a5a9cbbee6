// What every call pays, whatever it computes.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <memory>

#include "bench/bench.hpp"
#include "bench/data.hpp"
#include "runtime/job.hpp"
#include "voxpace/gaussian.hpp"

namespace voxpace::bench {
namespace {

constexpr int steps = 100;

/// A call that takes a table of 1 KiB through `step(job, on_host, first, second)` a hundred times. Each step
/// leaves the table in `second`, if it finds it on the host and in `first`.
template <class Step>
auto small_steps(Step step) {
  return [=](const Context& context) {
    const Array table = random_array(DType::uint8, {KiB});
    const Array first = context.to_device(table);
    const Array second = context.to_device(Array::zeros(DType::uint8, {KiB}));
    const auto run = [=] {
      Job job(context, {first, second});
      for (int i = 0; i < steps; ++i) step(job, table, first, second);
      job.finish();
    };
    const auto is_right = [=] {
      return std::equal(table.data(), table.data() + KiB, context.to_host(second).data());
    };
    return Trial{.bytes = 2 * KiB * steps, .run = run, .is_right = is_right};
  };
}

void launch(Job& job, const View& /*on_host*/, const View& first, const View& second) {
  job.copy(first, second);
}

void upload(Job& job, const View& on_host, const View& first, const View& second) {
  job.copy(on_host, first);
  job.copy(first, second);
}

void fill(Job& job, const View& /*on_host*/, const View& first, const View& second) {
  job.fill_bytes(second, 0);
  job.copy(first, second);
}

void wait(Job& job, const View& /*on_host*/, const View& first, const View& second) {
  job.copy(first, second);
  job.wait();
}

void download(Job& job, const View& on_host, const View& first, const View& second) {
  job.copy(first, second);
  job.copy(second, on_host);
}

/// 400 MB between the device and an array in ordinary host memory.
auto large_transfer(bool is_upload) {
  return [=](const Context& context) {
    const Array values = random_array(DType::uint8, {400'000'000});
    const Array source = is_upload ? values : context.to_device(values);
    const Array target =
        is_upload ? context.empty(DType::uint8, values.shape()) : Array(DType::uint8, values.shape());
    return Trial{
        .bytes = values.nbytes(),
        .run = [=] { context.copy(source, target); },
        .is_right =
            [=] { return std::memcmp(values.data(), context.to_host(target).data(), values.nbytes()) == 0; }};
  };
}

/// 400 MB from ordinary host memory to a new array there.
Trial host_gaussian(const Context& context) {
  const Array image = random_array(DType::float32, {10'000, 10'000});
  const auto result = std::make_shared<Array>();
  const auto is_right = [=] {
    const Array expected = gaussian(Context(), image, {.sigma = {3}});
    return std::ranges::equal(result->elements<f32>(), expected.elements<f32>(),
                              [](f32 a, f32 b) { return std::abs(a - b) < 1e-4F; });
  };
  return {.bytes = 2 * image.nbytes(),
          .run = [=] { *result = gaussian(context, image, {.sigma = {3}}); },
          .is_right = is_right,
          .set_up = [=] { *result = {}; }};
}

const Registration cases{
    {"runtime/100-launches", Hardware::gpu, 0, 0, small_steps(launch)},
    {"runtime/100-with-uploads", Hardware::gpu, 0, 0, small_steps(upload)},
    {"runtime/100-with-fills", Hardware::gpu, 0, 0, small_steps(fill)},
    {"runtime/100-with-waits", Hardware::gpu, 0, 0, small_steps(wait)},
    {"runtime/100-with-downloads", Hardware::gpu, 0, 0, small_steps(download)},
    {"runtime/host-upload", Hardware::gpu, 0, 0, large_transfer(true)},
    {"runtime/host-download", Hardware::gpu, 0, 0, large_transfer(false)},
    {"runtime/host-gaussian", Hardware::gpu, 0, 0, host_gaussian},
};

}  // namespace
}  // namespace voxpace::bench
