// Every operation past 2^32 elements. Each result is compared with what the same call gives for a small part
// of the input, which other tests check against references.
//
// "LargeDense" tests hold every element in memory, and run only on a device with room for that.

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "support/arrays.hpp"
#include "support/devices.hpp"
#include "voxpace/voxpace.hpp"

namespace voxpace::test {
namespace {

// The last eight planes lie wholly past 2^32.
constexpr i64 depth = 1030;
constexpr i64 height = 2053;
constexpr i64 width = 2049;
constexpr i64 plane = height * width;
constexpr i64 voxels = depth * plane;
static_assert((depth - 8) * plane > i64{1} << 32);

class Scale : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    const std::string_view name = testing::UnitTest::GetInstance()->current_test_info()->name();
    if (name.starts_with("LargeDense") && make_context().device().memory < 64 * GiB) {
      GTEST_SKIP() << "needs 64 GiB of memory";
    }
  }

  /// One that may use nearly all of its device, so that nothing is streamed.
  static Context roomy_context() {
    return make_context({.memory_limit = make_context().device().memory / 8 * 7});
  }
};
INSTANTIATE_TEST_SUITE_P(, Scale, testing::ValuesIn(test_devices()), device_test_name);

/// Bytes on the device whose rows are windows on one short buffer, so that they differ but take no memory.
Array windows_on(const Context& context, const Array& buffer, const Dims& shape, const Dims& strides) {
  const Array held = context.to_device(buffer);
  return held.sharing(held.with_layout(DType::uint8, shape, strides));
}

Array noisy_volume(const Context& context) {
  return windows_on(context, Random(1).array(DType::uint8, {64 * KiB}), {depth, height, width}, {13, 7, 1});
}

/// Host zeros that take no memory until they are written.
Array untouched_zeros(const Dims& shape, i64 size) {
  const std::shared_ptr<void> memory(std::calloc(size, 1), std::free);
  return {View::host(static_cast<u8*>(memory.get()), shape), memory};
}

View last_planes(const View& volume, i64 count) {
  return volume.sliced(0, volume.shape()[0] - count, volume.shape()[0]);
}

template <class T>
T last_of(const View& line) {
  return values_of<T>(last_planes(line, 1))[0];
}

void set_voxel(const Context& context, const View& volume, i64 index, u8 value) {
  context.copy(array_of<u8>({value}), volume.reshaped({volume.size()}).sliced(0, index, index + 1));
}

/// Blocks of 256 × 256 pixels, numbered from 0.
Array block_labels() {
  const Array labels(DType::uint8, {height, width});
  for (i64 i = 0; i < plane; ++i)
    labels.data<u8>()[i] = static_cast<u8>(i / width / 256 * 9 + i % width / 256);
  return labels;
}

void expect_extremes_of_last_planes(const Context& context, const View& volume, const AxisChoice& axes) {
  const MinMaxOptions options{.axes = axes, .positions = true};
  const Extremes all = minmax(context, volume, options);
  const Extremes last = minmax(context, last_planes(volume, 2), options);
  EXPECT_TRUE(same_bits(last_planes(all.min, 2), last.min));
  EXPECT_TRUE(same_bits(last_planes(all.argmax, 2), last.argmax));
}

void expect_sums_of_last_planes(const Context& context, const View& volume) {
  const Array labels = block_labels();
  const LabelSums all = label_sums(context, volume, labels);
  const LabelSums last = label_sums(context, last_planes(volume, 2), labels);
  EXPECT_TRUE(same_bits(all.sums.sliced(1, depth - 2, depth), last.sums));
}

TEST_P(Scale, LargeMinMaxOfRowsAndColumns) {
  const Context context = make_context();
  for (const i64 axis : {1, 2}) expect_extremes_of_last_planes(context, noisy_volume(context), {axis});
}

TEST_P(Scale, LargeGaussianOfPlanesThatLieFarApart) {
  const Context context = make_context();
  const Array memory =
      runs_kernels() ? context.empty(DType::uint8, {voxels}) : untouched_zeros({voxels}, voxels);
  const Array values = Random(1).array(DType::float32, {200, 20, 60});
  const Dims strides{voxels / 800 * 4, 240, 4};
  const View input = memory.with_layout(DType::float32, values.shape(), strides);
  const View out = memory.with_layout(DType::float32, values.shape(), strides, 1 * MiB);
  const Array dense = context.to_device(values);
  for (const double sigma : {1, 4}) {
    context.copy(values, input);
    gaussian(context, input, out, {.sigma = {sigma}});
    EXPECT_TRUE(same_bits(out, gaussian(context, dense, {.sigma = {sigma}}))) << sigma;
  }
}

TEST_P(Scale, LargeLabelSumsOfManyPlanes) {
  expect_sums_of_last_planes(make_context(), noisy_volume(make_context()));
}

TEST_P(Scale, LargeLabelSumsOfPlanesThatLieFarApart) {
  const Array memory = untouched_zeros({voxels}, voxels);
  const View values = memory.with_layout(DType::uint8, {2, height, width}, {voxels - plane, width, 1});
  memory.data<u8>()[voxels - 1] = 9;
  EXPECT_EQ(values_of<i64>(label_sums(make_context(), values, block_labels(), {.ids = {{80}}}).sums),
            (std::vector<i64>{0, 9}));
}

TEST_P(Scale, LargeDenseHistoryUndoesEditsAtBothEnds) {
  const Context context = roomy_context();
  const Array zeros = untouched_zeros({depth, height, width}, voxels);
  const Array volume = runs_kernels() ? context.to_device(zeros) : zeros;
  const auto ends = [&] { return values_of<u8>(volume.reshaped({voxels}).sliced(0, 0, voxels, voxels - 1)); };
  History history(context, volume);
  set_voxel(context, volume, 0, 1);
  set_voxel(context, volume, voxels - 1, 2);
  EXPECT_EQ(history.commit(), 2);
  EXPECT_EQ(history.undo({.scan = false}).box.stop, volume.shape());
  EXPECT_EQ(ends(), (std::vector<u8>{0, 0}));
  EXPECT_TRUE(history.redo({.scan = false}));
  EXPECT_EQ(ends(), (std::vector<u8>{1, 2}));
}

TEST_P(Scale, LargeDenseMinMax) {
  const Context context = roomy_context();
  const Array volume = context.to_device(noisy_volume(context));
  for (const AxisChoice& axes : {AxisChoice{1}, AxisChoice{2}, AxisChoice{1, 2}}) {
    expect_extremes_of_last_planes(context, volume, axes);
  }
  expect_extremes_of_last_planes(context, volume.transposed({1, 0, 2}), {1});
  // As many results as elements.
  const Extremes same = minmax(context, volume.reshaped({1, depth, plane}), {.axes = {0}});
  EXPECT_TRUE(same_bits(last_planes(same.max, 2), last_planes(volume.reshaped({depth, plane}), 2)));
}

TEST_P(Scale, LargeDenseGaussianOfAVolume) {
  const Context context = roomy_context();
  const Array volume = context.to_device(noisy_volume(context));
  const Array result = context.empty(DType::float32, volume.shape());
  const auto corner = [](View view, i64 side) {
    for (int axis = 0; axis < 3; ++axis)
      view = view.sliced(axis, view.shape()[axis] - side, view.shape()[axis]);
    return view;
  };
  // Two direct filters, and one on coarser grids.
  for (const double sigma : {1, 4, 40}) {
    gaussian(context, volume, result, {.sigma = {sigma}});
    const Array near_corner =
        gaussian(context, corner(volume, 16 + 6 * static_cast<i64>(sigma)), {.sigma = {sigma}});
    const std::vector<double> actual = values_of<double>(corner(result, 16));
    const std::vector<double> expected = values_of<double>(corner(near_corner, 16));
    for (std::size_t i = 0; i < actual.size(); ++i)
      ASSERT_NEAR(actual[i], expected[i], 255 * 4.5e-5) << sigma;
  }
}

TEST_P(Scale, LargeDenseGaussianOfOneLine) {
  const Context context = roomy_context();
  const Array line = context.to_device(noisy_volume(context));
  const View flat = line.reshaped({voxels});
  const Array result = context.empty(DType::float32, {voxels});
  for (const double sigma : {4, 3000}) {
    gaussian(context, flat, result, {.sigma = {sigma}});
    const Array near_end = gaussian(context, last_planes(flat, 30000), {.sigma = {sigma}});
    EXPECT_NEAR(last_of<double>(result), last_of<double>(near_end), 255 * 1.5e-5) << sigma;
  }
}

TEST_P(Scale, LargeDenseLabelSumsAndStatistics) {
  const Context context = roomy_context();
  const Array values = context.to_device(noisy_volume(context));
  expect_sums_of_last_planes(context, values);

  // Each label is a column of blocks, apart from those of the last two planes.
  const Array labels = context.to_device(windows_on(context, block_labels(), values.shape(), {0, width, 1}));
  const Array end_labels = block_labels();
  for (u8& label : end_labels.elements<u8>()) label += 100;
  context.copy(end_labels.with_layout(DType::uint8, {2, height, width}, {0, width, 1}),
               last_planes(labels, 2));
  using enum Statistic;
  const LabelStatsOptions options{.stats = {{sum, min, median, argmax, bbox}}, .ids = {{100, 180}}};
  const Table all = label_stats(context, labels, values, options);
  const Table last = label_stats(context, last_planes(labels, 2), last_planes(values, 2), options);
  for (const char* name : {"count", "sum", "min", "median"})
    EXPECT_TRUE(same_bits(all[name], last[name])) << name;
  EXPECT_EQ(last_of<i64>(all["argmax"]), last_of<i64>(last["argmax"]) + voxels - 2 * plane);
  EXPECT_EQ(last_of<i64>(all["bbox"]), depth - 2);

  const std::vector<i64> by_label = values_of<i64>(label_sums(context, values, labels).sums);
  const std::vector<i64> by_plane = values_of<i64>(label_sums(context, values, end_labels).sums);
  EXPECT_EQ(std::reduce(by_label.begin(), by_label.end()), std::reduce(by_plane.begin(), by_plane.end()));
  EXPECT_EQ(by_label.back(), last_of<i64>(last["sum"]));
}

TEST_P(Scale, LargeDenseSegmentCosts) {
  constexpr i64 side = 65600;
  constexpr i64 last_rows = 40;
  const Context context = roomy_context();
  const Array frames = context.to_device(
      windows_on(context, Random(1).array(DType::uint8, {1 * MiB}), {side + 1, side}, {7, 1}));
  const View a = frames.sliced(0, 0, side);
  const View b = frames.sliced(0, 1, side + 1);
  const Array label_of_row = Array::zeros(DType::uint8, {side});
  std::fill_n(label_of_row.data<u8>() + side - last_rows, last_rows, 1);
  const Array labels = context.to_device(windows_on(context, label_of_row, {side, side}, {1, 0}));

  const SegmentCosts all = segment_costs(context, a, b, labels, {.radius = 1});
  const auto end = [](const View& view) { return last_planes(view, 2 * last_rows); };
  const SegmentCosts last = segment_costs(context, end(a), end(b), end(labels), {.radius = 1});
  EXPECT_TRUE(same_bits(last_planes(all.costs, 1), last_planes(last.costs, 1)));
  // A row of b is the next one of a, so that moving up finds a match in all but the first.
  const auto start = [](const View& view) { return view.sliced(0, 0, 2); };
  const SegmentCosts first = segment_costs(context, start(a), start(b), start(labels), {.radius = 1});
  EXPECT_EQ(values_of<i64>(all.costs)[1], values_of<i64>(first.costs)[1]);
}

TEST_P(Scale, LargeDenseChangesOfEveryVoxel) {
  const Context context = roomy_context();
  const Array before = context.to_device(windows_on(context, array_of<u8>({3}), {voxels}, {0}));
  const Array after = context.to_device(windows_on(context, array_of<u8>({4}), {voxels}, {0}));
  set_voxel(context, after, 5, 3);
  set_voxel(context, after, voxels - 1, 9);
  {
    const Changes found = changes(context, before, after);
    ASSERT_EQ(found.indices.size(), voxels - 1);
    EXPECT_EQ(values_of<i64>(found.indices.sliced(0, 0, voxels - 1, i64{1} << 32)),
              (std::vector<i64>{0, (i64{1} << 32) + 1}));
    EXPECT_EQ(last_of<i64>(found.indices), voxels - 1);
    EXPECT_EQ(last_of<u8>(found.new_values), 9);
  }
  const Patch patch = diff(context, before, after);
  EXPECT_EQ(patch.count(), voxels - 1);
  patch.apply(context, before);
  EXPECT_EQ(changes(context, before, after).indices.size(), 0);
}

TEST_P(Scale, LargeDenseGaussFit) {
  const Context context = roomy_context();
  const Array power = context.to_device(noisy_volume(context));
  // A pulse in the last bin of the last batch.
  constexpr i64 points = 64;
  constexpr i64 rebin = 32;
  const Array pulse(DType::uint8, {points * rebin});
  for (i64 time = 0; time < pulse.size(); ++time)
    pulse.data<u8>()[time] = std::abs(time / rebin - 30) < 3 ? 200 : 10;
  const View spectra = power.sliced(1, 0, points * rebin);
  context.copy(pulse, spectra.indexed(0, depth - 1).indexed(1, width - 1));

  const GaussFitOptions options{.sigma = 3, .rebin = rebin, .chisq_thresh = 1e6};
  const GaussFitResult all = gaussfit(context, spectra, options);
  const GaussFitResult last = gaussfit(context, last_planes(spectra, 1), options);
  ASSERT_GT(last.hits.rows(), 0);
  EXPECT_TRUE(same_bits(all.hits["score"], last.hits["score"]));
  EXPECT_EQ(all.best.value_or(PulseFit{}).batch, depth - 1);
  EXPECT_EQ(all.best.value_or(PulseFit{}).bin, width - 1);
}

}  // namespace
}  // namespace voxpace::test
