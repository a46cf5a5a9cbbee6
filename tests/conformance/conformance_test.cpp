#include "conformance/conformance.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <future>
#include <memory>
#include <ostream>

#include "core/shape.hpp"
#include "support/devices.hpp"
#include "support/faults.hpp"

namespace voxpace::test {

std::vector<Operation>& operations() {
  static std::vector<Operation> all;
  return all;
}

namespace {

struct Case {
  Operation operation;
  std::string device;

  friend std::ostream& operator<<(std::ostream& stream, const Case& each) { return stream << each.device; }
};

std::vector<Case> all_cases() {
  std::vector<Case> cases;
  for (const Operation& operation : operations()) {
    for (const std::string& device : test_devices()) {
      if (device != "cpu_baseline") cases.push_back({operation, device});
    }
  }
  return cases;
}

std::string case_name(const testing::TestParamInfo<Case>& info) {
  return info.param.operation.name + "_" + device_test_name({info.param.device, 0});
}

std::vector<View> views_of(const Arrays& arrays) { return {arrays.begin(), arrays.end()}; }

i64 bytes_of(const Arrays& arrays) {
  i64 bytes = 0;
  for (const Array& array : arrays) bytes += array.nbytes();
  return bytes;
}

testing::AssertionResult is_close(const View& actual, const View& expected, double tolerance) {
  if (tolerance == 0 || !is_float(expected.dtype()) || actual.dtype() != expected.dtype() ||
      actual.shape() != expected.shape()) {
    return same_bits(actual, expected);
  }
  const std::vector<double> found = values_of<double>(actual);
  const std::vector<double> right = values_of<double>(expected);
  double largest = 0;
  for (const double value : right)
    largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  for (std::size_t i = 0; i < right.size(); ++i) {
    const bool is_same = found[i] == right[i] || (std::isnan(found[i]) && std::isnan(right[i]));
    if (is_same || std::abs(found[i] - right[i]) <= tolerance * largest) continue;
    return testing::AssertionFailure() << "element " << i << " is " << found[i] << ", not " << right[i];
  }
  return testing::AssertionSuccess();
}

/// A copy in which the true bytes of a bool array are anything but 0.
Array with_any_true_bytes(const View& values, Random& random) {
  Array copy = Context().to_host(values);
  if (copy.dtype() != DType::boolean) return copy;
  for (u8& byte : copy.elements<u8>()) byte = byte == 0 ? 0 : static_cast<u8>(random.between(1, 255));
  return copy;
}

class Conformance : public testing::TestWithParam<Case> {
 protected:
  void SetUp() override { use_first_extent(operation_.shape[0]); }

  void use_first_extent(i64 extent) {
    inputs_ = inputs_with_first_extent(extent);
    expected_ = operation_.run(host_, views_of(inputs_));
  }

  Arrays inputs_with_first_extent(i64 extent) {
    Dims shape = operation_.shape;
    shape[0] = extent;
    return operation_.inputs(random_, shape);
  }

  static Context make_context(ContextOptions options = {}) {
    options.device = GetParam().device;
    return Context(std::move(options));
  }

  static bool runs_kernels() { return GetParam().device != "cpu"; }
  /// Too little for the inputs, so that they are streamed.
  i64 small_limit() const { return bytes_of(inputs_) * 3 / 4; }

  std::vector<View> scattered_inputs(const Context& place) {
    std::vector<View> views;
    for (const Array& input : inputs_)
      views.push_back(scattered(place, with_any_true_bytes(input, random_), random_).read_only());
    return views;
  }

  /// Inputs and outs in one place, the first of each in the same memory, `shift` bytes apart.
  std::pair<std::vector<View>, std::vector<View>> overlapping(const Context& place, i64 shift) const {
    const View memory =
        place.empty(DType::uint8, {shift + std::max(inputs_[0].nbytes(), expected_[0].nbytes())});
    const auto like = [&](const View& model, i64 start) {
      return memory.with_layout(model.dtype(), model.shape(),
                                dense_strides(model.shape(), size_of(model.dtype())), start);
    };
    std::vector<View> inputs = views_of(inputs_);
    inputs[0] = like(inputs_[0], 0);
    place.copy(inputs_[0], inputs[0]);
    std::vector<View> outs{like(expected_[0], shift)};
    for (std::size_t i = 1; i < expected_.size(); ++i)
      outs.push_back(place.empty(expected_[i].dtype(), expected_[i].shape()));
    return {inputs, outs};
  }

  void expect_right(Views results) const {
    ASSERT_EQ(results.size(), expected_.size());
    for (std::size_t i = 0; i < results.size(); ++i)
      EXPECT_TRUE(is_close(results[i], expected_[i], operation_.tolerance)) << "result " << i;
  }
  void expect_right(const Arrays& results) const { expect_right(views_of(results)); }

  static void expect_same_bits(const Arrays& results, const Arrays& expected) {
    for (std::size_t i = 0; i < expected.size(); ++i)
      EXPECT_TRUE(same_bits(results.at(i), expected[i])) << "result " << i;
  }

  const Operation& operation_ = GetParam().operation;
  const Context host_{{.device = "cpu"}};
  Random random_{1};
  Arrays inputs_;
  Arrays expected_;
};
INSTANTIATE_TEST_SUITE_P(, Conformance, testing::ValuesIn(all_cases()), case_name);

constexpr Milliseconds shortest_budget{1e-6};

TEST_P(Conformance, TakesReadOnlyInputsOfAnyLayoutAndReturnsResultsBesideThem) {
  const Context context = make_context();
  for (int trial = 0; trial < 8; ++trial) {
    const std::vector<View> inputs = scattered_inputs(trial % 2 == 0 ? context : host_);
    // Arrays on a device also work through the CPU, and decide the device if none is named.
    const Context caller = std::array{host_, context, Context(), context}[std::min(trial, 3)];
    const Arrays results = operation_.run(caller, inputs);
    expect_right(results);
    EXPECT_EQ(caller.last_run().device, trial == 0 ? "cpu" : context.device().id);
    for (const Array& result : results)
      EXPECT_EQ(result.memory(), operation_.returns_table ? Memory::host : inputs[0].memory());
  }
}

TEST_P(Conformance, ResultsFollowTheMemoryOrderOfTheInput) {
  if (!operation_.follows_memory_order) GTEST_SKIP() << "its results have other axes";
  const auto fortran_order = [](const View& view) {
    Dims order = checked_axes({}, view.rank());
    std::ranges::reverse(order);
    return order;
  };
  std::vector<View> inputs;
  for (const Array& input : inputs_) {
    inputs.push_back(host_array(input.dtype(), input.shape(), fortran_order(input)));
    host_.copy(input, inputs.back());
  }
  for (const Context& context : {make_context(), make_context({.memory_limit = small_limit()})}) {
    const Arrays results = operation_.run(context, inputs);
    expect_right(results);
    for (const Array& result : results) EXPECT_TRUE(is_dense_in(result, fortran_order(result)));
  }
}

TEST_P(Conformance, WritesIntoAnyLayoutAnywhere) {
  if (!operation_.run_into) GTEST_SKIP() << "it takes no out";
  const Context context = make_context();
  for (int trial = 0; trial < 8; ++trial) {
    std::vector<View> outs;
    for (const Array& result : expected_) {
      const Array noise = random_.array(result.dtype(), result.shape());
      outs.push_back(scattered(trial % 2 == 0 ? context : host_, noise, random_));
    }
    const bool streams = trial >= 4;
    operation_.run_into(streams ? make_context({.memory_limit = small_limit()}) : context,
                        scattered_inputs(trial < 2 ? context : host_), outs);
    expect_right(outs);
    if (trial > 0) continue;

    outs[0] = outs[0].read_only();
    EXPECT_TRUE(
        throws<ValueError>([&] { operation_.run_into(context, views_of(inputs_), outs); }, {"read-only"}));
  }
}

TEST_P(Conformance, OnTheCpuWritesIntoAnotherDeviceOrRunsOutOfMemory) {
  if (!operation_.run_into || !runs_kernels()) GTEST_SKIP() << "it takes no out on another device";
  std::vector<View> outs;
  for (const Array& result : expected_)
    outs.push_back(make_context().empty(result.dtype(), result.shape()).flipped(0));
  try {
    operation_.run_into(Context({.device = "cpu", .memory_limit = 1000}), views_of(inputs_), outs);
  } catch (const OutOfMemory&) {
    operation_.run_into(host_, views_of(inputs_), outs);
  }
  expect_right(outs);
}

TEST_P(Conformance, AnOutMayOverlapAnInputAndACancelThenLeavesOneOfThemWhole) {
  if (!operation_.run_into) GTEST_SKIP() << "it takes no out";
  const Context device = make_context();
  for (const i64 shift : {0, 64}) {
    for (const bool streams : {false, true}) {
      bool has_finished = false;
      for (int allowed = 0; !has_finished && !HasFailure(); allowed = 2 * allowed + 1) {
        int reports = 0;
        const Context context =
            make_context({.budget = shortest_budget,
                          .memory_limit = streams ? std::optional(small_limit()) : std::nullopt,
                          .progress = [&](double) { return reports++ < allowed; }});
        const auto [inputs, outs] = overlapping(streams ? host_ : device, shift);
        try {
          operation_.run_into(context, inputs, outs);
          has_finished = true;
          expect_right(outs);
        } catch (const Cancelled&) {
          EXPECT_TRUE(same_bits(inputs[0], inputs_[0])) << "after " << allowed << " reports";
        }
      }
    }
  }
}

TEST_P(Conformance, TakesOrRefusesEmptyArrays) {
  if (operation_.takes_empty) {
    use_first_extent(0);
    expect_right(operation_.run(make_context(), views_of(inputs_)));
  } else {
    const Arrays inputs = inputs_with_first_extent(0);
    EXPECT_TRUE(throws<ValueError>([&] { operation_.run(make_context(), views_of(inputs)); }));
  }
}

TEST_P(Conformance, HasTheSameBitsForAnyBudgetAndThreads) {
  const Arrays usual = operation_.run(make_context(), views_of(inputs_));
  const Context choppy = make_context({.budget = shortest_budget, .threads = 1});
  expect_same_bits(operation_.run(choppy, views_of(inputs_)), usual);
}

TEST_P(Conformance, RunsOnSeveralThreadsAtOnce) {
  const Context context = make_context({.memory_limit = small_limit()});
  const auto call = [&] { return operation_.run(context, views_of(inputs_)); };
  std::future<Arrays> other = std::async(std::launch::async, call);
  const Arrays results = call();
  expect_right(results);
  expect_same_bits(other.get(), results);
}

TEST_P(Conformance, StreamsWithinAMemoryLimitOrSaysThatNothingFits) {
  if (!runs_kernels()) GTEST_SKIP() << "the CPU has no limit";
  for (const i64 limit : {small_limit() / 2, small_limit(), bytes_of(inputs_) + 100}) {
    const Context context = make_context({.memory_limit = limit});
    expect_right(operation_.run(context, scattered_inputs(host_)));
    EXPECT_LE(context.last_run().peak_device_bytes, limit);
  }
  const Context cramped = make_context({.memory_limit = 1});
  EXPECT_TRUE(throws<OutOfMemory>([&] { operation_.run(cramped, views_of(inputs_)); }, {"memory_limit"}));
}

TEST_P(Conformance, ReportsRisingProgressAndRunsAgainAfterACancel) {
  for (const std::optional<i64> limit : {std::optional<i64>(), std::optional(small_limit())}) {
    std::vector<double> seen;
    bool cancels = true;
    const Context context =
        make_context({.budget = shortest_budget, .memory_limit = limit, .progress = [&](double done) {
                        seen.push_back(done);
                        return !cancels;
                      }});
    EXPECT_TRUE(throws<Cancelled>([&] { operation_.run(context, views_of(inputs_)); }));
    EXPECT_EQ(seen.size(), 1U);

    seen.clear();
    cancels = false;
    expect_right(operation_.run(context, views_of(inputs_)));
    EXPECT_TRUE(std::ranges::is_sorted(seen));
    EXPECT_EQ(std::ranges::count(seen, 1.0), 1);
    // A whole array may be a single launch, but slabs show their way.
    EXPECT_TRUE(!runs_kernels() || !limit || seen.at(seen.size() - 2) > 0.5);
  }
}

TEST_P(Conformance, SurvivesEveryDriverFault) {
  if (!runs_kernels()) GTEST_SKIP() << "the CPU has no driver";
  // Each fault takes two runs, so the inputs are small.
  use_first_extent(std::min<i64>(operation_.shape[0], 16));
  expect_survives_every_fault(GetParam().device, [&](const Context& context) -> Attempt {
    return [this, context] { return operation_.run(context, views_of(inputs_)); };
  });
}

// Rows lie so far apart that the last is past 2^32 bytes, which for bytes is 2^32 elements. The memory
// between them is never touched, so a host gives it no pages.
TEST_P(Conformance, LargeOffsetsPassThirtyTwoBits) {
  constexpr i64 span = (i64{1} << 32) + 64 * MiB;
  const Context context = make_context();
  const View memory = context.empty(DType::uint8, {span + bytes_of(inputs_)});
  std::vector<View> inputs;
  i64 start = 0;
  for (const Array& input : inputs_) {
    Dims strides = input.strides();
    strides[0] = span / (input.shape()[0] - 1) / KiB * KiB;
    inputs.push_back(memory.with_layout(input.dtype(), input.shape(), strides, start));
    context.copy(input, inputs.back());
    start += round_up(input.strides()[0], pack_bytes);
  }
  expect_right(operation_.run(context, inputs));
  release_cached_memory();
}

}  // namespace
}  // namespace voxpace::test
