#include <cfenv>
#include <thread>

#include "runtime/job.hpp"
#include "support/arrays.hpp"
#include "support/callers_opencl.hpp"
#include "support/devices.hpp"
#include "voxpace/minmax.hpp"
#include "voxpace/pacer.hpp"

namespace voxpace::test {
namespace {

VOXPACE_KERNEL_SUITE(Contexts);

TEST(DeviceNames, AreUsedOrRefused) {
  EXPECT_TRUE(throws<ValueError>([] { Context({.device = "cuda:"}); }, {"'cuda:'", "opencl[:n]"}));
  EXPECT_TRUE(throws<DeviceError>([] { Context({.device = "opencl:99"}); }, {"opencl:99"}));
  const auto all = devices();
  if (std::any_of(all.begin(), all.end(), [](const DeviceInfo& each) { return each.is_gpu; })) {
    EXPECT_TRUE(Context({.device = "gpu"}).device().is_gpu);
  } else {
    EXPECT_TRUE(throws<DeviceError>([] { Context({.device = "gpu"}); }, {"'gpu'"}));
  }
}

TEST(Tasks, RoundToNearestAndLeaveTheCallersMode) {
  std::vector<int> modes(64);
  std::fesetround(FE_UPWARD);
  Job(Context(), {}).parallel_for(std::ssize(modes), 1, [&](i64 task, int) {
    modes[task] = std::fegetround();
  });
  const int afterwards = std::fegetround();
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(modes, std::vector(modes.size(), FE_TONEAREST));
  EXPECT_EQ(afterwards, FE_UPWARD);
}

TEST_P(Contexts, ASmallBudgetCutsMoreLaunchesAndIsRecorded) {
  const Context unpaced = make_context({.budget = Milliseconds(std::numeric_limits<double>::infinity())});
  const Context choppy = make_choppy_context();
  const Array values = unpaced.to_device(Random(1).array(DType::float32, {1200, 4096}));
  EXPECT_TRUE(
      same_bits(minmax(choppy, values, {.axes = {1}}).max, minmax(unpaced, values, {.axes = {1}}).max));
  EXPECT_EQ(unpaced.last_run().launches, 1);
  EXPECT_GT(choppy.last_run().launches, 1);
  EXPECT_GT(choppy.last_run().longest_launch.count(), 0);
  EXPECT_GE(choppy.last_run().peak_device_bytes, 2 * 1200 * 4);
}

TEST_P(Contexts, FreedMemoryIsReused) {
  release_cached_memory();
  const Context context = make_context();
  const void* first = context.empty(DType::uint8, {1000}).base();
  const Array second = context.empty(DType::uint8, {990});
  EXPECT_EQ(second.base(), first);
  EXPECT_NE(context.empty(DType::uint8, {990}).base(), first);
}

TEST_P(Contexts, TheMemoryLimitCountsOnlyWhatIsInUse) {
  Job job(make_context({.memory_limit = 1000}), {});
  for (const i64 bytes : {600, 900, 700}) job.allocate_zeros(DType::uint8, {bytes});
  const Array held = job.allocate(DType::uint8, {600});
  EXPECT_TRUE(throws<DeviceError>([&] { job.allocate(DType::uint8, {600}); }, {"memory_limit is 1000"}));
}

TEST_P(Contexts, ManyThreadsShareOneOrMakeTheirOwn) {
  const Context shared = make_context();
  std::vector<std::jthread> threads;
  threads.reserve(6);
  for (u64 seed = 0; seed < 6; ++seed) {
    threads.emplace_back([&, seed] {
      const Array values = Random(seed).array(DType::float32, {700, 1024});
      const Extremes expected = minmax(Context({.threads = 1}), values, {.axes = {0}});
      for (int round = 0; round < 3; ++round) {
        const Context context = seed % 2 == 0 ? shared : make_context();
        EXPECT_TRUE(same_bits(minmax(context, values, {.axes = {0}}).min, expected.min));
      }
    });
  }
}

TEST_P(Contexts, AFalseDeviceArrayIsAnError) {
  const Context context = make_context();
  std::array<float, 4> host{};
  const Array real = context.empty(DType::float32, {4});
  if (real.memory() == Memory::cuda) {
    EXPECT_TRUE(
        throws<ValueError>([&] { minmax(context, View::cuda(host.data(), {4})); }, {"not device memory"}));
  } else {
    const View too_long = View::opencl(real.base(), DType::float32, {400});
    EXPECT_TRUE(throws<ValueError>([&] { minmax(context, too_long); }, {"1600"}));
    EXPECT_TRUE(throws<ValueError>([&] { minmax(context, View::opencl(host.data(), DType::float32, {4})); },
                                   {"not an OpenCL buffer"}));
  }
}

TEST_P(Contexts, ThePublicPacerHandsOutEveryTileAndSurvivesAThrow) {
  const Context context = make_context();
  Pacer pacer(context, {.max_tiles = 500});
  EXPECT_TRUE(
      throws<std::out_of_range>([&] { pacer.run(10, [](Launch) { throw std::out_of_range("mine"); }); }));
  i64 next = 0;
  pacer.run(5000, [&](Launch launch) {
    EXPECT_EQ(launch.first, next);
    EXPECT_LE(launch.count, 500);
    next += launch.count;
  });
  EXPECT_EQ(next, 5000);
  EXPECT_GE(context.last_run().launches, 10);
}

TEST_P(Contexts, ASlowProgressCallbackIsNoPartOfALaunch) {
  constexpr Milliseconds pause{300};
  int reports = 0;
  const Context context = make_context({.progress = [&](double) {
    if (++reports == 2) std::this_thread::sleep_for(pause);
    return true;
  }});
  Pacer(context, {.max_tiles = 1}).run(4, [](Launch) {});
  EXPECT_LT(context.last_run().longest_launch, pause);
}

TEST_P(Contexts, OnlyATrialThatWorksTeachesTheRate) {
  if (!GetParam().starts_with("opencl")) GTEST_SKIP() << "not OpenCL";
  const CallersOpencl theirs(GetParam());  // so that no rate is known
  Job job(make_context({.budget = Milliseconds(1e6), .stream = theirs.queue}), {});
  const Array array = job.allocate(DType::uint8, {job.device().compute_units, 256 * KiB});
  const auto launches_of_trial = [&](bool works) {
    const i64 before = job.session().record().launches;
    job.session().try_out([&] {
      job.fill_bytes(array, 0);
      return works;
    });
    return job.session().record().launches - before;
  };
  const i64 unknown = launches_of_trial(false);
  EXPECT_GT(unknown, 1);
  EXPECT_EQ(launches_of_trial(true), unknown);
  EXPECT_EQ(launches_of_trial(false), 1);
}

TEST_P(Contexts, ATrialThatThrowsIsOver) {
  if (!GetParam().starts_with("opencl")) GTEST_SKIP() << "not OpenCL";
  const CallersOpencl theirs(GetParam());  // so that no rate is known
  const Context context = make_context({.budget = Milliseconds(1e6), .stream = theirs.queue});
  const Array array = context.empty(DType::uint8, {context.device().compute_units, 256 * KiB});
  {
    Job job(context, {array});
    const auto fill_and_throw = [&]() -> bool {
      job.fill_bytes(array, 0);
      throw std::out_of_range("mine");
    };
    EXPECT_TRUE(throws<std::out_of_range>([&] { job.session().try_out(fill_and_throw); }));
    const i64 unknown = job.session().record().launches;
    job.fill_bytes(array, 0);
    EXPECT_EQ(job.session().record().launches, 2 * unknown) << "the trial taught the rate";
  }
  Job(context, {array}).fill_bytes(array, 0);
  EXPECT_EQ(context.last_run().launches, 1) << "the pass after the trial did not teach the rate";
}

TEST_P(Contexts, ANameWithoutANumberFollowsTheArrays) {
  if (!GetParam().starts_with("opencl")) GTEST_SKIP() << "not OpenCL";
  const CallersOpencl theirs(GetParam());
  const View array = View::opencl(theirs.buffer, DType::float32, {6});
  EXPECT_TRUE(Job(Context({.device = "opencl"}), {array}).holds(array));
  EXPECT_FALSE(Job(make_context(), {array}).holds(array));
}

TEST_P(Contexts, ACallersOpenclBufferIsReadOnTheirQueue) {
  if (!GetParam().starts_with("opencl")) GTEST_SKIP() << "not OpenCL";
  const CallersOpencl theirs(GetParam());
  const Context context = make_context({.stream = theirs.queue});
  const Extremes found = minmax(context, View::opencl(theirs.buffer, DType::float32, {5}, sizeof(float)));
  EXPECT_EQ(values_of<float>(found.max), std::vector{5.0F});
  EXPECT_EQ(context.last_run().launches, 1);
}

TEST_P(Contexts, AnArrayThatTheCallersQueueCannotReachIsAnError) {
  if (!GetParam().starts_with("opencl")) GTEST_SKIP() << "not OpenCL";
  const CallersOpencl theirs(GetParam());
  const Array elsewhere = make_context().to_device(array_of<float>({1}));
  EXPECT_TRUE(throws<ValueError>([&] { minmax(make_context({.stream = theirs.queue}), elsewhere); },
                                 {"another OpenCL context", "stream"}));
}

TEST_P(Contexts, ACallersOpenclContextIsLetGoAfterItsLastArray) {
  if (!GetParam().starts_with("opencl")) GTEST_SKIP() << "not OpenCL";
  const auto adopt = [&](const CallersOpencl& theirs) {
    return std::weak_ptr(gpu::device_named(GetParam(), theirs.queue));
  };
  const CallersOpencl theirs(GetParam());
  Array kept = make_context({.stream = theirs.queue}).to_device(array_of<float>({7}));
  const auto first = adopt(theirs);
  const auto second = adopt(CallersOpencl(GetParam()));
  for (int more = 0; more < 3; ++more) adopt(CallersOpencl(GetParam()));
  EXPECT_TRUE(second.expired());
  release_cached_memory();
  EXPECT_EQ(values_of<float>(kept), std::vector{7.0F});
  kept = {};
  EXPECT_FALSE(first.expired());
  release_cached_memory();
  EXPECT_TRUE(first.expired());
}

TEST_P(Contexts, ALostOpenclDeviceStaysReported) {
  if (!GetParam().starts_with("opencl")) GTEST_SKIP() << "not OpenCL";
  using namespace gpu::opencl;
  const CallersOpencl theirs(GetParam());  // so that only this context is lost
  const Context context = make_context({.stream = theirs.queue});
  const auto copy = [&] { context.to_device(array_of<float>({1})); };
  // A device that is really lost reads nothing more, so let this one finish.
  static const auto real_wait = api.clWaitForEvents;
  api.clWaitForEvents = [](Uint count, const Handle* events) {
    real_wait(count, events);
    return failed_command;
  };
  EXPECT_TRUE(throws<DeviceError>(copy, {"lost", "restart"}));
  api.clWaitForEvents = real_wait;
  EXPECT_TRUE(throws<DeviceError>(copy, {"lost", "restart"}));
}

}  // namespace
}  // namespace voxpace::test
