#include "exec/filter.hpp"

#include <algorithm>

#include "core/shape.hpp"
#include "support/arrays.hpp"
#include "support/devices.hpp"
#include "voxpace/minmax.hpp"

namespace voxpace::test {
namespace {

VOXPACE_DEVICE_SUITE(Executor);

/// Rolls the last input along every axis. It is made of copies, so one body serves every device.
exec::Filter roll(DType dtype, int rank, i64 shift, i64 alignment = 1) {
  const auto body = [=](Job& job, const exec::FilterBox& box) {
    for (const View& input : box.inputs) EXPECT_TRUE(job.holds(input) && is_dense_in(input, box.order));
    EXPECT_TRUE(is_dense_in(box.out, box.order) && !may_overlap(box.out, box.inputs.back()));
    View from = box.inputs.back();
    for (int axis = 0; axis < rank; ++axis) {
      const View to = axis + 1 == rank ? box.out : job.allocate(dtype, from.shape());
      const i64 length = from.shape()[axis];
      const i64 moved = shift % length;
      job.copy(from.sliced(axis, 0, length - moved), to.sliced(axis, moved, length), 1.0 / rank);
      job.copy(from.sliced(axis, length - moved, length), to.sliced(axis, 0, moved));
      from = to;
    }
  };
  return {.result = dtype,
          .reach = std::vector(rank, exec::Reach{.halo = shift, .wraps = true, .alignment = alignment}),
          .cpu = body,
          .gpu = body};
}

Array rolled(const View& values, i64 shift) {
  const Array result(values.dtype(), values.shape());
  const Dims strides = dense_strides(values.shape());
  for (i64 from = 0; from < values.size(); ++from) {
    i64 to = 0;
    for (int axis = 0; axis < values.rank(); ++axis)
      to += (from / strides[axis] + shift) % values.shape()[axis] * strides[axis];
    result.data<u16>()[to] = values.data<u16>()[from];
  }
  return result;
}

TEST_P(Executor, FiltersAnyLayoutWholeOrInSlabsAndInPlace) {
  for_seeds(60, [&](Random& random) {
    const int rank = static_cast<int>(random.between(1, 3));
    const Array values = random.array(DType::uint16, random.shape(rank, 60'000));
    const i64 shift = random.between(0, 2);
    const i64 limit = random.chance(0.7) ? 40'000 : 1 * GiB;
    const Context context = make_context({.memory_limit = limit});
    const std::array<View, 2> inputs{scattered(Context(), random.array(DType::uint8, values.shape()), random),
                                     scattered(Context(), values, random)};
    const View* out = random.chance(0.5) ? &inputs[1] : nullptr;
    const Array result =
        run_filter(context, roll(values.dtype(), rank, shift, random.pick({1, 3})), inputs, out);
    EXPECT_TRUE(same_bits(result, rolled(values, shift)));
    EXPECT_TRUE(out != nullptr || is_dense_in(result, memory_order(inputs[0])));
    EXPECT_LE(context.last_run().peak_device_bytes, limit);
  });
}

TEST_P(Executor, SeveralResultsForEachSampleLieAlongAFirstAxis) {
  const exec::Filter once = roll(DType::uint16, 2, 1);
  exec::Filter twice = once;
  twice.components = 2;
  twice.cpu = twice.gpu = [&](Job& job, const exec::FilterBox& box) {
    job.copy(box.inputs[0], box.out.indexed(0, 0));
    once.cpu(job, {box.inputs, box.out.indexed(0, 1), box.order});
  };
  const View values = Random(4).array(DType::uint16, {200, 300}).transposed({1, 0});
  for (const i64 limit : {60 * KiB, 1 * GiB}) {
    const Array result = run_filter(make_context({.memory_limit = limit}), twice, {&values, 1});
    EXPECT_TRUE(is_dense_in(result, {0, 2, 1}));
    EXPECT_TRUE(same_bits(result.indexed(0, 0), values));
    EXPECT_TRUE(same_bits(result.indexed(0, 1), rolled(Context().to_host(values), 1)));
  }
}

TEST_P(Executor, ACallbackThatThrowsWaitsUntilAnOverwrittenInputIsWhole) {
  const Array values = Random(1).array(DType::uint16, {300, 400});
  const View array = Context().to_host(values);
  const Context context = make_context({.memory_limit = 100'000, .progress = [&](double) {
                                          if (!same_bits(array, values))
                                            throw std::range_error("interrupted");
                                          return true;
                                        }});
  EXPECT_THROW(run_filter(context, roll(values.dtype(), 2, 1), {&array, 1}, &array), std::range_error);
  EXPECT_TRUE(same_bits(array, rolled(values, 1)));
}

TEST_P(Executor, ChainedCallsShareOneProgressAndRecord) {
  const Array values = Random(2).array(DType::uint16, {300, 400});
  std::vector<double> seen;
  const Context context = make_context({.progress = [&](double done) {
    seen.push_back(done);
    return true;
  }});
  Extremes range;
  {
    Job job(context, {values});
    const View input = job.to_device(values);
    const Array moved = run_filter(job.part(0.5), roll(values.dtype(), 2, 1), {&input, 1});
    EXPECT_TRUE(job.holds(moved));
    EXPECT_DOUBLE_EQ(job.progress().done(), 0.5);
    range = minmax(job.part(0.5), moved, {.axes = {1}});
    job.finish();
  }
  EXPECT_TRUE(same_bits(range.max, minmax(Context(), rolled(values, 1), {.axes = {1}}).max));
  EXPECT_TRUE(std::ranges::is_sorted(seen));
  EXPECT_EQ(std::ranges::count(seen, 1.0), 1);
  EXPECT_GE(context.last_run().peak_device_bytes, runs_kernels() ? 2 * values.nbytes() : 0);
}

TEST_P(Executor, AChainKeepsToOneMemoryLimit) {
  if (!runs_kernels()) GTEST_SKIP() << "the CPU has no limit";
  const Array values = Random(3).array(DType::uint16, {100'000});
  Job job(make_context({.memory_limit = values.nbytes() * 3 / 2}), {values});
  const View input = job.to_device(values);
  EXPECT_TRUE(throws<OutOfMemory>([&] { run_filter(job.part(1), roll(values.dtype(), 1, 1), {&input, 1}); }));
}

}  // namespace
}  // namespace voxpace::test
