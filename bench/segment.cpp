#include "voxpace/segment.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <random>

#include "bench/bench.hpp"
#include "bench/nuclei.hpp"

namespace voxpace::bench {
namespace {

constexpr i64 nuclei_per_tile = 150;

auto finding_nuclei(i64 side) {
  return [=](const Context& context) {
    std::mt19937 random(0);  // NOLINT(bugprone-random-generator-seed): the same image every time
    const std::vector<u16> tile = expose(scatter_nuclei(nuclei_per_tile, random), 0, random);
    const Array host(DType::uint16, {side, side});
    for (i64 start = 0; start < host.size(); start += well_side)
      std::copy_n(&tile[start / side % well_side * well_side], well_side, host.data<u16>() + start);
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
