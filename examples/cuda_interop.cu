// The caller's own CUDA memory and stream: voxpace runs after the caller's kernel, with no wait in between.

#include <cstdio>
#include <voxpace/voxpace.hpp>

namespace vp = voxpace;

constexpr int rows = 1000;
constexpr int columns = 1001;

__global__ void draw_ramp(float* image, size_t pitch) {
  float* row = reinterpret_cast<float*>(reinterpret_cast<char*>(image) + blockIdx.x * pitch);
  for (int x = threadIdx.x; x < columns; x += blockDim.x) row[x] = blockIdx.x + x;
}

int main() {
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  const vp::Context gpu({.device = "cuda", .stream = stream});

  float* image = nullptr;
  float* extremes = nullptr;
  size_t pitch = 0;
  cudaMallocPitch(&image, &pitch, columns * sizeof(float), rows);
  cudaMalloc(&extremes, 2 * rows * sizeof(float));
  draw_ramp<<<rows, 256, 0, stream>>>(image, pitch);

  const vp::View input = vp::View::cuda(image, {rows, columns}).with_pitch(pitch);
  const vp::View lows = vp::View::cuda(extremes, {rows});
  const vp::View highs = vp::View::cuda(extremes + rows, {rows});
  vp::minmax(gpu, input, {lows, highs}, {.axes = {1}});

  const float last = gpu.to_host(highs).elements<float>().back();
  std::printf("the last row rises to %g\n", last);
  cudaFree(extremes);
  cudaFree(image);
  cudaStreamDestroy(stream);
  return last == rows + columns - 2 ? 0 : 1;
}
