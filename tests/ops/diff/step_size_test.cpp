#include <cstring>
#include <functional>

#include "ops/diff/reference.hpp"
#include "support/devices.hpp"
#include "voxpace/history.hpp"
#include "voxpace/io/image.hpp"

namespace voxpace::test {
namespace {

VOXPACE_DEVICE_SUITE(DiffStepSize);

const Dims shape{32, 120, 136};

/// Each voxel has the bits of `value(z, y, x)`.
Array volume_of(DType dtype, const std::function<u64(i64, i64, i64)>& value) {
  const Array volume(dtype, shape);
  for (i64 i = 0; i < volume.size(); ++i) {
    const u64 bits = value(i / shape[2] / shape[1], i / shape[2] % shape[1], i % shape[2]);
    std::memcpy(volume.data() + i * size_of(dtype), &bits, static_cast<std::size_t>(size_of(dtype)));
  }
  return volume;
}

Array constant(DType dtype, u64 bits) {
  return volume_of(dtype, [=](i64, i64, i64) { return bits; });
}

/// The size of the step from one volume to another, as a share of the volume. The step must work, and be as
/// large after a load, which encodes it on the CPU.
double step_share(const Context& context, const Context& place, const View& before, const View& after) {
  const TemporaryFolder folder;
  const Array volume = place.to_device(before);
  History history(context, volume);
  place.copy(after, volume);
  history.commit();
  const i64 nbytes = history.nbytes();
  EXPECT_TRUE(history.undo({.scan = false}));
  EXPECT_TRUE(same_bits(volume, before));
  history.save(folder / "step.vxh");

  history = History::load(context, folder / "step.vxh", volume);
  EXPECT_EQ(history.nbytes(), nbytes);
  EXPECT_TRUE(history.redo());
  EXPECT_TRUE(same_bits(volume, after));
  return static_cast<double>(nbytes) / static_cast<double>(volume.nbytes());
}

TEST_P(DiffStepSize, OfAFillOrARelabellingIsUnderOnePercent) {
  const Context context = make_context();
  for (const DType dtype : {DType::boolean, DType::uint8, DType::int16, DType::float32, DType::uint64}) {
    SCOPED_TRACE(name_of(dtype));
    const u64 largest = dtype == DType::boolean ? 1 : 250;
    const auto blocks = [&](u64 seed) {
      return volume_of(dtype, [=](i64 z, i64 y, i64 x) {
        return Random(seed + static_cast<u64>(z / 16 * 100 + y / 20 * 10 + x / 16)).bits() % (largest + 1);
      });
    };
    const Array zeros = constant(dtype, 0);
    const Array box = volume_of(dtype, [](i64, i64 y, i64 x) { return y > 10 && x > 20 && x < 99; });
    EXPECT_LT(step_share(context, context, zeros, constant(dtype, largest)), 0.01);
    EXPECT_LT(step_share(context, context, zeros, box), 0.01);
    EXPECT_LT(step_share(context, context, blocks(0), blocks(1000)), 0.01);
    EXPECT_LT(step_share(context, Context(), blocks(0), zeros), 0.01);
  }
}

TEST_P(DiffStepSize, OfNoiseIsAboutOneVolume) {
  const Context context = make_context();
  for (const DType dtype : {DType::uint8, DType::float64}) {
    const Array noise = Random(1).array(dtype, shape);
    EXPECT_LT(step_share(context, context, noise, constant(dtype, 7)), 1.01);
    EXPECT_LT(step_share(context, context, noise, Random(2).array(dtype, shape)), 1.01);
  }
}

TEST_P(DiffStepSize, IsTheSameForAVolumeThatIsStreamed) {
  const Array zeros = constant(DType::uint8, 0);
  const Array stripes = volume_of(DType::uint8, [](i64, i64, i64 x) { return x / 8; });
  EXPECT_LT(step_share(make_context({.memory_limit = 400 * KiB}), Context(), stripes, zeros), 0.01);
}

TEST_P(DiffStepSize, LargeAtlasIsClearedInUnderTwoPercent) {
  VOXPACE_DATA_FILE(atlas_file, "/usr/share/mricron/templates/aal.nii.gz");
  const Array atlas = io::read_image(atlas_file).data;
  const Context context = make_context();
  EXPECT_LT(step_share(context, context, atlas, Array::zeros(atlas.dtype(), atlas.shape())), 0.02);
}

TEST_P(DiffStepSize, LetsABudgetOfOneVolumeHoldManyFills) {
  const Context context = make_context();
  const Array volume = context.to_device(constant(DType::uint8, 0));
  History history(context, volume, {.max_bytes = volume.nbytes()});
  for (u8 value = 1; value <= 10; ++value) {
    context.copy(array_of<u8>({value}).with_layout(DType::uint8, shape, {0, 0, 0}), volume);
    history.commit();
  }
  while (history.undo()) continue;
  EXPECT_TRUE(same_bits(volume, constant(DType::uint8, 0)));
}

TEST_P(DiffStepSize, ACompressedStepSurvivesACancelAtAnyPoint) {
  int allowed = -1;  // without end
  const Context context = make_context({.progress = [&](double) { return allowed-- != 0; }});
  const Array zeros = constant(DType::uint8, 0);
  const Array stripes = volume_of(DType::uint8, [](i64, i64, i64 x) { return x / 8; });
  const Array volume = context.to_device(zeros);
  History history(context, volume);
  context.copy(stripes, volume);
  const auto cancel_until_done = [&](FunctionRef<void()> call, std::size_t steps) {
    for (int attempt = 0; allowed = attempt, throws<Cancelled>(call); ++attempt) {
      EXPECT_TRUE(same_bits(volume, stripes));
      EXPECT_EQ(history.steps().size(), steps);
      EXPECT_EQ(history.position(), steps);
    }
    allowed = -1;
  };
  cancel_until_done([&] { EXPECT_GT(history.commit(), 0); }, 0);
  cancel_until_done([&] { EXPECT_TRUE(history.undo({.scan = false})); }, 1);
  EXPECT_TRUE(same_bits(volume, zeros));
  EXPECT_EQ(history.commit(), 0);
}

}  // namespace
}  // namespace voxpace::test
