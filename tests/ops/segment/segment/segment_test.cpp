// The quality of the method is tested in Python, on real nuclei. These are the rules of the call.

#include "voxpace/segment.hpp"

#include <algorithm>
#include <cmath>

#include "ops/segment/segment/distribution.hpp"
#include "ops/segment/segment/pointwise.hpp"
#include "support/arrays.hpp"
#include "support/devices.hpp"

namespace voxpace::test {
namespace {

VOXPACE_DEVICE_SUITE(Segment);

/// A pair of discs that touch in each 40 × 60 samples.
Array noisy_pairs(const Dims& shape) {
  Random random(1);
  const Array image(DType::uint16, shape);
  for (i64 i = 0; i < image.size(); ++i) {
    const double from_centre = std::hypot(i / shape[1] % 40 - 20, std::abs(i % shape[1] % 60 - 30) - 8);
    image.data<u16>()[i] = static_cast<u16>(random.between(90, 110) + (from_centre < 9 ? 200 : 0));
  }
  return image;
}

TEST_P(Segment, TinyArraysTakeEachPointwiseStep) {
  const Context context = make_context();
  const Array image = context.to_device(array_of<u16>({10, 30, 50, 70}));
  Job job(context, {image});
  const segment_detail::Pointwise pointwise(job, image);
  const Array brightness = pointwise.to_brightness(image, {30, 0.5}, std::nullopt, 0);
  const Array falling = pointwise.to_brightness(image, {30, -0.25}, std::nullopt, 0);
  const Array above = pointwise.cut_mask(brightness, {-20, 1, 0, -INFINITY, INFINITY}, {}, {}, 0);
  const Array within = pointwise.cut_mask(brightness, {-20, -1, 0, -7, -6}, falling, above, 0);
  job.finish();
  EXPECT_EQ(values_of<f32>(brightness), (std::vector<f32>{-10, 0, 10, 20}));
  EXPECT_EQ(values_of<int>(above), (std::vector{0, 0, 1, 1}));
  EXPECT_EQ(values_of<int>(within), (std::vector{0, 0, 1, 0}));
}

TEST_P(Segment, WideIntegersKeepSmallDifferencesBesideALargeOffset) {
  constexpr i64 offset = -(i64{1} << 50);
  const Context context = make_context();
  const Array image = context.to_device(array_of<i64>({offset - 3, offset + 1, offset + 8}));
  Job job(context, {image});
  const Array brightness =
      segment_detail::Pointwise(job, image).to_brightness(image, {offset + 0.5, 2}, std::nullopt, 0);
  job.finish();
  EXPECT_EQ(values_of<f32>(brightness), (std::vector<f32>{-7, 1, 15}));
}

TEST_P(Segment, TinyLevelsAreCountedWithTheirErosion) {
  const Context context = make_context();
  Random random(2);
  const Dims shape{5, 13, 19};
  const Array values(DType::float32, shape);
  const Array padded(DType::float32, {5, 14, 21});
  const Array field(DType::boolean, shape);
  // No whole number this small shares a bin with another.
  for (f32& each : values.elements<f32>()) each = static_cast<f32>(random.between(0, 12));
  for (f32& each : padded.elements<f32>()) each = static_cast<f32>(random.between(0, 5));
  for (i64 i = 0; i < field.size(); ++i) field.data<u8>()[i] = i % 7 == 0 ? 0 : 1;
  const auto level_at = [&](i64 z, i64 y, i64 x) {
    return values.data<f32>()[(z * 13 + y) * 19 + x] -
           std::min(padded.data<f32>()[(z * 14 + y) * 21 + x], 3.0F);
  };
  std::vector<f32> expected;
  double above = 0;
  double eroded_above = 0;
  for (i64 i = 0; i < values.size(); ++i) {
    const i64 z = i / 19 / 13;
    const i64 y = i / 19 % 13;
    const i64 x = i % 19;
    expected.push_back(level_at(z, y, x));
    if (i % 7 == 0 || expected.back() < 4) continue;
    ++above;
    eroded_above +=
        std::min(level_at(std::min<i64>(z + 1, 4), y, x), level_at(z, y, std::min<i64>(x + 2, 18))) >= 4 ? 1
                                                                                                         : 0;
  }

  Job job(context, {});
  const Array out = job.allocate(DType::float32, shape);
  const Array background = job.to_device(padded);
  const segment_detail::Distribution levels(job,
                                            {job.to_device(values),
                                             background.sliced(1, 0, 13).sliced(2, 0, 19),
                                             3,
                                             job.to_device(field),
                                             out,
                                             {1, 0, 2}},
                                            1);
  job.finish();
  EXPECT_EQ(values_of<f32>(out), expected);
  EXPECT_EQ(levels.count_above(3.5), above);
  EXPECT_EQ(levels.eroded_count_above(3.5), eroded_above);
  EXPECT_NEAR(levels.least(), -3, 0.1);
  EXPECT_NEAR(levels.greatest(), 12, 0.4);
}

TEST_P(Segment, IsOneJobWithOneProgressWhoseLabelsStayOnTheDevice) {
  std::vector<double> reports;
  const Context context = make_context({.progress = [&](double done) {
    reports.push_back(done);
    return true;
  }});
  const Array host = noisy_pairs({80, 120});
  const Array image = context.to_device(host);
  reports.clear();
  const Segmentation found = segment(context, image);
  EXPECT_TRUE(std::ranges::is_sorted(reports));
  EXPECT_EQ(reports.back(), 1);
  EXPECT_EQ(found.count, 8);
  EXPECT_EQ(found.labels.memory(), image.memory());
  EXPECT_TRUE(same_bits(segment(make_choppy_context(), host).labels, found.labels));
}

TEST_P(Segment, CanBeCancelledAndSaysWhenItDoesNotFit) {
  const Array image = noisy_pairs({80, 120});
  const Context cancelling = make_context({.progress = [](double done) { return done < 0.5; }});
  EXPECT_TRUE(throws<Cancelled>([&] { segment(cancelling, image); }));
  if (!runs_kernels()) return;
  EXPECT_TRUE(throws<OutOfMemory>([&] { segment(make_context({.memory_limit = 4 * image.size()}), image); }));
}

TEST_P(Segment, LargeImagesTakeAtMost28BytesASampleBesideTheLabels) {
  const Context context = make_context();
  const Array image = context.to_device(noisy_pairs({2000, 2040}));
  EXPECT_EQ(segment(context, image).count, 2 * 50 * 34);
  EXPECT_LE(context.last_run().peak_device_bytes, (28 + 4) * image.size());
}

}  // namespace
}  // namespace voxpace::test
