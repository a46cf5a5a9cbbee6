#include "voxpace/peaks.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "core/shape.hpp"
#include "ops/segment/peaks/mark.hpp"
#include "support/arrays.hpp"
#include "support/compiles_slowly.hpp"
#include "support/devices.hpp"

namespace voxpace::test {
namespace {

VOXPACE_DEVICE_SUITE(Peaks);

constexpr f32 nan = std::numeric_limits<f32>::quiet_NaN();
constexpr f32 infinity = std::numeric_limits<f32>::infinity();

/// The definition. A sample's window is searched until something hides it.
class Definition {
 public:
  /// `options` has a whole distance for each of its axes, and a double for a threshold.
  Definition(const View& input, const PeakOptions& options)
      : shape_(input.shape()),
        strides_(dense_strides(shape_)),
        axes_(checked_axes(options.axes, input.rank())),
        radius_(Dims::filled(input.rank(), 0)),
        values_(values_of<long double>(input)),
        threshold_(options.threshold) {
    for (int i = 0; i < axes_.size(); ++i) radius_[axes_[i]] = static_cast<i64>(options.min_distance.at(i));
    const std::vector<double> mask = options.mask ? values_of<double>(*options.mask) : std::vector<double>();
    for (i64 place = 0; place < input.size(); ++place) {
      long double& value = values_[place];
      if (input.dtype() == DType::boolean) value = value != 0 ? 1 : 0;
      if (options.mask && mask[place] == 0) value = nan;
      long double& least = least_.try_emplace(image_of(place), infinity).first->second;
      least = std::fmin(least, value);
    }
  }

  Array peaks() const {
    std::vector<i64> rows;
    i64 count = 0;
    for (i64 place = 0; place < std::ssize(values_); ++place) {
      const long double floor = threshold_ ? std::get<double>(*threshold_) : least_.at(image_of(place));
      if (!(values_[place] > floor) || is_hidden(place, 0, 0)) continue;
      for (int axis = 0; axis < shape_.size(); ++axis) rows.push_back(coordinate(place, axis));
      ++count;
    }
    return array_of(rows, {count, shape_.size()});
  }

 private:
  i64 coordinate(i64 place, int axis) const { return place / strides_[axis] % shape_[axis]; }

  i64 image_of(i64 place) const {
    for (const i64 axis : axes_) place -= coordinate(place, axis) * strides_[axis];
    return place;
  }

  bool is_hidden(i64 place, int axis, i64 other) const {
    if (axis == shape_.size())
      return values_[other] > values_[place] || (values_[other] == values_[place] && other < place);
    const i64 at = coordinate(place, axis);
    for (i64 i = std::max<i64>(at - radius_[axis], 0); i <= at + radius_[axis] && i < shape_[axis]; ++i) {
      if (is_hidden(place, axis + 1, other + i * strides_[axis])) return true;
    }
    return false;
  }

  Dims shape_;
  Dims strides_;
  Dims axes_;
  Dims radius_;
  std::vector<long double> values_;
  std::optional<Number> threshold_;
  std::map<i64, long double> least_;
};

void expect_as_defined(const Context& context, const View& input, const PeakOptions& options) {
  EXPECT_TRUE(same_bits(peaks(context, input, options), Definition(input, options).peaks()))
      << input.dtype() << input.shape() << ", min_distance " << testing::PrintToString(options.min_distance);
}

/// Noise, or a few values with long plateaus. Floats have both zeros, NaN and infinities among them.
Array awkward_values(Random& random, DType dtype, const Dims& shape) {
  const Array values = random.array(dtype, shape);
  if (random.chance(0.3)) return values;
  const double changes = random.pick({1.0, 0.2, 0.002});
  visit_dtype(dtype, [&]<class T>(T value) {
    using Limits = std::numeric_limits<T>;
    const std::array<T, 8> choices{0,
                                   -T{0},
                                   1,
                                   Limits::lowest(),
                                   Limits::max(),
                                   Limits::quiet_NaN(),
                                   Limits::infinity(),
                                   static_cast<T>(-Limits::infinity())};
    const i64 last_choice = random.between(1, 7);
    for (i64 i = 0; i < values.size(); ++i) {
      if (random.chance(changes)) value = choices.at(random.between(0, last_choice));
      values.data<T>()[i] = value;
    }
  });
  return values;
}

PeakOptions random_options(Random& random, const Dims& shape, bool has_mask) {
  PeakOptions options{.min_distance = {}};
  Dims axes;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (random.chance(0.15)) continue;
    axes.push_back(axis);
    options.min_distance.push_back(random.pick({0, 1, 1, 2, 3, 5, 9, 40, 100'000}));
  }
  options.axes = axes;
  if (random.chance(0.4)) options.threshold = random.pick({-1e30, -0.5, 0.0, 0.5, 1.0, 1e30});
  if (has_mask) options.mask = random.array(DType::boolean, shape);
  return options;
}

TEST_P(Peaks, TinyImageLaunchesEveryKernel) {
  expect_as_defined(make_context(), Random(1).array(DType::float32, {9, 40}), {.min_distance = {2, 12}});
}

TEST_P(Peaks, AreAsDefinedForAnyTypeLayoutAndOptions) {
  const Context context = make_context();
  for_seeds(runs_kernels() ? 100 : 400, [&](Random& random) {
    DType dtype = all_dtypes.at(random.between(0, std::ssize(all_dtypes) - 1));
    Dims shape = random.shape(static_cast<int>(random.between(0, 4)), 3000);
    bool has_mask = random.chance(0.3);
    // Each size of sample, rank and mask is a new kernel.
    if (runs_kernels()) {
      has_mask = size_of(dtype) == 8;
      if (compiles_slowly(context)) dtype = has_mask ? DType::float64 : DType::float32;
      shape = has_mask ? Dims{random.between(2, 12), random.between(2, 20), random.between(2, 20)}
                       : Dims{random.between(2, 60), random.between(2, 60)};
    }
    PeakOptions options = random_options(random, shape, has_mask);
    if (has_mask) options.mask = scattered(context, *options.mask, random);
    expect_as_defined(context, scattered(context, awkward_values(random, dtype, shape), random), options);
  });
}

TEST_P(Peaks, AreAsDefinedInLongWindowsWholeOrInSlabs) {
  for_seeds(12, [&](Random& random) {
    const Dims shape{random.between(200, 300), random.between(200, 300)};
    const Array input = random.array(DType::float32, shape);
    for (f32& value : input.elements<f32>()) value = std::round(value * 5000);
    PeakOptions options = random_options(random, shape, false);
    for (double& distance : options.min_distance) distance = random.pick({2, 30, 130, 180, 1000});
    expect_as_defined(make_context(), input, options);
    expect_as_defined(make_context({.memory_limit = 60'000}), input, options);
  });
}

TEST_P(Peaks, OfARampOrAPlateauTakeLinearTimeAtAnyDistance) {
  const Context context = make_context();
  constexpr i64 side = 700;
  const Array ramp(DType::float32, {side, side});
  for (i64 i = 0; i < ramp.size(); ++i) ramp.data<f32>()[i] = static_cast<f32>(i);
  for (const double distance : {1, 300, 699}) {
    EXPECT_EQ(values_of<i64>(peaks(context, ramp, {{distance}})), (std::vector{side - 1, side - 1}));
    const Array flat = Array::zeros(DType::float32, ramp.shape());
    EXPECT_EQ(values_of<i64>(peaks(context, flat, {{distance}, -1.0})), (std::vector<i64>{0, 0}));
    EXPECT_EQ(peaks(context, flat, {{distance}}).shape(), (Dims{0, 2}));
  }
}

TEST_P(Peaks, EachImageOfABatchHasItsOwnLeastSample) {
  constexpr i64 images = 700;
  std::vector<f32> values;
  for (i64 i = 0; i < images; ++i) values.insert(values.end(), 2, static_cast<f32>(i));
  values.back() += 1;
  const View batch = array_of(values, {images, 2});
  for (const i64 limit : {12 * KiB, 1 * GiB}) {
    const Context context = make_context({.memory_limit = limit});
    EXPECT_EQ(values_of<i64>(peaks(context, batch, {.axes = {1}})), (std::vector<i64>{images - 1, 1}));
    const Array last = Context().to_host(batch.transposed({1, 0}));
    EXPECT_EQ(values_of<i64>(peaks(context, last, {.axes = {0}})), (std::vector<i64>{1, images - 1}));
  }
}

TEST_P(Peaks, TinyOnesStayOnTheDeviceAsMarkers) {
  const Context context = make_context();
  const Array input = array_of<f32>({1, 0, 0, 2, 0, 0, 0, 3}, {2, 4});
  Job job(context, {input});
  const Array markers = peaks_detail::peak_markers(job, input, {}, 1);
  job.finish();
  EXPECT_TRUE(job.holds(markers));
  EXPECT_EQ(values_of<int>(markers), (std::vector{1, 0, 0, 0, 0, 0, 0, 2}));
}

TEST_P(Peaks, LargeArraysHavePlacesPastThirtyTwoBits) {
  const Context context = make_context();
  constexpr i64 rows = 66'000;
  constexpr i64 columns = 66'000;
  // Every row is the same memory, and the mask lets the last ones through.
  const Array line = Array::zeros(DType::uint8, {columns});
  line.data<u8>()[columns - 2] = 1;
  const auto spread = [&](const Dims& strides) {
    return context.to_device(line).with_layout(DType::uint8, {rows, columns}, strides);
  };
  const Array found =
      peaks(context, spread({0, 1}), {.min_distance = {20}, .threshold = 0.0, .mask = spread({1, 0})});
  EXPECT_EQ(values_of<i64>(found), (std::vector{rows - 2, columns - 2}));
}

TEST(PeakOptions, MeasureDistanceInTheUnitOfSpacing) {
  const Array line = array_of<u8>({2, 0, 0, 1});
  EXPECT_EQ(peaks(Context(), line, {.min_distance = {0.3}, .spacing = {0.1}}).size(), 1);
  EXPECT_EQ(peaks(Context(), line, {.min_distance = {0.29}, .spacing = {0.1}}).size(), 2);
  EXPECT_EQ(peaks(Context(), line, {.min_distance = {infinity}}).size(), 1);
}

TEST(PeakOptions, CompareAThresholdExactly) {
  constexpr u64 highest = std::numeric_limits<u64>::max();
  const Array line = array_of<u64>({highest, 0, highest - 1});
  EXPECT_EQ(values_of<i64>(peaks(Context(), line, {.threshold = highest - 1})), std::vector<i64>{0});
  EXPECT_EQ(peaks(Context(), line, {.threshold = highest}).size(), 0);
}

TEST(PeakOptions, AreChecked) {
  const auto refuses = [](const PeakOptions& options, std::string_view words) {
    return throws<ValueError>([&] { peaks(Context(), Array::zeros(DType::uint8, {4, 5}), options); },
                              {words});
  };
  EXPECT_TRUE(refuses({.min_distance = {-1}}, "min_distance must be 0 or more, not -1"));
  EXPECT_TRUE(refuses({.min_distance = {1, 2, 3}}, "min_distance has 3 values"));
  EXPECT_TRUE(refuses({.threshold = double{nan}}, "threshold"));
  EXPECT_TRUE(refuses({.mask = Array::zeros(DType::boolean, {5, 4})}, "mask has shape (5, 4)"));
}

}  // namespace
}  // namespace voxpace::test
