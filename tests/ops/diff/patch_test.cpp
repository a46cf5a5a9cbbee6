#include "voxpace/patch.hpp"

#include <algorithm>

#include "ops/diff/reference.hpp"
#include "support/devices.hpp"
#include "voxpace/io/image.hpp"

namespace voxpace::test {
namespace {

VOXPACE_DEVICE_SUITE(DiffPatch);

TEST_P(DiffPatch, TurnsEitherArrayIntoTheOtherWhereverTheyAre) {
  for_seeds(100, [](Random& random) {
    const Context context = random.chance(0.3) ? make_choppy_context() : make_context();
    const Array before = random.array(random_dtype(random), random.shape(random.between(0, 5), 60000));
    const Array after = edited(before, random);
    const auto box = random.chance(0.4) ? std::optional(random_box(before.shape(), random)) : std::nullopt;
    const Changes expected = reference_changes(before, after, box);

    Patch patch = diff(context, placed(context, before, random), placed(context, after, random), {box});
    EXPECT_EQ(patch.count(), expected.indices.size());
    if (random.chance(0.5)) {
      const i64 nbytes = patch.nbytes();
      patch = Patch::from_bytes(patch.to_bytes());
      EXPECT_EQ(patch.nbytes(), nbytes);
    }
    const Array array = placed(context, before, random);
    patch.apply(context, array);
    EXPECT_TRUE(same_bits(array, with_changes(before, expected)));
    patch.revert(Context({.device = random.pick({"auto", "cpu"})}), array);
    EXPECT_TRUE(same_bits(array, before));
  });
}

TEST_P(DiffPatch, TinyArraysRunEveryKernel) {
  const Context context = make_context();
  Random random(2);
  // One tile of each form, the second cut short.
  for (const auto& [dtype, step] : {std::pair{DType::uint8, 1}, {DType::float32, 2}}) {
    const i64 size = 8192 + 300;
    const Array before = random.array(dtype, {size});
    const Array after = Context().to_host(before);
    const Array others = random.array(dtype, {size});
    Context().copy(others.sliced(0, 40, 700), after.sliced(0, 40, 700));
    Context().copy(others.sliced(0, 8200, size, 60), after.sliced(0, 8200, size, 60));
    const auto on_device = [&, step = step](const View& values) {
      const Array wide = Array::zeros(values.dtype(), {size * step});
      Context().copy(values, wide.sliced(0, 0, size * step, step));
      const Array there = context.to_device(wide);
      return there.sharing(there.sliced(0, 0, size * step, step));
    };
    const Array array = on_device(before);
    EXPECT_TRUE(same_changes(changes(context, array, on_device(after)), reference_changes(before, after)));
    diff(context, array, on_device(after)).apply(context, array);
    EXPECT_TRUE(same_bits(array, after));
  }
}

TEST_P(DiffPatch, IsRightOnBothSidesOfTheChoiceOfForm) {
  // With every word of the mask dirty, the list stops being the shorter form at 529 changes.
  const Context context = make_context();
  const Array before = Array::zeros(DType::uint8, {8, 8192});
  const Array after = Array::zeros(DType::uint8, {8, 8192});
  for (i64 tile = 0; tile < 8; ++tile) {
    for (i64 i = 0; i < 525 + tile; ++i) after.data<u8>()[tile * 8192 + i * 15 + i / 2 - i / 8] = 1;
    after.data<u8>()[tile * 8192 + 8191] = 1;
  }
  const Patch patch = diff(context, before, after);
  EXPECT_EQ(patch.to_bytes(), diff(Context(), before, after).to_bytes());
  patch.apply(context, before);
  EXPECT_TRUE(same_bits(before, after));
}

TEST_P(DiffPatch, ThatDoesNotFitLeavesTheArrayUntouched) {
  const Context context = make_choppy_context();
  const Array before = Array::zeros(DType::int16, {5, 9000});
  const Array after(DType::int16, {5, 9000});
  std::fill_n(after.data<i16>(), after.size(), 3);
  const Patch patch = diff(context, before, after);

  before.data<i16>()[before.size() - 1] = 256;
  const Array array = context.to_device(before);
  EXPECT_TRUE(throws<ValueError>([&] { patch.apply(context, array); }, {"1 of the 45000", "old"}));
  EXPECT_TRUE(throws<ValueError>([&] { patch.revert(context, array); }, {"45000 of the 45000", "new"}));
  EXPECT_TRUE(throws<ValueError>([&] { patch.apply(context, array.reshaped({9000, 5})); }, {"(5, 9000)"}));
  EXPECT_TRUE(throws<ValueError>([&] { patch.apply(context, array.read_only()); }, {"read-only"}));
  EXPECT_TRUE(
      throws<ValueError>([&] { patch.apply(context, array.with_strides({0, 2})); }, {"share memory"}));
  EXPECT_TRUE(throws<TypeError>(
      [&] { patch.apply(context, array.with_layout(DType::uint16, array.shape(), array.strides())); },
      {"uint16"}));
  EXPECT_TRUE(same_bits(array, before));
}

TEST_P(DiffPatch, CancelledAtAnyPointIsAllOrNothing) {
  Random random(3);
  const Array before = random.array(DType::uint8, {100000});
  const Array after = random.array(DType::uint8, {100000});
  const Patch patch = diff(make_context(), before, after);
  const auto check = [&](const Context& place, std::optional<i64> limit, auto call, const View& was,
                         const View& is) {
    for (int allowed = 0, reports = 0;; ++allowed, reports = 0) {
      const Array array = place.to_device(was);
      const Context context =
          make_context({.budget = Milliseconds(1e-6), .memory_limit = limit, .progress = [&](double) {
                          return reports++ < allowed;
                        }});
      try {
        (patch.*call)(context, array);
      } catch (const Cancelled&) {
        ASSERT_TRUE(same_bits(array, was));
        continue;
      }
      EXPECT_TRUE(same_bits(array, is));
      EXPECT_GT(allowed, 0);
      break;
    }
  };
  check(make_context(), {}, &Patch::apply, before, after);
  check(make_context(), {}, &Patch::revert, after, before);
  check(Context(), {}, &Patch::apply, before, after);
  check(Context(), 400 * KiB, &Patch::revert, after, before);
}

TEST_P(DiffPatch, IsCompactAtEveryDensity) {
  Random random(4);
  const Array before = Array::zeros(DType::uint8, {1 << 19});
  for (const double share : {0.001, 0.01, 0.1, 0.5, 1.0}) {
    const Array after(DType::uint8, before.shape());
    std::generate_n(after.data<u8>(), after.size(), [&] { return random.chance(share); });
    const Patch patch = diff(make_context(), before, after);
    const i64 for_positions = patch.nbytes() - 2 * patch.count();
    EXPECT_LE(for_positions, before.size() / 8 * 107 / 100) << share;
    EXPECT_LE(for_positions, 6 * patch.count()) << share;
  }
}

TEST_P(DiffPatch, OfRealEditsKeepsItsSizes) {
  VOXPACE_DATA_FILE(atlas_file, "/usr/share/mricron/templates/aal.nii.gz");
  VOXPACE_DATA_FILE(head_file, "/usr/share/mricron/templates/ch2.nii.gz");
  VOXPACE_DATA_FILE(brain_file, "/usr/share/mricron/templates/ch2bet.nii.gz");
  const auto check = [](const Array& before, const Array& after, i64 count, i64 in_memory, i64 on_disk) {
    const Patch patch = diff(make_context(), before, after);
    const auto file = patch.to_bytes();
    EXPECT_EQ(patch.count(), count);
    EXPECT_LE(patch.nbytes(), in_memory);
    EXPECT_LE(std::ssize(file), on_disk);
    Patch::from_bytes(file).apply(make_context(), before);
    EXPECT_TRUE(same_bits(before, after));
  };
  const Array atlas = io::read_image(atlas_file).data;
  const Array erased = Context().to_host(atlas);
  std::replace(erased.data<u8>(), erased.data<u8>() + erased.size(), 37, 0);
  check(atlas, erased, 7469, 25'000, 10'000);
  check(io::read_image(head_file).data, io::read_image(brain_file).data, 2414414, 5'700'000, 2'600'000);
}

}  // namespace
}  // namespace voxpace::test
