#include "voxpace/segment.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <random>

#include "bench/bench.hpp"

namespace voxpace::bench {
namespace {

constexpr i64 tile_side = 512;
constexpr i64 nuclei_per_tile = 150;

/// Nuclei of many shapes and brightnesses, some of which touch, with the noise of counting photons.
std::vector<u16> tile_of_nuclei(unsigned seed) {
  constexpr i64 radius = 11;
  std::mt19937 random(seed);
  std::uniform_int_distribution<i64> place(2 * radius, tile_side - 2 * radius - 1);
  std::uniform_real_distribution<double> uniform;
  std::vector<double> light(tile_side * tile_side);
  std::vector<std::array<i64, 2>> centres;
  while (std::ssize(centres) < nuclei_per_tile) {
    const std::array centre{place(random), place(random)};
    const auto is_too_near = [&](const auto& other) {
      return std::hypot(other[0] - centre[0], other[1] - centre[1]) < 2 * radius;
    };
    if (std::ranges::any_of(centres, is_too_near)) continue;
    centres.push_back(centre);
    const double stretch = 0.85 + 0.3 * uniform(random);
    const double height = 300 + 500 * uniform(random);
    for (i64 y = -2 * radius; y <= 2 * radius; ++y) {
      for (i64 x = -2 * radius; x <= 2 * radius; ++x) {
        const double from_edge =
            std::hypot(static_cast<double>(y) * stretch, static_cast<double>(x) / stretch) - radius;
        double& here = light[(centre[0] + y) * tile_side + centre[1] + x];
        here = std::max(here, height / (1 + std::exp(1.5 * from_edge)));
      }
    }
  }
  std::vector<u16> counts;
  counts.reserve(light.size());
  for (const double each : light) counts.push_back(std::poisson_distribution<u16>(100 + each)(random));
  return counts;
}

auto finding_nuclei(i64 side) {
  return [=](const Context& context) {
    const std::vector<u16> tile = tile_of_nuclei(0);
    const Array host(DType::uint16, {side, side});
    for (i64 start = 0; start < host.size(); start += tile_side)
      std::copy_n(&tile[start / side % tile_side * tile_side], tile_side, host.data<u16>() + start);
    const Array image = context.to_device(host);
    const auto found = std::make_shared<Segmentation>();
    const i64 nuclei = host.size() / std::ssize(tile) * nuclei_per_tile;
    return Trial{.bytes = host.nbytes() + host.size() * size_of(DType::int32),
                 .run = [=] { *found = segment(context, image); },
                 .is_right = [=] { return std::abs(found->count - nuclei) <= nuclei / 50; }};
  };
}

const Registration cases{
    {"segment/small", Hardware::gpu, 0, 2, finding_nuclei(2048)},
    {"segment/large", Hardware::gpu, 0, 12, finding_nuclei(8192)},
    {"segment/large", Hardware::cpu, 0, 0, finding_nuclei(4096)},
};

}  // namespace
}  // namespace voxpace::bench
