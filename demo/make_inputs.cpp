// Makes the inputs of scripts/demo that have a known answer. Usage: voxpace_demo_inputs ATLAS FOLDER

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "bench/nuclei.hpp"
#include "io/file/mapping.hpp"
#include "voxpace/io/flo.hpp"
#include "voxpace/io/image.hpp"

namespace {

using namespace voxpace;
using Path = std::filesystem::path;

/// The atlas with a ball erased, as a brush would.
void make_edit(const Path& atlas, const Path& folder) {
  constexpr i64 radius = 14;
  io::Image image = io::read_image(atlas);
  image.data = io::writable(image.data);
  const Dims& shape = image.data.shape();
  const i64 size = size_of(image.data.dtype());
  for (i64 i = 0; i < image.data.size(); ++i) {
    const i64 z = i / (shape[1] * shape[2]) - shape[0] / 2;
    const i64 y = i / shape[2] % shape[1] - shape[1] / 2;
    const i64 x = i % shape[2] - shape[2] / 3;
    if (x * x + y * y + z * z <= radius * radius) std::fill_n(image.data.data<u8>() + i * size, size, 0);
  }
  io::write_image(folder / "edited.nii.gz", image);
}

/// A grey level at any point of a plane: waves of many lengths, in many directions.
class Texture {
 public:
  explicit Texture(unsigned seed) {
    std::mt19937 random(seed);
    std::normal_distribution<double> normal;
    for (auto& wave : waves_) wave = {0.25 * normal(random), 0.25 * normal(random), 10 * normal(random)};
  }

  u8 at(double y, double x) const {
    double sum = 0;
    for (const auto& [along_y, along_x, phase] : waves_) sum += std::sin(along_y * y + along_x * x + phase);
    return static_cast<u8>(std::clamp(128 + 8 * sum, 0.0, 255.0));
  }

 private:
  std::array<std::array<double, 3>, 40> waves_{};
};

/// A disc that moves across a background, which moves another way.
void make_motion(const Path& folder) {
  constexpr i64 rows = 240;
  constexpr i64 columns = 320;
  constexpr double radius = 70;
  constexpr std::array<float, 2> disc_motion{6.5F, -3};
  constexpr std::array<float, 2> ground_motion{-2, 1.25F};
  const Texture disc(1);
  const Texture ground(2);
  const auto in_disc = [](double y, double x) {
    return std::hypot(y - rows / 2.0, x - columns / 2.0) < radius;
  };

  const Array first(DType::uint8, {rows, columns});
  const Array second(DType::uint8, {rows, columns});
  const Array truth(DType::float32, {rows, columns, 2});
  for (i64 i = 0; i < first.size(); ++i) {
    const i64 row = i / columns;
    const auto y = static_cast<double>(row);
    const auto x = static_cast<double>(i % columns);
    first.data<u8>()[i] = (in_disc(y, x) ? disc : ground).at(y, x);
    std::copy_n((in_disc(y, x) ? disc_motion : ground_motion).begin(), 2, truth.data<float>() + 2 * i);
    const bool shows_disc = in_disc(y - disc_motion[1], x - disc_motion[0]);
    const auto& [u, v] = shows_disc ? disc_motion : ground_motion;
    second.data<u8>()[i] = (shows_disc ? disc : ground).at(y - v, x - u);
  }
  io::write_image(folder / "frame-a.png", {.data = first});
  io::write_image(folder / "frame-b.png", {.data = second});
  io::write_flo(folder / "truth.flo", truth);
  fmt::print("motion: a disc moves by ({}, {}) over a ground that moves by ({}, {})\n", disc_motion[0],
             disc_motion[1], ground_motion[0], ground_motion[1]);
}

/// The power of noise in 4096 bins, with a pulse in three of them.
void make_pulses(const Path& folder) {
  constexpr i64 points = 64;
  constexpr i64 bins = 4096;
  constexpr double sigma = 3.5;
  constexpr double height = 12;
  constexpr std::array<std::array<i64, 2>, 3> pulses{{{500, 20}, {2024, 33}, {3777, 47}}};

  const Array power(DType::float32, {points, bins});
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed): the same demo every time
  std::exponential_distribution<float> noise;
  for (float& value : power.elements<float>()) value = noise(random);
  for (const auto& [bin, offset] : pulses) {
    for (i64 time = 0; time < points; ++time) {
      const double distance = static_cast<double>(time - offset) / sigma;
      power.data<float>()[time * bins + bin] += static_cast<float>(height * std::exp2(-distance * distance));
    }
    fmt::print("pulse: bin {}, offset {}\n", bin, offset);
  }
  io::write_image(folder / "spectrogram.npy", {.data = power});
}

/// A well of a plate: nuclei in the first channel, some of which touch, and a marker in some of them in the
/// second. The light is uneven, and the counts are noisy.
io::Image well_of(int count, unsigned seed) {
  constexpr double slope = 0.3;
  constexpr double millimetres_per_pixel = 0.00065;
  std::mt19937 random(seed);
  std::vector<bench::Nucleus> nuclei = bench::scatter_nuclei(count, random);
  const Array counts(DType::uint16, {2, bench::well_side, bench::well_side});
  u16* const marker = std::ranges::copy(bench::expose(nuclei, slope, random), counts.data<u16>()).out;
  for (bench::Nucleus& each : nuclei) each.brightness = std::bernoulli_distribution(0.3)(random) ? 900 : 40;
  std::ranges::copy(bench::expose(nuclei, slope, random), marker);
  return {.data = counts,
          .axes = "CYX",
          .spacing = {io::no_step, millimetres_per_pixel, millimetres_per_pixel},
          .channels = {{"DAPI"}, {"GFP"}}};
}

/// Each well's name ends with its number of nuclei.
void make_plate(const Path& folder) {
  std::filesystem::create_directories(folder);
  for (unsigned well = 1; const int nuclei : {0, 10, 40, 80, 120, 160}) {
    io::write_image(folder / fmt::format("A{}-{}.tif", well, nuclei), well_of(nuclei, well));
    ++well;
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc != 3) throw ValueError("usage: voxpace_demo_inputs ATLAS FOLDER");
    make_edit(argv[1], argv[2]);
    make_motion(argv[2]);
    make_pulses(argv[2]);
    make_plate(Path(argv[2]) / "plate");
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
