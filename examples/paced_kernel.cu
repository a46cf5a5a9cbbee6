// A kernel that runs for seconds, which a display watchdog would end, and the three lines that pace it.

#include <cstdio>
#include <voxpace/voxpace.hpp>

namespace vp = voxpace;
using namespace std::chrono_literals;

constexpr int block = 256;
constexpr int tiles = 1 << 20;
constexpr int rounds = 50'000;

// Changed: the kernel takes the first tile of its launch, and adds it to blockIdx.x.
__global__ void logistic_map(long long first_tile, float* ends) {
  const long long i = (first_tile + blockIdx.x) * block + threadIdx.x;
  const float rate = 3 + static_cast<float>(i) / (tiles * block);
  float x = 0.5F;
  for (int round = 0; round < rounds; ++round) x = rate * x * (1 - x);
  ends[i] = x;
}

int main() {
  // New: a context with a budget for each launch.
  const vp::Context gpu({.device = "cuda", .budget = 4ms});
  float* ends = nullptr;
  if (cudaMalloc(&ends, sizeof(float) * tiles * block) != cudaSuccess) return 1;

  // CUDA loads a kernel at its first use, which would be counted as part of the first launch.
  cudaFuncAttributes attributes{};
  cudaFuncGetAttributes(&attributes, logistic_map);

  // Changed from logistic_map<<<tiles, block>>>(ends).
  vp::Pacer(gpu).run(
      tiles, [&](vp::Launch l) { logistic_map<<<l.count, block, 0, l.cuda_stream()>>>(l.first, ends); });

  const vp::RunRecord run = gpu.last_run();
  std::printf("%ld launches, the longest %.2f ms\n", run.launches, run.longest_launch.count());
  cudaFree(ends);
  return cudaGetLastError() == cudaSuccess ? 0 : 1;
}
