#include "voxpace/compare.hpp"

#include <algorithm>

#include "bench/bench.hpp"
#include "bench/data.hpp"

namespace voxpace::bench {
namespace {

template <class T>
auto above(i64 count, double level) {
  return [=](const Context& context) {
    const Array host = random_array(dtype_of<T>, {count});
    const Array data = context.to_device(host);
    const Array mask = context.empty(DType::boolean, {count});
    const auto agrees = [=](T value, bool found) { return found == (value > level); };
    return Trial{.bytes = host.nbytes() + mask.nbytes(),
                 .run = [=] { compare(context, data, mask, Comparison::greater, level); },
                 .is_right =
                     [=] {
                       return std::ranges::equal(host.elements<T>(), context.to_host(mask).elements<bool>(),
                                                 agrees);
                     }};
  };
}

const Registration cases{
    {"compare/f32", Hardware::gpu, 1.1, 0, above<f32>(1 << 28, 0.5)},
    {"compare/u8", Hardware::gpu, 1.2, 0, above<u8>(1 << 30, 100)},
    {"compare/f32", Hardware::cpu, 1.3, 0, above<f32>(1 << 26, 0.5)},
    {"compare/u8", Hardware::cpu, 1.3, 0, above<u8>(1 << 28, 100)},
};

}  // namespace
}  // namespace voxpace::bench
