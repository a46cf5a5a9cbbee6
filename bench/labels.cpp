#include <algorithm>
#include <cmath>
#include <memory>

#include "bench/bench.hpp"
#include "bench/data.hpp"
#include "bench/label_images.hpp"
#include "voxpace/label_stats.hpp"
#include "voxpace/label_sums.hpp"

namespace voxpace::bench {
namespace {

constexpr i64 planes = 225;
constexpr double tolerance = 1e-9;

enum class Layout : u8 { planar, interleaved };
enum class Preparation : u8 { timed, beforehand };

bool is_close(f64 actual, f64 expected) {
  return std::abs(actual - expected) <= tolerance * std::abs(expected);
}

/// Compares planes spread over the array with a plain loop.
bool sums_agree(const View& values, const View& labels, i64 count, const View& sums) {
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

auto sums_of(const Dims& frame, const Dims& cells, Layout layout = Layout::planar,
             Preparation preparation = Preparation::timed) {
  return [=](const Context& context) {
    const bool is_planar = layout == Layout::planar;
    const Array host = random_array(
        DType::float32, is_planar ? Dims{planes, frame[0], frame[1]} : Dims{frame[0], frame[1], planes});
    const Dims order = is_planar ? Dims{0, 1, 2} : Dims{2, 0, 1};
    const Array host_labels = wavy_labels(frame, cells);
    const Array values = context.to_device(host);
    const Array labels = context.to_device(host_labels);
    const Labels prepared(context, labels);
    const i64 count = cells[0] * cells[1];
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

bool stats_agree(const View& values, const View& labels, const Table& table) {
  struct Expected {
    f64 count = 0, sum = 0, squares = 0, least = 1, greatest = 0;
  };
  const i32* const ids = labels.data<i32>();
  std::vector<Expected> rows(static_cast<std::size_t>(*std::max_element(ids, ids + labels.size()) + 1));
  for (i64 i = 0; i < labels.size(); ++i) {
    const f64 value = values.data<f32>()[i];
    Expected& row = rows[ids[i]];
    row = {row.count + 1, row.sum + value, row.squares + value * value, std::min(row.least, value),
           std::max(row.greatest, value)};
  }
  bool agree = table.rows() == std::ssize(rows);
  for (i64 i = 0; agree && i < table.rows(); ++i) {
    const auto [count, sum, squares, least, greatest] = rows[i];
    const auto found = [&](const char* name) { return table[name].data<f64>()[i]; };
    agree = static_cast<f64>(table["count"].data<i64>()[i]) == count && is_close(found("sum"), sum) &&
            is_close(found("mean"), sum / count) &&
            is_close(found("variance"), (squares - sum * sum / count) / count) && found("min") == least &&
            found("max") == greatest;
  }
  return agree;
}

/// `more` are columns beside count, sum, mean, variance, min and max.
auto stats_of(const std::function<Array()>& make_labels, const std::vector<Statistic>& more = {}) {
  return [=](const Context& context) {
    using enum Statistic;
    LabelStatsOptions options{.stats = {{sum, mean, variance, min, max}}};
    options.stats->insert(options.stats->end(), more.begin(), more.end());
    const Array host_labels = make_labels();
    const Array host = random_array(DType::float32, host_labels.shape());
    const Array values = context.to_device(host);
    const Array labels = context.to_device(host_labels);
    const auto table = std::make_shared<Table>();
    return Trial{.bytes = values.nbytes() + labels.nbytes(),
                 .run = [=] { *table = label_stats(context, labels, values, options); },
                 .is_right = [=] { return stats_agree(host, host_labels, *table); }};
  };
}

auto wavy(const Dims& shape, const Dims& cells) {
  return [=] { return wavy_labels(shape, cells); };
}

auto noisy(const Dims& shape) {
  return [=] { return noisy_labels(shape, 4096); };
}

const Dims full_hd{1080, 1920};
const Dims quarter_hd{540, 960};
const Dims cube{512, 512, 512};
const Dims half_cube{256, 512, 512};
const Dims cells_4096{16, 16, 16};

const Registration cases{
    {"label_sums/12-labels", Hardware::gpu, 1.5, 0, sums_of(full_hd, {3, 4})},
    {"label_sums/2040-labels", Hardware::gpu, 1.5, 0, sums_of(full_hd, {34, 60})},
    {"label_sums/planes-fastest", Hardware::gpu, 1.5, 0, sums_of(full_hd, {34, 60}, Layout::interleaved)},
    {"label_sums/prepared", Hardware::gpu, 0, 0,
     sums_of(full_hd, {34, 60}, Layout::planar, Preparation::beforehand)},
    {"label_stats/4096-labels", Hardware::gpu, 3, 0, stats_of(wavy(cube, cells_4096))},
    {"label_stats/noise", Hardware::gpu, 0, 0, stats_of(noisy(cube))},
    {"label_stats/one-label", Hardware::gpu, 0, 0, stats_of(wavy(cube, {1, 1, 1}))},
    {"label_stats/thin-labels", Hardware::gpu, 0, 0, stats_of(wavy(cube, {1, 128, 128}))},
    {"label_stats/with-boxes", Hardware::gpu, 0, 0,
     stats_of(wavy(cube, cells_4096), {Statistic::centroid, Statistic::bbox})},
    {"label_sums/510-labels", Hardware::cpu, 2, 0, sums_of(quarter_hd, {17, 30})},
    {"label_sums/planes-fastest", Hardware::cpu, 0, 0, sums_of(quarter_hd, {17, 30}, Layout::interleaved)},
    {"label_stats/4096-labels", Hardware::cpu, 4, 0, stats_of(wavy(half_cube, cells_4096))},
    {"label_stats/noise", Hardware::cpu, 0, 0, stats_of(noisy(half_cube))},
};

}  // namespace
}  // namespace voxpace::bench
