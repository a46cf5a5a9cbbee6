#include <cstdio>
#include <vector>
#include <voxpace/voxpace.hpp>
namespace vp = voxpace;

int main() {
  std::vector<float> pixels(512 * 512);
  pixels[256 * 512 + 256] = 1;
  const vp::Context context({.device = "auto"});  // or "cuda", "opencl", "gpu"
  const vp::Array smooth = vp::gaussian(context, vp::View::host(pixels.data(), {512, 512}), {.sigma = {8}});
  const vp::Extremes rows = vp::minmax(context, smooth, {.axes = {1}});
  std::printf("peak %.6f on %s\n", rows.max.elements<float>()[256], context.last_run().device.c_str());
}
