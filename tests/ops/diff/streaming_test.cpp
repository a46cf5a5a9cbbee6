#include <algorithm>

#include "ops/diff/reference.hpp"
#include "support/devices.hpp"
#include "voxpace/history.hpp"
#include "voxpace/patch.hpp"

namespace voxpace::test {
namespace {

VOXPACE_DEVICE_SUITE(DiffStreaming);

/// From room for a small part of one array to room for both.
i64 random_limit(const View& array, Random& random) {
  return 4 * KiB + array.nbytes() * random.pick({1, 3, 8, 10, 20}) / 8;
}

TEST_P(DiffStreaming, ChangesAndPatchesAreTheSameWithinAnyLimit) {
  for_seeds(40, [](Random& random) {
    const Array before = random.array(random_dtype(random), random.shape(random.between(1, 4), 60000));
    const Array after = edited(before, random);
    const auto box = random.chance(0.3) ? std::optional(random_box(before.shape(), random)) : std::nullopt;
    const Changes expected = reference_changes(before, after, box);
    const i64 limit = random_limit(before, random);
    const Context context = make_context({.memory_limit = limit});
    const auto expect_within_limit = [&] { EXPECT_LE(context.last_run().peak_device_bytes, limit); };
    const Array was =
        random.chance(0.25) ? make_context().to_device(before) : scattered(Context(), before, random);
    const Array is = scattered(Context(), after, random);

    EXPECT_TRUE(same_changes(changes(context, was, is, {box}), expected));
    expect_within_limit();
    const Dims count = expected.indices.shape();
    const Changes out{Array(DType::int64, count), Array(is.dtype(), count), Array(is.dtype(), count)};
    changes(context, was, is, {out.indices, out.old_values, out.new_values}, {box});
    EXPECT_TRUE(same_changes(out, expected));

    const Patch patch = diff(context, was, is, {box});
    expect_within_limit();
    const Patch resident = diff(Context({.device = "cpu"}), was, is, {box});
    EXPECT_EQ(patch.nbytes(), resident.nbytes());
    EXPECT_EQ(patch.to_bytes(), resident.to_bytes());

    const Array array = scattered(Context(), before, random);
    patch.apply(context, array);
    expect_within_limit();
    EXPECT_TRUE(same_bits(array, with_changes(before, expected)));
    if (patch.count() > 0) {
      const std::string all = std::to_string(patch.count());
      EXPECT_TRUE(throws<ValueError>([&] { patch.apply(context, array); }, {": " + all + " of the " + all}));
    }
    patch.revert(context, array);
    EXPECT_TRUE(same_bits(array, before));
  });
}

TEST_P(DiffStreaming, SlabsAreJoinedOnManyThreadsWhereverTheyEnd) {
  const Context context = make_context({.memory_limit = 3 * MiB});
  Random random(3);
  for (const i64 size : {6 * MiB, 7 * MiB + 1001}) {
    const Array before = Array::zeros(DType::uint8, {size});
    const Array after = Array::zeros(DType::uint8, {size});
    // A run across the end of a task, scattered changes across the next, and then slabs with none.
    std::fill_n(after.data<u8>() + 2 * MiB - 20000, 40000, 1);
    for (i64 at = 3 * MiB; at < 5 * MiB; at += random.between(1, 200)) after.data<u8>()[at] = 2;
    after.data<u8>()[size - 1] = 3;
    const Patch patch = diff(context, before, after);
    const Patch resident = diff(Context({.device = "cpu"}), before, after);
    EXPECT_EQ(patch.nbytes(), resident.nbytes());
    EXPECT_EQ(patch.to_bytes(), resident.to_bytes());
  }
}

TEST_P(DiffStreaming, AHistoryOfAHostVolumeWorksWithinAnyLimit) {
  const TemporaryFolder folder;
  for_seeds(20, [&](Random& random) {
    std::vector states{random.array(random_dtype(random), random.shape(random.between(1, 4), 40000))};
    const i64 limit = random_limit(states[0], random);
    const Context context = make_context({.memory_limit = limit});
    const Array volume = scattered(Context(), states[0], random);
    const auto expect_at = [&](const View& state) {
      EXPECT_LE(context.last_run().peak_device_bytes, limit);
      EXPECT_TRUE(same_bits(volume, state));
    };

    History history(context, volume);
    for (int turn = 0; turn < 4; ++turn) {
      const Array next = edited(states.back(), random);
      const i64 count = reference_changes(states.back(), next).indices.size();
      Context().copy(next, volume);
      EXPECT_EQ(history.commit(), count);
      expect_at(next);
      if (count > 0) states.push_back(next);
    }
    for (i64 step = std::ssize(states) - 2; step >= 0; --step) {
      EXPECT_TRUE(history.undo({.scan = random.chance(0.5)}));
      expect_at(states[step]);
    }
    history.save(folder / "saved.vxh");
    history = History::load(context, folder / "saved.vxh", volume);
    for (i64 step = 1; step < std::ssize(states); ++step) {
      EXPECT_TRUE(history.redo({.scan = random.chance(0.5)}));
      expect_at(states[step]);
    }
    EXPECT_FALSE(history.redo());
  });
}

TEST_P(DiffStreaming, ReportsProgressAndLosesNothingToACancel) {
  std::vector<double> reports;
  double cancel_at = 2;
  const Context context = make_context({.memory_limit = 50 * KiB, .progress = [&](double fraction) {
                                          reports.push_back(fraction);
                                          return fraction < cancel_at;
                                        }});
  const Array before = Random(1).array(DType::uint8, {300, 1000});
  const Array after = Random(2).array(DType::uint8, {300, 1000});
  const Patch patch = diff(Context(), before, after);
  const Array volume = Context().to_host(before);
  History history(context, volume);

  const auto expect_cancels_then_ends = [&](FunctionRef<void()> call, const View& was, const View& is) {
    cancel_at = runs_kernels() ? 0.3 : 0;
    EXPECT_TRUE(throws<Cancelled>(call));
    EXPECT_TRUE(same_bits(volume, was));
    cancel_at = 2;
    reports.clear();
    call();
    EXPECT_TRUE(same_bits(volume, is));
    EXPECT_TRUE(std::is_sorted(reports.begin(), reports.end()));
    EXPECT_EQ(std::count(reports.begin(), reports.end(), 1.0), 1);
    EXPECT_EQ(context.last_run().launches > 0, runs_kernels());
  };
  expect_cancels_then_ends([&] { changes(context, before, after); }, before, before);
  expect_cancels_then_ends([&] { patch.apply(context, volume); }, before, after);
  expect_cancels_then_ends([&] { EXPECT_EQ(history.commit(), patch.count()); }, after, after);
  expect_cancels_then_ends([&] { EXPECT_TRUE(history.undo()); }, after, before);
}

TEST_P(DiffStreaming, LargePositionsPassThirtyTwoBits) {
  const Context context = make_context({.memory_limit = 512 * MiB});
  const i64 size = (i64{1} << 32) + 9;
  // Two windows on one buffer, 16 bytes apart.
  const Array buffer = Array::zeros(DType::uint8, {size + 16});
  buffer.data<u8>()[0] = 1;
  buffer.data<u8>()[size + 15] = 2;
  const View before = buffer.sliced(0, 0, size);
  const View after = buffer.sliced(0, 16, size + 16);
  EXPECT_EQ(values_of<i64>(changes(context, before, after).indices), (std::vector<i64>{0, size - 1}));
  Patch::from_bytes(diff(context, before, after).to_bytes()).apply(context, before);
  EXPECT_EQ(buffer.data<u8>()[0], 0);
  EXPECT_EQ(buffer.data<u8>()[size - 1], 2);
}

}  // namespace
}  // namespace voxpace::test
