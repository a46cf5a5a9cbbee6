#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <memory>
#include <numeric>

#include "bench/bench.hpp"
#include "bench/blobs.hpp"
#include "bench/data.hpp"
#include "bench/label_images.hpp"
#include "voxpace/components.hpp"
#include "voxpace/label_stats.hpp"
#include "voxpace/label_sums.hpp"

namespace voxpace::bench {
namespace {

constexpr double tolerance = 1e-9;

using LabelMaker = std::function<Array(const Context&)>;

enum class Layout : u8 { planar, interleaved };
enum class Preparation : u8 { timed, beforehand };

bool is_close(f64 actual, f64 expected) {
  return std::abs(actual - expected) <= tolerance * std::abs(expected);
}

/// Compares planes spread over the array with a plain loop.
bool sums_agree(const View& values, const View& labels, i64 count, const View& sums) {
  const i64 planes = values.shape()[0];
  if (sums.shape() != Dims{count, planes}) return false;
  for (i64 plane = 0; plane < planes; plane += 28) {
    const Array slice = Context().to_host(values.indexed(0, plane));
    std::vector<f64> expected(static_cast<std::size_t>(count));
    for (i64 i = 0; i < labels.size(); ++i) expected[labels.data<i32>()[i]] += slice.data<f32>()[i];
    for (i64 row = 0; row < count; ++row) {
      if (!is_close(sums.data<f64>()[row * planes + plane], expected[row])) return false;
    }
  }
  return true;
}

auto sums_of(i64 planes, const LabelMaker& make_labels, Layout layout = Layout::planar,
             Preparation preparation = Preparation::timed) {
  return [=](const Context& context) {
    const Array host_labels = make_labels(context);
    const Dims& frame = host_labels.shape();
    const bool is_planar = layout == Layout::planar;
    const Array host = random_array(
        DType::float32, is_planar ? Dims{planes, frame[0], frame[1]} : Dims{frame[0], frame[1], planes});
    const Dims order = is_planar ? Dims{0, 1, 2} : Dims{2, 0, 1};
    const Array values = context.to_device(host);
    const Array labels = context.to_device(host_labels);
    const Labels prepared(context, labels);
    const i64 count = prepared.ids().size();
    const auto result = std::make_shared<LabelSums>();
    return Trial{.bytes = host.nbytes() + labels.nbytes() + count * planes * i64{sizeof(f64)},
                 .run =
                     [=] {
                       *result = label_sums(context, values.transposed(order),
                                            preparation == Preparation::timed ? LabelsRef(labels) : prepared);
                     },
                 .is_right =
                     [=] {
                       return sums_agree(host.transposed(order), host_labels, count,
                                         context.to_host(result->sums));
                     }};
  };
}

/// Compares some rows with a plain computation from their values. The ids run from 0 with no gaps.
bool stats_agree(const View& values, const View& labels, const Table& table) {
  const i64 every = table.rows() / 64 + 1;
  std::vector<std::vector<f64>> samples(static_cast<std::size_t>(table.rows()));
  // The first label may be most of the image, and is checked through the total count.
  std::vector<u8> is_checked(samples.size());
  for (i64 row = table.rows() - 1; row > 0; row -= every) is_checked[row] = 1;
  visit_dtype(values.dtype(), [&]<class T>(T) {
    for (i64 i = 0; i < labels.size(); ++i) {
      const i32 id = labels.data<i32>()[i];
      if (id < table.rows() && is_checked[id] != 0)
        samples[id].push_back(static_cast<f64>(values.data<T>()[i]));
    }
  });
  const std::span counts = table["count"].elements<i64>();
  bool agree = std::reduce(counts.begin(), counts.end()) == labels.size();
  for (i64 row = 0; agree && row < table.rows(); ++row) {
    if (is_checked[row] == 0) continue;
    std::vector<f64>& own = samples[row];
    std::ranges::sort(own);
    const auto count = static_cast<f64>(own.size());
    const f64 mean = std::reduce(own.begin(), own.end()) / count;
    f64 squares = 0;
    for (const f64 value : own) squares += (value - mean) * (value - mean);
    const auto has = [&](const char* name, f64 expected) {
      return !table.contains(name) || is_close(table[name].data<f64>()[row], expected);
    };
    agree = counts[row] == std::ssize(own) && has("mean", mean) && has("variance", squares / count) &&
            has("min", own.front()) && has("max", own.back()) &&
            has("median", (own[(own.size() - 1) / 2] + own[own.size() / 2]) / 2);
  }
  return agree;
}

auto stats_of(const LabelMaker& make_labels, DType dtype, const LabelStatsOptions& options = {}) {
  return [=](const Context& context) {
    const Array host_labels = make_labels(context);
    const Array host = random_array(dtype, host_labels.shape());
    const Array values = context.to_device(host);
    const Array labels = context.to_device(host_labels);
    const auto table = std::make_shared<Table>();
    return Trial{.bytes = values.nbytes() + labels.nbytes(),
                 .run = [=] { *table = label_stats(context, labels, values, options); },
                 .is_right = [=] { return stats_agree(host, host_labels, *table); }};
  };
}

/// The images along the first axis. The last one's rows are compared with its table alone.
auto film_of(const LabelMaker& make_labels) {
  return [=](const Context& context) {
    const Array host_labels = make_labels(context);
    const Array host = random_array(DType::uint16, host_labels.shape());
    const Array values = context.to_device(host);
    const Array labels = context.to_device(host_labels);
    const auto table = std::make_shared<Table>();
    const auto is_right = [=] {
      const i64 last = labels.shape()[0] - 1;
      const Table alone = label_stats(Context(), host_labels.indexed(0, last), host.indexed(0, last));
      return std::ranges::all_of(std::array{"label", "count", "sum"}, [&](const char* name) {
        return std::ranges::equal((*table)[name].elements<i64>().last(alone.rows()),
                                  alone[name].elements<i64>());
      });
    };
    return Trial{.bytes = values.nbytes() + labels.nbytes(),
                 .run = [=] { *table = label_stats(context, labels, values, {.axes = {1, 2}}); },
                 .is_right = is_right};
  };
}

LabelMaker wavy(const Dims& shape, const Dims& cells) {
  return [=](const Context&) { return wavy_labels(shape, cells); };
}

LabelMaker ragged(const Dims& shape, i64 side, i64 fraying) {
  return [=](const Context&) { return ragged_labels(shape, side, fraying); };
}

LabelMaker noisy(const Dims& shape, i64 count = 4096) {
  return [=](const Context&) { return noisy_labels(shape, count); };
}

LabelMaker objects(const Dims& shape) {
  return
      [=](const Context& context) { return context.to_host(label(context, blobs(context, shape)).labels); };
}

using enum Statistic;
const LabelStatsOptions of_values{.stats = {{sum, mean, variance, min, max}}};
const LabelStatsOptions of_median{.stats = {{median}}};
const LabelStatsOptions of_shape_2d{
    .stats = {{diameter, axis_lengths, eccentricity, orientation, touches_border, surface}}};
const LabelStatsOptions of_shape_3d{.stats = {{diameter, axis_lengths, touches_border, surface}}};
constexpr DType float32 = DType::float32;
constexpr DType uint16 = DType::uint16;

const Dims full_hd{1080, 1920};
const Dims quarter_hd{540, 960};
const Dims cube{512, 512, 512};
const Dims half_cube{256, 512, 512};
const Dims cells_4096{16, 16, 16};
const Dims film{4096, 64, 64};
const Dims cells_of_film{1, 4, 4};

const Dims large{8192, 8192};
const Dims medium{2048, 2048};
const Dims small{1024, 1024};

const Registration cases{
    {"label_stats/blobs-2d", Hardware::gpu, 0, 1.0, stats_of(objects(large), uint16)},
    {"label_stats/blobs-2048", Hardware::gpu, 0, 0.15, stats_of(objects(medium), uint16)},
    {"label_stats/blobs-3d", Hardware::gpu, 0, 0.7, stats_of(objects(cube), uint16)},
    {"label_stats/median-2d", Hardware::gpu, 0, 3, stats_of(objects(large), uint16, of_median)},
    {"label_stats/median-2048", Hardware::gpu, 0, 0.5, stats_of(objects(medium), uint16, of_median)},
    {"label_stats/shape-2d", Hardware::gpu, 0, 2.0, stats_of(objects(large), uint16, of_shape_2d)},
    {"label_stats/shape-3d", Hardware::gpu, 0, 1.4, stats_of(objects(cube), uint16, of_shape_3d)},
    {"label_stats/film", Hardware::gpu, 0, 0, film_of(wavy(film, cells_of_film))},
    {"label_stats/4096-labels", Hardware::gpu, 3, 0, stats_of(wavy(cube, cells_4096), float32, of_values)},
    {"label_stats/noise", Hardware::gpu, 0, 0, stats_of(noisy(cube), float32, of_values)},
    {"label_stats/one-label", Hardware::gpu, 0, 0, stats_of(wavy(cube, {1, 1, 1}), float32, of_values)},
    {"label_stats/thin-labels", Hardware::gpu, 0, 0, stats_of(wavy(cube, {1, 128, 128}), float32, of_values)},
    {"label_stats/with-boxes", Hardware::gpu, 0, 0, stats_of(wavy(cube, cells_4096), float32)},
    {"label_sums/12-labels", Hardware::gpu, 1.5, 0, sums_of(225, wavy(full_hd, {3, 4}))},
    {"label_sums/2040-labels", Hardware::gpu, 1.5, 0, sums_of(225, wavy(full_hd, {34, 60}))},
    {"label_sums/ragged", Hardware::gpu, 0, 0.65, sums_of(225, ragged(full_hd, 32, 2))},
    {"label_sums/planes-fastest", Hardware::gpu, 1.5, 0,
     sums_of(225, wavy(full_hd, {34, 60}), Layout::interleaved)},
    {"label_sums/prepared", Hardware::gpu, 0, 0,
     sums_of(225, wavy(full_hd, {34, 60}), Layout::planar, Preparation::beforehand)},

    {"label_stats/blobs-2d", Hardware::cpu, 0, 0, stats_of(objects({4096, 4096}), uint16)},
    {"label_stats/blobs-3d", Hardware::cpu, 0, 0, stats_of(objects({256, 256, 256}), uint16)},
    {"label_stats/shape-2d", Hardware::cpu, 0, 0, stats_of(objects({4096, 4096}), uint16, of_shape_2d)},
    {"label_stats/shape-3d", Hardware::cpu, 0, 0, stats_of(objects({256, 256, 256}), uint16, of_shape_3d)},
    {"label_stats/film", Hardware::cpu, 0, 0, film_of(wavy(film, cells_of_film))},
    {"label_stats/mean-65536", Hardware::cpu, 0, 0,
     stats_of(ragged(small, 4, 0), float32, {.stats = {{mean}}})},
    {"label_stats/median-65536", Hardware::cpu, 0, 0, stats_of(ragged(small, 4, 0), float32, of_median)},
    {"label_stats/median-128", Hardware::cpu, 0, 0, stats_of(wavy(small, {8, 16}), float32, of_median)},
    {"label_stats/4096-labels", Hardware::cpu, 4, 0,
     stats_of(wavy(half_cube, cells_4096), float32, of_values)},
    {"label_stats/noise", Hardware::cpu, 0, 0, stats_of(noisy(half_cube), float32, of_values)},
    {"label_sums/510-labels", Hardware::cpu, 2, 0, sums_of(225, wavy(quarter_hd, {17, 30}))},
    {"label_sums/planes-fastest", Hardware::cpu, 0, 0,
     sums_of(225, wavy(quarter_hd, {17, 30}), Layout::interleaved)},
    {"label_sums/scattered", Hardware::cpu, 0, 0, sums_of(1, noisy(medium, 65536))},
};

}  // namespace
}  // namespace voxpace::bench
