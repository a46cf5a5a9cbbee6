// A volume in GPU memory, painted by our own kernel, with undo and redo.

#include <cuda_runtime.h>

#include <cstdint>
#include <cstdio>
#include <stdexcept>
#include <voxpace/history.hpp>
#include <voxpace/minmax.hpp>

namespace vp = voxpace;

constexpr int depth = 64, height = 512, width = 512;

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

// One block for each row of the ball's bounding box, and one thread for each voxel of the row.
__global__ void paint_ball(std::uint8_t* voxels, int3 centre, int radius, std::uint8_t label) {
  const int dx = static_cast<int>(threadIdx.x) - radius;
  const int dy = static_cast<int>(blockIdx.x) - radius;
  const int dz = static_cast<int>(blockIdx.y) - radius;
  const int x = centre.x + dx, y = centre.y + dy, z = centre.z + dz;
  const bool is_inside = x >= 0 && x < width && y >= 0 && y < height && z >= 0 && z < depth;
  if (is_inside && dx * dx + dy * dy + dz * dz <= radius * radius)
    voxels[(z * height + y) * width + x] = label;
}

// Returns the box that it may have touched. There is no need to wait: voxpace follows the default stream.
vp::Box paint(std::uint8_t* voxels, int3 centre, int radius, std::uint8_t label) {
  const int side = 2 * radius + 1;
  paint_ball<<<dim3(side, side), side>>>(voxels, centre, radius, label);
  check(cudaGetLastError());
  return {{centre.z - radius, centre.y - radius, centre.x - radius},
          {centre.z + radius + 1, centre.y + radius + 1, centre.x + radius + 1}};
}

void edit(std::uint8_t* voxels) {
  const vp::Context gpu({.device = "cuda"});
  const vp::View volume = vp::View::cuda(voxels, {depth, height, width});
  const auto show = [&](const char* moment) {
    const vp::Array highest = gpu.to_host(vp::minmax(gpu, volume).max);
    std::printf("%s: the highest label is %d\n", moment, *highest.data<std::uint8_t>());
  };

  vp::History history(gpu, volume, {.max_bytes = 256 << 20});  // compiles now, so that no stroke waits

  paint(voxels, {200, 200, 32}, 20, 1);
  history.commit("first ball");  // finds the edit by itself
  const vp::Box box = paint(voxels, {215, 210, 60}, 12, 2);
  history.commit("second ball", {.box = box});  // reads only the box
  show("painted");

  if (const vp::TakenStep step = history.undo()) {
    std::printf("slices %lld to %lld need redrawing\n", static_cast<long long>(step.box.start[0]),
                static_cast<long long>(step.box.stop[0] - 1));
  }
  show("one undo");
  history.undo({.scan = false});  // we know that nothing is uncommitted
  show("two undos");
  history.redo();
  show("one redo");

  for (const vp::Step& step : history.steps()) {
    std::printf("%s: %lld voxels in %lld bytes\n", step.name.c_str(), static_cast<long long>(step.count),
                static_cast<long long>(step.nbytes));
  }
}

int main() {
  try {
    std::uint8_t* voxels = nullptr;
    check(cudaMalloc(&voxels, depth * height * width));
    check(cudaMemset(voxels, 0, depth * height * width));
    edit(voxels);
    check(cudaFree(voxels));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "paint_undo: %s\n", error.what());
    return 1;
  }
}
