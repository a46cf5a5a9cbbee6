#include <algorithm>
#include <cstring>

#include "ops/measure/labels/reference.hpp"
#include "ops/measure/labels/support.hpp"
#include "storage/container.hpp"
#include "support/devices.hpp"

namespace voxpace::test {
namespace {

VOXPACE_DEVICE_SUITE(LabelPartials);

TEST_P(LabelPartials, SumsMergeFromChunksInAnyOrder) {
  const Context context = make_context();
  for_seeds(runs_kernels() ? 10 : 100, [&](Random& random) {
    const auto [label_type, value_type] = random_types(random, make_context());
    const Dims shape = random.shape(static_cast<int>(random.between(1, 3)), 1000);
    const Array labels = random_labels(random, label_type, shape, 30);
    const Array values = random_values(random, value_type, {3, 3}, shape);
    LabelSumsOptions options{.border = random.between(0, (std::ranges::min(shape) - 1) / 2),
                             .nan = random.pick({NanPolicy::propagate, NanPolicy::omit})};
    if (random.chance(0.3)) options.ids = random_ids(random, labels);
    const auto axis = static_cast<int>(random.between(0, shape.size() - 1));
    const auto chunk = [&](i64 start, i64 stop) {
      Dims origin = Dims::filled(shape.size(), 0);
      origin[axis] = start;
      const LabelSubtotals part =
          label_sums_partial(context, scattered(context, values.sliced(axis + 2, start, stop), random),
                             labels.sliced(axis, start, stop), origin, shape, options);
      return LabelSubtotals::from_bytes(part.to_bytes());
    };
    const i64 first_cut = random.between(0, shape[axis]);
    const i64 second_cut = random.between(first_cut, shape[axis]);
    const LabelSubtotals a = chunk(0, first_cut);
    const LabelSubtotals b = chunk(first_cut, second_cut);
    const LabelSubtotals c = chunk(second_cut, shape[axis]);
    for (const LabelSubtotals& all :
         {label_sums_merge({a, b, c}), label_sums_merge(label_sums_merge(c, a), b)})
      EXPECT_TRUE(are_sums_of(label_sums_finish(all), values, labels, options));
  });
}

TEST(LabelPartial, MustComeFromAChunk) {
  EXPECT_TRUE(throws<ValueError>([] { label_sums_finish({}); }, {"label_sums_partial"}));
  EXPECT_TRUE(
      throws<ValueError>([] { label_stats_merge(std::vector<LabelTallies>()); }, {"nothing to merge"}));
}

/// Changes each byte of the body in turn, and mends the checksum. `use` may refuse that, but must not crash.
void expect_no_harm_from_forgeries(const std::vector<std::byte>& bytes,
                                   FunctionRef<void(std::span<const std::byte>)> use) {
  constexpr std::size_t preamble_bytes = 24;
  const std::size_t end = bytes.size() - sizeof(u32);
  int refused = 0;
  for (std::size_t at = preamble_bytes; at < end; ++at) {
    std::vector forged = bytes;
    forged[at] ^= at % 8 == 0 ? std::byte{0x02} : std::byte{0x80};
    const u32 checksum = crc32(std::span(forged).first(end).subspan(preamble_bytes));
    std::memcpy(&forged[end], &checksum, sizeof(checksum));
    try {
      use(forged);
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 0);
}

TEST(LabelPartial, BytesAreCheckedBeyondTheirChecksum) {
  using enum Statistic;
  const Array labels = array_of<i32>({4, 4, 9, -1}, {2, 2});
  const Array values = array_of<i16>({1, 2, 3, 4, 5, 6, 7, 8}, {2, 2, 2});
  const LabelTallies tallies =
      label_stats_partial(Context(), labels, values, {0, 0}, {4, 2},
                          {.stats = {{variance, argmax, bbox, center_of_mass}}, .ids = {{9, 5}}});
  const LabelSubtotals subtotals = label_sums_partial(Context(), values, labels, {0, 0}, {4, 2});
  expect_no_harm_from_forgeries(tallies.to_bytes(),
                                [](auto bytes) { label_stats_finish(LabelTallies::from_bytes(bytes)); });
  expect_no_harm_from_forgeries(subtotals.to_bytes(),
                                [](auto bytes) { label_sums_finish(LabelSubtotals::from_bytes(bytes)); });
  EXPECT_TRUE(throws<FileError>([&] { LabelTallies::from_bytes(subtotals.to_bytes()); },
                                {"not a set of label tallies"}));

  const Labels prepared(Context(), labels);
  const Labels arrived = Labels::from_bytes(prepared.to_bytes());
  EXPECT_TRUE(same_bits(arrived.rows(), prepared.rows()));
  arrived.rows().elements<i32>()[1] = 3;
  EXPECT_TRUE(throws<FileError>([&] { Labels::from_bytes(arrived.to_bytes()); }, {"damaged", "rows"}));
}

}  // namespace
}  // namespace voxpace::test
