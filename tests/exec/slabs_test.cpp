#include "exec/slabs.hpp"

#include <algorithm>

#include "support/arrays.hpp"
#include "support/devices.hpp"
#include "voxpace/minmax.hpp"

namespace voxpace::test {
namespace {

VOXPACE_KERNEL_SUITE(Slabs);

/// Copies `values` through the device, with a step that also allocates `greed` times its input.
Array copy_in_slabs(const Context& context, const View& values, const Dims& halo, i64 greed) {
  Array copied = Array::zeros(values.dtype(), values.shape());
  i64 covered = 0;
  Job job(context, {});
  for_each_slab(
      job, {.shape = values.shape(), .cut_order = memory_order(values), .halo = halo},
      [&](const Slab& slab) { return std::vector{slab.padded.of(values)}; },
      [&](const Slab& slab, std::span<const View> inputs) {
        job.allocate(DType::uint8, {greed * inputs[0].nbytes()});
        for (int axis = 0; axis < halo.size(); ++axis) {
          EXPECT_EQ(slab.core_in_padded().origin[axis], std::min(halo[axis], slab.core.origin[axis]));
        }
        job.copy(slab.core_in_padded().of(inputs[0]), slab.core.of(copied));
        covered += slab.core.of(copied).size();
      });
  job.finish();
  EXPECT_EQ(covered, values.size());
  return copied;
}

TEST_P(Slabs, CoverTheArrayOnceWithinTheLimitHoweverGreedyTheStep) {
  for_seeds(30, [&](Random& random) {
    const Array values =
        random.array(DType::float32, random.shape(static_cast<int>(random.between(1, 3)), 40'000));
    Dims halo;
    while (halo.size() < values.rank()) halo.push_back(random.between(0, 1));
    std::vector<double> seen;
    const i64 limit = 2000 + values.nbytes() / 3;
    const Context context = make_context({.memory_limit = limit, .progress = [&](double done) {
                                            seen.push_back(done);
                                            return true;
                                          }});
    EXPECT_TRUE(same_bits(
        copy_in_slabs(context, scattered(Context(), values, random), halo, random.pick({0, 7})), values));
    EXPECT_LE(context.last_run().peak_device_bytes, limit);
    EXPECT_GE(context.last_run().launches, 2);
    EXPECT_TRUE(std::is_sorted(seen.begin(), seen.end()));
    EXPECT_EQ(std::count(seen.begin(), seen.end(), 1.0), 1);
  });
}

TEST_P(Slabs, WorkThatCannotBeCutSmallEnoughIsRefused) {
  const Array values = Array::zeros(DType::float32, {10, 1000});
  const Context context = make_context({.memory_limit = 3000});
  EXPECT_TRUE(throws<OutOfMemory>([&] { copy_in_slabs(context, values, {0, 1000}, 0); },
                                  {"4000", "memory_limit is 3000"}));
}

TEST_P(Slabs, RunOnTheDeviceOfAnOutputOrAreRefused) {
  const Array values = Random(3).array(DType::float32, {100, 1000});
  const Context device = make_context();
  const Array both = device.empty(DType::float32, {100, 2});
  const ExtremesView out{both.indexed(1, 0), both.indexed(1, 1)};
  minmax(Context({.memory_limit = 100'000}), values, out, {.axes = {1}});
  EXPECT_TRUE(same_bits(device.to_host(out.max), minmax(Context(), values, {.axes = {1}}).max));
  const Context cramped({.device = "cpu", .memory_limit = 100});
  EXPECT_TRUE(
      throws<OutOfMemory>([&] { minmax(cramped, values, out, {.axes = {1}}); }, {"memory_limit is 100"}));
}

TEST_P(Slabs, ACancelEndsTheUploadsToo) {
  const Array values = Random(1).array(DType::float32, {100, 1000});
  const Context context =
      make_context({.memory_limit = 50'000, .progress = [](double done) { return done < 0.5; }});
  EXPECT_TRUE(throws<Cancelled>([&] { copy_in_slabs(context, values, {}, 0); }));
}

TEST_P(Slabs, TransfersOfManyPiecesArriveWhole) {
  const Array values = Random(2).array(DType::uint64, {5 * MiB + 3});
  for (const Context& context : {make_context(), make_choppy_context()}) {
    EXPECT_TRUE(same_bits(context.to_host(context.to_device(values)), values));
  }
}

}  // namespace
}  // namespace voxpace::test
