#include "primitives/bit_mask.hpp"

#include <algorithm>

#include "support/arrays.hpp"
#include "support/devices.hpp"

namespace voxpace::test {
namespace {

VOXPACE_DEVICE_SUITE(BitMasks);

/// Half are zeros. The rest have one bit set, which in a float may make a negative zero.
Array sparse_bits(DType dtype, const Dims& shape, Random& random) {
  const Array samples(dtype, shape);
  visit_size(size_of(dtype), [&]<class T>(T) {
    std::generate_n(samples.data<T>(), samples.size(), [&] {
      return static_cast<T>(random.chance(0.5) ? 0 : u64{1} << random.between(0, 8 * sizeof(T) - 1));
    });
  });
  return samples;
}

void check_round_trip(const Context& context, const View& samples, const View& out, SetBits set) {
  Job job(context, {});
  const BitMask mask = pack_bits(job, job.to_device(samples), set);
  unpack_bits(job, mask, out, set);
  job.finish();

  const std::vector<bool> is_nonzero = values_of<bool>(samples);
  const i64 word_bits = 8 * size_of(mask.words.dtype());
  std::vector<u64> words(static_cast<std::size_t>(mask.words.size()));
  for (i64 i = 0; i < samples.size(); ++i) {
    const i64 bit = i / mask.width * mask.row_words() * word_bits + i % mask.width;
    const bool is_set = is_nonzero[static_cast<std::size_t>(i)] == (set == SetBits::nonzero);
    words[static_cast<std::size_t>(bit / word_bits)] |= u64{is_set} << bit % word_bits;
  }
  ASSERT_EQ(values_of<u64>(mask.words), words) << samples.dtype() << samples.shape() << samples.strides();
  ASSERT_EQ(values_of<u8>(out), std::vector<u8>(is_nonzero.begin(), is_nonzero.end())) << out.strides();
}

TEST_P(BitMasks, AnyTypeAndLayoutGoesThereAndBack) {
  const Context context = make_context();
  for_seeds(300, [&](Random& random) {
    const DType dtype = random.pick({DType::boolean, DType::int16, DType::float32, DType::float64});
    const Dims shape = random.shape(static_cast<int>(random.between(1, 4)), 5000);
    const Array samples = scattered(context, sparse_bits(dtype, shape, random), random);
    const Array out = scattered(context, random.array(DType::uint8, shape), random);
    check_round_trip(context, samples, out, random.pick({SetBits::nonzero, SetBits::zero}));
  });
}

TEST_P(BitMasks, LongRowsSpanSeveralTasks) {
  const Context context = make_choppy_context();
  Random random(1);
  for (const Dims& shape : {Dims{2, 300'001}, Dims{1100, 256}}) {
    const Array samples = sparse_bits(DType::boolean, shape, random);
    check_round_trip(context, samples, context.empty(DType::boolean, shape), SetBits::nonzero);
  }
}

TEST_P(BitMasks, TinyWholeAndRaggedRows) {
  const Context context = make_context();
  Random random(2);
  for (const DType dtype : {DType::boolean, DType::float32}) {
    for (const i64 width : {3, 64, 75}) {
      const Array samples = context.to_device(sparse_bits(dtype, {5, width}, random));
      const Array out = context.empty(DType::boolean, samples.shape());
      check_round_trip(context, samples, out, SetBits::zero);
      check_round_trip(context, samples.transposed({1, 0}), out.transposed({1, 0}), SetBits::nonzero);
    }
  }
}

}  // namespace
}  // namespace voxpace::test
