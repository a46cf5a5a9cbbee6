// Any byte but 0 is true.

#include "ops/diff/patch_codec.hpp"
#include "ops/diff/reference.hpp"
#include "storage/atomic_file.hpp"
#include "storage/container.hpp"
#include "support/devices.hpp"
#include "voxpace/history.hpp"
#include "voxpace/patch.hpp"

namespace voxpace::test {
namespace {

VOXPACE_DEVICE_SUITE(DiffBools);

Array as_bools(const Array& bytes) {
  return bytes.sharing(bytes.with_layout(DType::boolean, bytes.shape(), bytes.strides()));
}

/// A copy in which any byte stands for true.
Array with_any_true(const View& bools, Random& random) {
  const Array copy = Context().to_host(bools);
  for (u8& byte : std::span(copy.data<u8>(), copy.size())) byte *= random.pick<u8>({1, 2, 128, 255});
  return copy;
}

std::vector<bool> truths(const View& bools) { return values_of<bool>(bools); }

TEST_P(DiffBools, DifferOnlyAsTrueAndFalse) {
  const Context context = make_context();
  for_seeds(12, [&](Random& random) {
    const Array before = random.array(DType::boolean, random.shape(random.between(1, 3), 30000));
    const Array after = edited(before, random);
    const auto disguised = [&](const View& bools) {
      return placed(context, with_any_true(bools, random), random);
    };
    const Changes expected = reference_changes(before, after);
    EXPECT_TRUE(same_changes(changes(context, disguised(before), disguised(after)), expected));

    const Patch patch = diff(context, disguised(before), disguised(after));
    EXPECT_EQ(patch.count(), expected.indices.size());
    const Array volume = disguised(before);
    History history(context, volume);
    patch.apply(context, volume);
    EXPECT_EQ(truths(volume), truths(after));

    context.copy(with_any_true(after, random), volume);
    EXPECT_EQ(history.commit(), patch.count());
    context.copy(with_any_true(after, random), volume);
    EXPECT_EQ(history.undo({.scan = false}).count, patch.count());
    EXPECT_EQ(truths(volume), truths(before));
    EXPECT_EQ(history.commit(), 0);
  });
}

TEST_P(DiffBools, ThatAStepDoesNotChangeKeepTheirBytes) {
  const Context context = make_context();
  const Array volume = context.to_device(as_bools(array_of<u8>({255, 0, 255})));
  History history(context, volume);
  context.copy(as_bools(array_of<u8>({255, 255, 0})), volume);
  EXPECT_TRUE(history.undo());
  EXPECT_EQ(values_of<int>(volume), (std::vector{255, 0, 1}));
}

TEST(DiffBoolFiles, OpenWhicheverBytesStandForTrue) {
  // Two steps: from 0 to 255 in the last voxel, and from 255 to 1 in the first.
  const Array volume = as_bools(array_of<u8>({1, 255}));
  FileWriter file(FileKind::history);
  diff_detail::write_kind(file, {DType::boolean, {2}});
  file.number(crc32({volume.bytes(), 2}));
  for (const u64 limits_steps_and_position : {0, 0, 2, 2}) file.number(limits_steps_and_position);
  const auto write_step = [&](i64 position, std::byte old_value, std::byte new_value) {
    file.number(u64{0});
    diff_detail::EditWriter(file, DType::boolean, diff_detail::checked_region(volume, volume, {}), 1)
        .add(position, &old_value, &new_value);
  };
  write_step(1, std::byte{0}, std::byte{255});
  write_step(0, std::byte{255}, std::byte{1});
  const TemporaryFolder folder;
  write_atomically(folder / "bools.vxh", {std::move(file).finish()});

  History::load(Context(), folder / "bools.vxh", volume).save(folder / "again.vxh");
  const Array ones = as_bools(array_of<u8>({1, 1}));
  History history = History::load(Context(), folder / "again.vxh", ones);
  EXPECT_TRUE(history.undo({.scan = false}));
  EXPECT_EQ(truths(ones), (std::vector{true, true}));
  EXPECT_TRUE(history.undo());
  EXPECT_EQ(truths(ones), (std::vector{true, false}));
}

}  // namespace
}  // namespace voxpace::test
