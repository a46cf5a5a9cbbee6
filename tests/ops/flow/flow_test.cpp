#include "voxpace/flow.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <tuple>

#include "support/arrays.hpp"
#include "support/devices.hpp"
#include "support/features.hpp"
#include "voxpace/io/flo.hpp"
#include "voxpace/io/image.hpp"

namespace voxpace::test {
namespace {

VOXPACE_DEVICE_SUITE(Flow);

constexpr i64 height = 72;
constexpr i64 width = 96;
constexpr i64 block = 12;
constexpr i64 blocks_across = width / block;

/// Random values from 0 to 1 on a lattice, interpolated smoothly, so that it can be moved by any amount.
class Texture {
 public:
  explicit Texture(Random& random, double grain = 2.5) : grain_(grain), lattice_(side * side) {
    for (double& value : lattice_) value = random.real();
  }

  double operator()(double y, double x) const {
    const auto split = [&](double at) {
      const double cell = std::floor(at / grain_);
      const double part = at / grain_ - cell;
      return std::pair(static_cast<i64>(cell), part * part * (3 - 2 * part));
    };
    const auto [row, down] = split(y);
    const auto [column, right] = split(x);
    const auto along = [&, left = column, part = right](i64 line) {
      const double* values = lattice_.data() + (line & (side - 1)) * side;
      return std::lerp(values[left & (side - 1)], values[(left + 1) & (side - 1)], part);
    };
    return std::lerp(along(row), along(row + 1), down);
  }

 private:
  static constexpr i64 side = 128;
  double grain_;
  std::vector<double> lattice_;
};

template <class T = f32>
Array painted(FunctionRef<double(double, double)> value, i64 rows = height, i64 columns = width) {
  Array image(dtype_of<T>, {rows, columns});
  for (i64 y = 0; y < rows; ++y) {
    for (i64 x = 0; x < columns; ++x)
      image.data<T>()[y * columns + x] =
          static_cast<T>(value(static_cast<double>(y), static_cast<double>(x)));
  }
  return image;
}

Array moved(const Texture& texture, double u, double v) {
  return painted([&](double y, double x) { return texture(y - v, x - u); });
}

Array blocks() {
  return painted<i32>(
      [](double y, double x) { return std::floor(y / block) * blocks_across + std::floor(x / block); });
}

double mean_error(const View& vectors, double u, double v) {
  const auto values = values_of<double>(vectors);
  double sum = 0;
  for (std::size_t i = 0; i < values.size(); i += 2) sum += std::hypot(values[i] - u, values[i + 1] - v);
  return 2 * sum / static_cast<double>(values.size());
}

double reliable_part(const SegmentFlow& flow) {
  const auto flags = values_of<int>(flow.reliable);
  return static_cast<double>(std::count(flags.begin(), flags.end(), 1)) / static_cast<double>(flags.size());
}

void expect_same_bits(const SegmentFlow& found, const SegmentFlow& expected) {
  EXPECT_TRUE(same_bits(found.ids, expected.ids));
  EXPECT_TRUE(same_bits(found.vectors, expected.vectors));
  EXPECT_TRUE(same_bits(found.field, expected.field));
  EXPECT_TRUE(same_bits(found.reliable, expected.reliable));
}

TEST_P(Flow, FindsShiftsOfAnySizeToAFractionOfAPixel) {
  for_seeds(6, [&](Random& random) {
    const Texture texture(random, random.pick({2.0, 3.0, 5.0}));
    const double most = random.pick({1.0, 6.0, 24.0});
    const double u = random.real(-most, most);
    const double v = random.real(-most, most);
    const SegmentFlow flow =
        segment_flow(make_context(), moved(texture, 0, 0), moved(texture, u, v), blocks());
    EXPECT_LT(mean_error(flow.field, u, v), 0.1) << u << ' ' << v;
    EXPECT_GT(reliable_part(flow), 0.4);
  });
}

TEST_P(Flow, CarriesAWidePanIntoWhatIsFlatOrLeavesTheFrame) {
  Random random(12);
  const Texture texture(random, 4);
  const auto frame = [&](double u, double v) {
    const auto value = [&](double y, double x) {
      const bool is_flat = std::hypot(y - v - 70, x - u - 80) < 50;
      return (is_flat ? 0.5 : texture(y - v, x - u)) + random.real(-0.02, 0.02);
    };
    return painted(value, 200, 300);
  };
  const Array a = frame(0, 0);
  EXPECT_LT(mean_error(segment_flow(make_context(), a, frame(90, 35)).field, 90, 35), 0.2);
}

/// The mean distance of a field from the motion `(u, v)` that `truth` gives for a pixel.
double mean_error(const View& field, FunctionRef<std::pair<double, double>(double, double)> truth) {
  const auto values = values_of<double>(field);
  const i64 columns = field.shape()[1];
  double sum = 0;
  for (i64 i = 0; i < field.size() / 2; ++i) {
    const i64 y = i / columns;
    const auto [u, v] = truth(static_cast<double>(y), static_cast<double>(i % columns));
    sum += std::hypot(values[2 * i] - u, values[2 * i + 1] - v);
  }
  return 2 * sum / static_cast<double>(field.size());
}

TEST_P(Flow, CarriesATurnOrAZoomIntoWhatIsFlatOrLeavesTheFrame) {
  for_seeds(3, [&](Random& random) {
    const Texture ground(random, 6);
    const double turn = random.pick({-0.04, 0.04});
    const double zoom = random.pick({-0.03, 0.0, 0.05});
    const auto truth = [&](double y, double x) {
      return std::pair(zoom * (x - 150) - turn * (y - 100) + 4, turn * (x - 150) + zoom * (y - 100));
    };
    const auto scene = [&](double y, double x) {
      return (y < 70 ? 0.5 : ground(y, x)) + random.real(-0.01, 0.01);
    };
    const auto before = [&](double y, double x) {
      const auto [u, v] = truth(y, x);
      return scene(y + v, x + u);
    };
    const Array a = painted(before, 200, 300);
    const Array b = painted(scene, 200, 300);
    const SegmentFlow flow = segment_flow(make_context(), a, b);
    // Carrying the horizon's vectors straight up would leave this error at the top of the sky.
    const double unsloped = 65 * std::hypot(turn, zoom);
    EXPECT_LT(mean_error(flow.field.sliced(0, 0, 10), truth), 0.65 * unsloped) << turn << ' ' << zoom;
    // One vector for a cell of 8 leaves 3.06 times the slope.
    const auto on_ground = [&](double y, double x) { return truth(y + 70, x); };
    EXPECT_LT(mean_error(flow.field.sliced(0, 70, 200), on_ground), 4.5 * std::hypot(turn, zoom));
    EXPECT_TRUE(same_bits(flow.field, segment_flow(Context(), a, b).field));
  });
}

TEST_P(Flow, CountsAnyTrueByteOfFramesAndLabelsAsOne) {
  Random random(2);
  const Texture texture(random);
  const auto bools = [&](double shift, bool is_any_byte) {
    const Array bytes = painted<u8>([&](double y, double x) {
      if (texture(y, x - shift) < 0.5) return 0;
      return is_any_byte ? random.pick({1, 2, 255}) : 1;
    });
    return bytes.with_layout(DType::boolean, bytes.shape(), bytes.strides());
  };
  const auto results = [&](bool is_any_byte) {
    const View a = bools(0, is_any_byte);
    const View b = bools(3, is_any_byte);
    const View labels = bools(40, is_any_byte);
    return std::pair(segment_costs(make_context(), a, b, labels, {.radius = 3}).costs,
                     segment_flow(make_context(), a, b, labels).vectors);
  };
  const auto [costs, vectors] = results(true);
  const auto [clean_costs, clean_vectors] = results(false);
  EXPECT_TRUE(same_bits(costs, clean_costs));
  EXPECT_TRUE(same_bits(vectors, clean_vectors));
  EXPECT_LT(mean_error(vectors, 3, 0), 0.1);
}

TEST_P(Flow, KeepsASmallFastObjectApartFromItsBackground) {
  Random random(1);
  const Texture ground(random);
  const Texture object(random);
  const auto is_object = [](double y, double x) { return y >= 24 && y < 48 && x >= 24 && x < 48; };
  const Array a = painted([&](double y, double x) { return is_object(y, x) ? object(y, x) : ground(y, x); });
  const Array b = painted([&](double y, double x) {
    return is_object(y + 13, x - 25) ? object(y + 13, x - 25) : ground(y - 1.5, x + 2);
  });
  const SegmentFlow flow = segment_flow(make_context(), a, b, blocks());
  EXPECT_LT(mean_error(flow.field.sliced(0, 24, 48).sliced(1, 24, 48), 25, -13), 0.1);
  EXPECT_LT(mean_error(flow.field.sliced(0, 48, height), -2, 1.5), 0.1);
  // The object hides this block in the second frame.
  EXPECT_FALSE(values_of<bool>(flow.reliable)[2 * blocks_across + 5]);
}

TEST_P(Flow, FollowsSmallObjectsInOneLargeBackground) {
  Random random(9);
  const Texture ground(random, 1);
  const Texture object(random, 1);
  const auto label = [](double y, double x) {
    return y >= 30 && y < 42 && std::fmod(x + 96, 32) < 12 ? 1 + std::floor(x / 32) : 0;
  };
  const auto scene = [&](double u, double v) {
    return painted(
        [&](double y, double x) { return label(y - v, x - u) > 0 ? object(y - v, x - u) : ground(y, x); });
  };
  const SegmentFlow flow = segment_flow(make_context(), scene(0, 0), scene(3, 2), painted<i32>(label));
  EXPECT_LT(mean_error(flow.vectors.indexed(0, 0), 0, 0), 0.1);
  EXPECT_LT(mean_error(flow.vectors.sliced(0, 1, 4), 3, 2), 0.1);
}

/// Counts of photons, which at these levels are as good as normal.
double with_shot_noise(Random& random, double mean) {
  double sum = 0;
  for (int i = 0; i < 12; ++i) sum += random.real();
  return mean + std::sqrt(mean) * (sum - 6);
}

/// Rows of squares, each with a cell at its centre.
struct CellGrid {
  i64 spacing;
  i64 across;

  i64 cell_at(double y, double x) const {
    return static_cast<i64>(y) / spacing * across + static_cast<i64>(x) / spacing;
  }
  double from_centre(double at) const { return std::fmod(at, spacing) - spacing / 2.0; }
};

TEST_P(Flow, LetsEveryCellMoveAloneWhateverItsBackgroundDoes) {
  constexpr i64 spacing = 50;
  constexpr i64 down = 9;
  constexpr i64 across = 12;
  constexpr CellGrid grid{spacing, across};
  Random random(10);
  const Texture ground(random);
  struct Scene {
    double brightness;
    double outline;
    double ground_contrast = 0;
    double ground_segment_side = 1000;
  };
  for (const Scene scene : {Scene{1000, 8}, Scene{1000, 20}, Scene{300, 8}, Scene{1000, 8, 60, 10}}) {
    std::vector<double> motions(2 * down * across);
    for (double& component : motions) component = random.real(-5, 5);
    const auto frame = [&](double time) {
      const auto value = [&](double y, double x) {
        const double* motion = motions.data() + 2 * grid.cell_at(y, x);
        const double distance =
            std::hypot(grid.from_centre(x) - time * motion[0], grid.from_centre(y) - time * motion[1]);
        return with_shot_noise(random, 100 + scene.ground_contrast * ground(y + 2 * time, x + 3 * time) +
                                           scene.brightness * std::exp(-distance * distance / 32));
      };
      return painted<u16>(value, down * spacing, across * spacing);
    };
    const auto label = [&](double y, double x) {
      if (std::hypot(grid.from_centre(x), grid.from_centre(y)) <= scene.outline)
        return static_cast<double>(grid.cell_at(y, x));
      return 1000 * std::floor(1 + y / scene.ground_segment_side) + std::floor(x / scene.ground_segment_side);
    };
    const Array a = frame(0);
    const SegmentFlow flow =
        segment_flow(make_context(), a, frame(1), painted<i32>(label, down * spacing, across * spacing));
    const auto found = values_of<double>(flow.vectors);
    double worst = 0;
    for (std::size_t i = 0; i < motions.size(); ++i) worst = std::max(worst, std::abs(found[i] - motions[i]));
    EXPECT_LT(worst, 0.5) << scene.brightness << ' ' << scene.outline;
    EXPECT_EQ(values_of<bool>(flow.reliable.sliced(0, 0, down * across)), std::vector(down * across, true));
  }
}

// The ground shows through the cells, so that no vector matches them as well as the ground matches itself.
// Most of their fine detail is the ground's.
TEST_P(Flow, LetsCellsMoveAloneOverAGroundThatShowsThrough) {
  constexpr i64 spacing = 36;
  constexpr i64 down = 7;
  constexpr i64 across = 9;
  constexpr CellGrid grid{spacing, across};
  const auto labels_with_ground_in = [&](i64 side) {
    const auto label = [&](double y, double x) {
      const i64 square = static_cast<i64>(y) / side * 100 + static_cast<i64>(x) / side;
      return std::hypot(grid.from_centre(x), grid.from_centre(y)) <= 8 ? grid.cell_at(y, x)
                                                                       : down * across + square;
    };
    return painted<i32>(label, down * spacing, across * spacing);
  };
  Random random(13);
  const Texture ground(random, 4);
  struct Camera {
    double pan = 0;
    double turn = 0;
  };
  for (const Camera camera : {Camera{}, Camera{.pan = 14}, Camera{.turn = 0.04}}) {
    std::vector<double> motions(2 * down * across);
    for (double& component : motions) component = random.real(-5, 5);
    const auto frame = [&](double time) {
      const auto value = [&](double y, double x) {
        const double* motion = motions.data() + 2 * grid.cell_at(y, x);
        const double distance =
            std::hypot(grid.from_centre(x) - time * motion[0], grid.from_centre(y) - time * motion[1]);
        const double behind = ground(y + time * camera.turn * x, x + time * (camera.pan - camera.turn * y));
        return with_shot_noise(random, 100 + 160 * behind + 1000 * std::exp(-distance * distance / 32));
      };
      return painted<u16>(value, down * spacing, across * spacing);
    };
    const Array a = frame(0);
    const Array b = frame(1);
    for (const i64 side : {across * spacing, i64{10}}) {
      const Array labels = labels_with_ground_in(side);
      const SegmentFlow flow = segment_flow(make_context(), a, b, labels, {.radius = 16});
      expect_same_bits(flow, segment_flow(Context(), a, b, labels, {.radius = 16}));
      const auto found = values_of<double>(flow.vectors);
      double worst = 0;
      for (std::size_t i = 0; i < motions.size(); ++i)
        worst = std::max(worst, std::abs(found[i] - motions[i]));
      EXPECT_LT(worst, 1.5) << camera.pan << ' ' << camera.turn << ' ' << side;
    }
  }
}

TEST_P(Flow, TrustsNoMatchInARepeatingPattern) {
  for_seeds(8, [&](Random& random) {
    const double period = random.pick({6.0, 6.5, 7.0, 8.0, 11.0});
    const double noise = random.pick({0.0, 0.02, 0.1});
    const auto pattern = [&](double u, double v) {
      const auto wave = [&](double at) { return std::sin(2 * std::numbers::pi * at / period); };
      return painted(
          [&](double y, double x) { return wave(x - u) + wave(y - v) + noise * random.real(-1, 1); });
    };
    const Array a = pattern(0, 0);
    const double u = random.real(-10, 10);
    const double v = random.real(-10, 10);
    const Array b = pattern(u, v);
    EXPECT_EQ(reliable_part(segment_flow(make_context(), a, b)), 0) << period << ' ' << u << ' ' << v;
    EXPECT_EQ(reliable_part(segment_flow(make_context(), a, b, blocks())), 0);
  });
}

TEST_P(Flow, FindsNoMotionInNoise) {
  for_seeds(4, [&](Random& random) {
    const i64 rows = random.between(40, 300);
    const i64 columns = random.between(40, 400);
    const auto blank = [&] {
      return painted<u16>([&](double, double) { return with_shot_noise(random, 100); }, rows, columns);
    };
    const Array a = blank();
    const Array b = blank();
    const Array one_segment = Array::zeros(DType::int32, a.shape());
    const auto spot = [](double y, double x) {
      return std::fmod(y, 30) < 12 && std::fmod(x, 30) < 12 ? 1 + std::floor(y / 30) * 20 + std::floor(x / 30)
                                                            : 0;
    };
    const Array spots = painted<i32>(spot, rows, columns);
    for (const SegmentFlow& flow :
         {segment_flow(make_context(), a, b), segment_flow(make_context(), a, b, spots),
          segment_flow(make_context(), a, b, one_segment)}) {
      EXPECT_EQ(reliable_part(flow), 0);
      EXPECT_LT(mean_error(flow.vectors, 0, 0), 0.5);
      for (const f32 component : values_of<f32>(flow.vectors)) ASSERT_LT(std::abs(component), 2);
    }
  });
}

TEST_P(Flow, TakesNoChanceMatchOfAFewPhotonsForMotion) {
  Random random(15);
  const auto dark = [&] {
    return painted<u8>([&](double, double) { return random.chance(0.05) ? 1 : 0; }, 200, 260);
  };
  const auto square = [](double y, double x) { return std::floor(y / 8) * 100 + std::floor(x / 8); };
  const Array a = dark();
  const SegmentFlow flow = segment_flow(make_context(), a, dark(), painted<i32>(square, 200, 260));
  for (const f32 component : values_of<f32>(flow.vectors)) ASSERT_LT(std::abs(component), 2);
}

TEST_P(Flow, WithstandsNoiseHotPixelsAndAChangeOfLight) {
  Random random(2);
  const Texture texture(random);
  const auto noise = [&] { return random.chance(0.002) ? 1e30 : random.real(-0.15, 0.15); };
  const Array a = painted([&](double y, double x) { return texture(y, x) + noise(); });
  const Array b =
      painted([&](double y, double x) { return 0.9 * texture(y + 4.3, x - 11.6) + 0.2 + noise(); });
  EXPECT_LT(mean_error(segment_flow(make_context(), a, b).field, 11.6, -4.3), 0.2);
}

TEST_P(Flow, IsAlikeForAnyTypeAndRange) {
  Random random(3);
  const Texture texture(random);
  const auto expect_found = [&]<class T>(T, double offset, double scale) {
    const Array a = painted<T>([&](double y, double x) { return offset + scale * texture(y, x); });
    const Array b =
        painted<T>([&](double y, double x) { return offset + scale * texture(y - 9.25, x + 3.5); });
    EXPECT_LT(mean_error(segment_flow(make_context(), a, b).vectors, -3.5, 9.25), 0.1) << a.dtype() << scale;
  };
  expect_found(u8{}, 100, 30);
  expect_found(u16{}, 30000, 4095);
  expect_found(i64{}, -4e18, 8e18);
  expect_found(f32{}, 0, 1e-30);
  if (!takes(make_context(), DType::float64)) return;
  expect_found(f64{}, 1e9, 1);
  expect_found(f64{}, -1e308, 1.7e308);
}

TEST_P(Flow, GivesAFlatSegmentItsNeighboursMotionAndMarksIt) {
  Random random(4);
  const Texture texture(random);
  const auto scene = [&](double y, double x) {
    return y >= 12 && y < 48 && x >= 24 && x < 60 ? 0.5 : texture(y, x);
  };
  const Array b = painted([&](double y, double x) { return scene(y - 2, x - 3); });
  const SegmentFlow flow = segment_flow(make_context(), painted(scene), b, blocks());
  EXPECT_LT(mean_error(flow.field.sliced(0, 24, 36).sliced(1, 36, 48), 3, 2), 0.1);
  const auto reliable = values_of<bool>(flow.reliable);
  for (i64 i = 0; i < std::ssize(reliable); ++i) {
    const i64 row = i / blocks_across;
    const i64 column = i % blocks_across;
    EXPECT_EQ(reliable[i], row < 1 || row > 3 || column < 2 || column > 4) << row << ' ' << column;
  }
}

TEST_P(Flow, GivesAWideMarginTheMotionInsideWhateverItShows) {
  Random random(9);
  const Texture inside(random);
  const Texture surround(random, 6);
  constexpr i64 border = 24;
  // The surround stays still, and has far more contrast.
  const auto framed = [&](double u) {
    return painted([&](double y, double x) {
      const bool is_inside = std::min({y, x - u, height - 1 - y, width - 1 - x + u}) >= border - 4;
      return is_inside ? inside(y, x - u) : 2 * surround(y, x);
    });
  };
  const SegmentFlow flow = segment_flow(make_context(), framed(0), framed(13), {.border = border, .cell = 3});
  EXPECT_LT(mean_error(flow.vectors, 13, 0), 0.2);
}

TEST_P(Flow, MarksWhatTheFramesCannotShow) {
  Random random(5);
  const Context context = make_context();
  const Texture texture(random);
  const Array a = moved(texture, 0, 0);
  const Array b = moved(texture, 5, 0);
  EXPECT_EQ(reliable_part(segment_flow(context, a, b, blocks(), {.radius = 6})), 1);
  const SegmentFlow on_rim = segment_flow(context, a, b, blocks(), {.radius = 5});
  EXPECT_LT(mean_error(on_rim.vectors, 5, 0), 0.1);
  EXPECT_EQ(reliable_part(on_rim), 0);
  const SegmentFlow beyond = segment_flow(context, a, moved(texture, 20, 0), blocks(), {.radius = 4});
  EXPECT_EQ(reliable_part(beyond), 0);
  for (const f32 component : values_of<f32>(beyond.vectors)) EXPECT_LE(std::abs(component), 4);

  EXPECT_EQ(reliable_part(segment_flow(context, a, moved(Texture(random), 0, 0), blocks())), 0);
  const Array stripes = painted([&](double, double x) { return texture(0, x); });
  EXPECT_EQ(reliable_part(segment_flow(context, stripes, stripes, blocks())), 0);
  // The outer blocks have no pixels left.
  const SegmentFlow inner = segment_flow(context, a, b, blocks(), {.border = block});
  EXPECT_EQ(reliable_part(inner), 0.5);
  EXPECT_LT(mean_error(inner.vectors, 5, 0), 0.1);
}

TEST_P(Flow, PropagatesNanOnlyToTheSegmentsThatMeetIt) {
  Random random(6);
  const Texture texture(random);
  const Array a = moved(texture, 0, 0);
  const Array b = moved(texture, 12, 0);
  a.data<f32>()[6 * width + 6] = b.data<f32>()[6 * width + 42] = std::numeric_limits<f32>::quiet_NaN();
  a.data<f32>()[30 * width + 30] = std::numeric_limits<f32>::infinity();
  const SegmentFlow flow = segment_flow(make_context(), a, b, blocks());
  for (i64 i = 0; i < flow.ids.size(); ++i) {
    const double error = mean_error(flow.vectors.indexed(0, i), 12, 0);
    const bool meets_nan = i == 0 || i == 2;
    EXPECT_TRUE(meets_nan ? std::isnan(error) && !values_of<bool>(flow.reliable)[i] : error < 0.2)
        << i << ": " << error;
  }
}

TEST_P(Flow, FindsNoMotionInEqualFramesOfAnyShapeAndLayout) {
  for_seeds(12, [&](Random& random) {
    const Context context = make_context();
    Dims shape = random.shape(2, random.pick({1, 30, 2000}));
    const Dims field_shape{shape[0], shape[1], 2};
    const i64 cell = random.pick({1, 5, 8, 1000});
    const i64 cells = ceil_div(shape[0], cell) * ceil_div(shape[1], cell);
    if (random.chance(0.5)) shape.push_back(random.between(1, 4));
    const DType dtype = usable(context, all_dtypes.at(random.between(0, all_dtypes.size() - 1)));
    const Array frame = random.chance(0.2) ? Array::zeros(dtype, shape) : random.array(dtype, shape);
    const Array a = scattered(context, frame, random);
    const SegmentFlow flow = segment_flow(context, a, scattered(context, frame, random), {.cell = cell});
    ASSERT_EQ(flow.field.shape(), field_shape);
    ASSERT_EQ(flow.vectors.shape(), (Dims{cells, 2}));
    EXPECT_EQ(flow.field.memory(), a.memory());
    EXPECT_EQ(values_of<i64>(flow.ids).back(), cells - 1);
    EXPECT_EQ(mean_error(flow.field, 0, 0), 0) << dtype << shape << cell;
  });
}

TEST_P(Flow, HasTheSameBitsForEveryBudgetAndThreadCount) {
  Random random(7);
  const Array scene = random.array(DType::uint8, {100, 170, 3});
  const View a = scene.sliced(0, 0, 97).sliced(1, 10, 170);
  const View b = scene.sliced(0, 3, 100).sliced(1, 0, 160);
  // Small segments, inside one that is too large for one task.
  std::vector<i64> ids(97 * 160, i64{1} << 40);
  for (i64 i = 0; i < 40 * 160; ++i) ids[i] = i / 160 / 4 * 40 + i % 160 / 4 - 100;
  const Array labels = array_of(ids, {97, 160});
  const SegmentFlow one = segment_flow(make_context(), a, b, labels);
  const SegmentFlow other = segment_flow(make_choppy_context(), a, b, Labels(make_context(), labels));
  EXPECT_LT(mean_error(one.field, 10, -3), 0.1);
  EXPECT_EQ(values_of<i64>(one.ids).back(), ids.back());
  EXPECT_TRUE(same_bits(one.field.indexed(0, 96).indexed(0, 0), one.vectors.indexed(0, 400)));
  EXPECT_TRUE(same_bits(one.field, other.field));
  EXPECT_TRUE(same_bits(one.reliable, other.reliable));
}

// The CPU has its own search and its own sums over pixels, in vectors.
TEST_P(Flow, HasTheBitsOfTheCpu) {
  for_seeds(8, [&](Random& random) {
    const Dims shape{random.between(1, 130), random.between(1, 200), random.between(1, 3)};
    const Array scene =
        random.array(random.pick({DType::uint8, DType::float32}), {shape[0] + 3, shape[1] + 9, shape[2]});
    const Array a = scattered(Context(), scene.sliced(0, 3, shape[0] + 3).sliced(1, 0, shape[1]), random);
    const Array other = random.array(a.dtype(), shape);
    const View b = random.chance(0.3) ? View(other) : scene.sliced(0, 0, shape[0]).sliced(1, 9, shape[1] + 9);
    const double side = random.pick({1.0, 6.0, 40.0});
    const auto label = [&](double y, double x) {
      return std::fmod(std::floor((x + y / 2) / side) + 17 * std::floor(y / side), 97);
    };
    const Array labels = painted<i32>(label, shape[0], shape[1]);
    const SegmentFlowOptions options{
        .radius = random.chance(0.3) ? std::optional(random.between(0, 40)) : std::nullopt,
        .border = random.between(0, (std::min(shape[0], shape[1]) - 1) / 8),
        .cell = random.between(3, 70)};
    expect_same_bits(segment_flow(make_context(), a, b, labels, options),
                     segment_flow(Context(), a, b, labels, options));
    expect_same_bits(segment_flow(make_context(), a, b, options), segment_flow(Context(), a, b, options));
  });
}

TEST_P(Flow, TinyFramesPassThroughEveryStep) {
  Random random(11);
  // Two levels, a margin, a NaN, a repeat, and a segment of several pieces with more neighbours than links.
  const auto frame = [&](double u) {
    return painted([&](double y, double x) { return std::sin(x - u) + std::sin(y) + 0.1 * random.real(); },
                   20, 48);
  };
  const Array a = frame(0);
  const Array b = frame(1.3);
  a.data<f32>()[2 * 48 + 3] = std::numeric_limits<f32>::quiet_NaN();
  const Array labels = painted<i32>(
      [](double y, double x) { return y < 5 ? 1 + std::floor(x / 3) : 99 * std::floor(y / 19); }, 20, 48);
  const SegmentFlowOptions options{.radius = 7, .border = 1, .cell = 12};
  expect_same_bits(segment_flow(make_context(), a, b, labels, options),
                   segment_flow(Context(), a, b, labels, options));
  expect_same_bits(segment_flow(make_context(), a, b, {.radius = 1, .cell = 12}),
                   segment_flow(Context(), a, b, {.radius = 1, .cell = 12}));
}

TEST_P(Flow, TinyBlobKeepsTheMotionOfItsBrightness) {
  Random random(14);
  const Texture ground(random, 2);
  const auto frame = [&](double u) {
    const auto value = [&](double y, double x) {
      return 0.25 * ground(y, x) + std::exp(-std::pow(std::hypot(y - 14, x - 14 - u), 2) / 32);
    };
    return painted(value, 28, 32);
  };
  const auto label = [](double y, double x) { return std::hypot(y - 14, x - 14) > 8 ? 1 : 0; };
  const SegmentFlow flow =
      segment_flow(make_context(), frame(0), frame(4), painted<i32>(label, 28, 32), {.radius = 6});
  const auto found = values_of<double>(flow.vectors);
  EXPECT_LT(std::hypot(found[0] - 4, found[1]), 1);
  EXPECT_LT(std::hypot(found[2], found[3]), 0.2);
}

TEST_P(Flow, TinyFramesOfThreeSizesAreMatchedAsAWhole) {
  const auto frame = [](double u, double zoom) {
    return painted([&](double y, double x) { return std::sin(std::pow(x / zoom - u, 2) / 90) + std::sin(y); },
                   10, 94);
  };
  const Array a = frame(0, 1);
  const Array b = frame(2, 1.04);
  const SegmentFlowOptions options{.radius = 7, .cell = 48};
  expect_same_bits(segment_flow(make_context(), a, b, options), segment_flow(Context(), a, b, options));
}

TEST_P(Flow, ReportsProgressAndCanBeCancelled) {
  Random random(8);
  const Array frame = moved(Texture(random), 0, 0);
  std::vector<double> reports;
  const Context context =
      make_context({.budget = make_choppy_context().options().budget, .progress = [&](double done) {
                      reports.push_back(done);
                      return done < 0.5;
                    }});
  EXPECT_TRUE(throws<Cancelled>([&] { segment_flow(context, frame, frame); }));
  EXPECT_TRUE(std::is_sorted(reports.begin(), reports.end()));
  EXPECT_LT(reports.back(), 0.8);
}

TEST_P(Flow, RefusesBadArgumentsByName) {
  const Array frame = Array::zeros(DType::uint8, {400, 600});
  const auto call = [&](SegmentFlowOptions options) {
    return [=] { segment_flow(make_context(), frame, frame, options); };
  };
  EXPECT_TRUE(throws<ValueError>(call({.radius = -2}), {"radius", "-2"}));
  EXPECT_TRUE(throws<ValueError>(call({.radius = 8000}), {"radius 8000", "memory"}));
  EXPECT_TRUE(throws<ValueError>(call({.border = 200}), {"border 200"}));
  EXPECT_TRUE(throws<ValueError>(call({.cell = 0}), {"cell"}));
  EXPECT_TRUE(throws<ValueError>([&] { segment_flow(make_context(), frame, frame, blocks()); },
                                 {"labels", "(72, 96)"}));
}

TEST_P(Flow, MiddleburyPairsAreWithinTheirErrors) {
  for (const auto& [name, most, least_reliable] :
       {std::tuple("flow/RubberWhale", 0.16, 0.9), std::tuple("flow/Urban2", 0.42, 0.55)}) {
    VOXPACE_DATA_FILE(folder, name);
    const auto read = [&](const char* file) { return io::read_image(folder / file).data; };
    const SegmentFlow flow =
        segment_flow(make_context(), read("frame10.png"), read("frame11.png"), read("slic10.png"));
    const auto found = values_of<double>(flow.field);
    const auto truth = values_of<double>(io::read_flo(folder / "flow10.flo"));
    double sum = 0;
    double known = 0;
    for (std::size_t i = 0; i < truth.size(); i += 2) {
      if (std::isnan(truth[i])) continue;
      sum += std::hypot(found[i] - truth[i], found[i + 1] - truth[i + 1]);
      ++known;
    }
    EXPECT_LT(sum / known, most) << name;
    EXPECT_GT(reliable_part(flow), least_reliable) << name;
  }
}

}  // namespace
}  // namespace voxpace::test
