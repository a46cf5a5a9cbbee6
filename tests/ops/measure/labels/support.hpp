#pragma once

#include <limits>
#include <utility>
#include <vector>

#include "core/shape.hpp"
#include "support/arrays.hpp"
#include "support/features.hpp"
#include "voxpace/label_stats.hpp"

namespace voxpace::test {

/// A dense host array of any type from numbers that it can hold.
template <class T>
Array converted(DType dtype, const std::vector<T>& numbers, const Dims& shape) {
  Array array(dtype, shape);
  visit_dtype(dtype, [&]<class Stored>(Stored) {
    for (i64 i = 0; i < array.size(); ++i) array.data<Stored>()[i] = static_cast<Stored>(numbers[i]);
  });
  return array;
}

/// Labels with up to `most` ids from the whole range of the type, in boxes or runs, and with some noise.
inline Array random_labels(Random& random, DType dtype, const Dims& shape, i64 most) {
  std::vector<i64> ids(static_cast<std::size_t>(random.between(1, most)));
  const int dropped_bits = is_float(dtype) ? 44 : random.pick({0, 24, 56});
  for (i64& id : ids) {
    id = random.chance(0.2) ? random.between(-1, 1) : static_cast<i64>(random.bits()) >> dropped_bits;
    if (dtype == DType::boolean) id &= 1;
  }
  const i64 side = random.pick({2, 7, 40, 3000});
  const double noise = random.pick({0.0, 0.0, 0.02, 1.0});
  std::vector<i64> labels(static_cast<std::size_t>(element_count(shape)));
  for (std::size_t index = 0; index < labels.size(); ++index) {
    u64 box = 0;
    auto rest = static_cast<i64>(index);
    for (int axis = shape.size() - 1; axis >= 0; rest /= shape[axis--])
      box = box * 8191 + static_cast<u64>(rest % shape[axis] / side);
    labels[index] = ids[(random.chance(noise) ? random.bits() : box) % ids.size()];
  }
  return converted(dtype, labels, shape);
}

/// Values whose sums cannot overflow. Some arrays are full of ties, and some floats are NaN or infinite.
inline Array random_values(Random& random, DType dtype, const Dims& leading, const Dims& pixels) {
  Dims shape = leading;
  for (const i64 extent : pixels) shape.push_back(extent);
  Array values = random.array(dtype, shape);
  const bool has_ties = dtype != DType::boolean && random.chance(0.3);
  const double specials = random.pick({0.0, 0.0, 0.002, 0.5});
  visit_dtype(dtype, [&]<class T>(T) {
    using Limits = std::numeric_limits<T>;
    for (T& value : std::span(values.data<T>(), static_cast<std::size_t>(values.size()))) {
      if (has_ties) value = static_cast<T>(random.between(0, 3));
      if constexpr (std::is_floating_point_v<T>) {
        if (random.chance(specials))
          value = random.chance(0.98) ? Limits::quiet_NaN()
                                      : random.pick({Limits::infinity(), -Limits::infinity()});
      } else if (sizeof(T) == 8 && !has_ties) {
        value /= static_cast<T>(std::max<i64>(element_count(pixels), 1));
      }
    }
  });
  return values;
}

/// Booleans whose true bytes are anything but 0, and the same as uint8 zeros and ones.
inline std::pair<Array, Array> random_booleans(Random& random, const Dims& shape) {
  const Array booleans(DType::boolean, shape);
  const Array plain(DType::uint8, shape);
  for (i64 i = 0; i < plain.size(); ++i) {
    plain.data<u8>()[i] = random.chance(0.6) ? 1 : 0;
    booleans.data<u8>()[i] = static_cast<u8>(plain.data<u8>()[i] * random.pick({1, 2, 128, 255}));
  }
  return {booleans, plain};
}

/// Some of the ids present, some twice, and one that is absent unless by chance.
inline std::vector<i64> random_ids(Random& random, const View& labels) {
  const std::vector<i64> pixels = values_of<i64>(labels);
  std::vector<i64> ids{77};
  for (int i = 0; i < 5 && !pixels.empty(); ++i) ids.push_back(pixels[random.between(0, labels.size() - 1)]);
  return ids;
}

/// Every column that an image of this rank has, but the median and the quantiles.
inline std::vector<Statistic> mergeable_columns(int rank) {
  using enum Statistic;
  std::vector columns{volume, centroid, bbox,     touches_border,     axis_lengths,
                      sum,    mean,     variance, standard_deviation, min,
                      max,    argmin,   argmax,   center_of_mass};
  if (rank >= 1) columns.push_back(diameter);
  if (rank == 2) columns.insert(columns.end(), {eccentricity, orientation});
  if (rank >= 1 && rank <= 3) columns.push_back(surface);
  return columns;
}

inline LabelStatsOptions with_every_column(int rank) {
  LabelStatsOptions options{.stats = mergeable_columns(rank), .quantiles = {0.3, 1}};
  options.stats->insert(options.stats->end(), {Statistic::median, Statistic::quantiles});
  return options;
}

/// A type for labels and one for values. Each pair is a kernel variant, so only the CPU tries them all.
inline std::pair<DType, DType> random_types(Random& random, const Context& context) {
  using enum DType;
  const auto any = [&] { return all_dtypes[random.between(0, all_dtypes.size() - 1)]; };
  if (context.device().id == "cpu") return {any(), any()};
  return random.pick<std::pair<DType, DType>>({{int32, float32},
                                               {uint8, int16},
                                               {int64, takes(context, float64) ? float64 : uint32},
                                               {uint16, uint64}});
}

}  // namespace voxpace::test
