// The quality of the method is tested in Python, on real nuclei. These are the rules of the call.

#include "voxpace/segment.hpp"

#include <algorithm>
#include <cmath>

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
  pointwise.subtract(brightness, falling, 0);
  const Array above = pointwise.cut_mask(brightness, {-20, 1, 0, -INFINITY}, {}, {}, 0);
  const Array within = pointwise.cut_mask(brightness, {-20, 0, -20, -7}, falling, above, 0);
  job.finish();
  EXPECT_EQ(values_of<f32>(brightness), (std::vector<f32>{-15, 0, 15, 30}));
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
