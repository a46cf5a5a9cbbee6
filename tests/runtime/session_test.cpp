#include <condition_variable>
#include <cstring>
#include <mutex>

#include "core/system/threads.hpp"
#include "runtime/job.hpp"
#include "runtime/paced_session.hpp"
#include "support/arrays.hpp"
#include "support/devices.hpp"

namespace voxpace::test {
namespace {

using Log = std::vector<std::string>;

/// Notes its commands, and for a launch the value of its first own argument.
class LoggingQueue final : public gpu::Queue {
 public:
  explicit LoggingQueue(Log& log) : log_(log) {}

  void launch(void* /*function*/, i64 /*groups*/, int /*group_size*/,
              std::span<const gpu::Argument> arguments) override {
    i32 value = 0;
    std::memcpy(&value, arguments[1].value, sizeof(value));
    log_.push_back("launch " + std::to_string(value));
  }
  void upload(const std::byte* pinned, void* /*buffer*/, i64 /*offset*/, i64 /*bytes*/) override {
    log_.push_back("upload " + std::to_string(static_cast<int>(*pinned)));
  }
  void download(void* /*buffer*/, i64 /*offset*/, std::byte* /*pinned*/, i64 /*bytes*/) override {
    log_.emplace_back("download");
  }
  void fill(void* /*buffer*/, i64 /*offset*/, i64 /*bytes*/, u8 /*byte*/) override {
    log_.emplace_back("fill");
  }

  void* native() const override { return nullptr; }
  void start(int /*slot*/) override {}
  void stop(int /*slot*/) override {}
  double wait(int /*slot*/) override { return 1e-5; }
  void flush() override {}
  void wait_for_all() override {}

 private:
  Log& log_;
};

/// A GPU that computes nothing. Its compiler holds each source until `wanted_at_once` have arrived.
class StandInGpu final : public gpu::Backend {
 public:
  void* compile(const std::string& source, int /*resident_items*/, std::string* /*binary*/) override {
    if (source.ends_with("broken")) throw DeviceError("it does not compile");
    std::unique_lock lock(mutex_);
    ++arrived_;
    arrival_.notify_all();
    if (!arrival_.wait_for(lock, std::chrono::seconds(20), [&] { return arrived_ >= wanted_at_once; }))
      throw DeviceError("it was compiled alone");
    return this;
  }

  const DeviceInfo& info() const override { return info_; }
  Memory memory() const override { return Memory::opencl; }
  bool is_integrated() const override { return false; }
  i64 parameter_bytes() const override { return KiB; }
  void* allocate(i64 /*bytes*/) override { return this; }
  void release(void* /*buffer*/) noexcept override {}
  std::byte* allocate_pinned(i64 bytes) override { return pinned_.emplace_back(bytes).data(); }
  std::unique_ptr<gpu::Queue> open_queue(void* /*adopted*/) override {
    return std::make_unique<LoggingQueue>(log);
  }
  std::string compiler_identity() override { return "a stand-in"; }
  std::string dialect() const override { return {}; }
  void* load(const std::string& /*binary*/, int /*resident_items*/) override { return nullptr; }
  void* function(void* program, const char* /*name*/, int /*group_size*/) override { return program; }

  int wanted_at_once = 1;
  Log log;

 private:
  DeviceInfo info_{.id = "stand-in", .memory = GiB, .is_gpu = true};
  std::vector<std::vector<std::byte>> pinned_;
  std::mutex mutex_;
  std::condition_variable arrival_;
  int arrived_ = 0;
};

class FirstLaunches : public testing::Test {
 protected:
  static constexpr gpu::KernelSource first{"first", ""};
  static constexpr gpu::KernelSource second{"second", ""};
  static constexpr gpu::KernelSource broken{"broken", "broken"};

  void launch(const gpu::KernelSource& source, i32 value) {
    session.launch({source, "kernel", 32}, {.tiles = 1}, value);
  }

  std::shared_ptr<gpu::Device> device = std::make_shared<gpu::Device>(std::make_unique<StandInGpu>());
  StandInGpu& stand_in = dynamic_cast<StandInGpu&>(device->backend());
  ContextOptions options;
  Progress progress{options.progress};
  PacedSession session{device, nullptr, options, progress};
};

TEST_F(FirstLaunches, CompileSideBySideAndKeepTheirOrderAndArguments) {
  if (available_threads() < 2) GTEST_SKIP() << "one core";
  stand_in.wanted_at_once = 2;
  const Array table = session.allocate(DType::uint8, {1});
  launch(first, 1);
  session.upload(array_of<u8>({7}), table, 0);
  launch(second, 2);
  session.fill(table, 0, 0);
  launch(first, 3);
  session.download(table, Array(DType::uint8, {1}), 0);
  EXPECT_EQ(stand_in.log, (Log{"launch 1", "upload 7", "launch 2", "fill", "launch 3", "download"}));
}

TEST_F(FirstLaunches, APreparedKernelCompilesDuringAWait) {
  if (available_threads() < 2) GTEST_SKIP() << "one core";
  stand_in.wanted_at_once = 2;
  session.prepare({second, "kernel", 32});
  launch(first, 1);
  session.wait();
  EXPECT_EQ(stand_in.log, Log{"launch 1"});
}

TEST_F(FirstLaunches, NothingRunsBehindAKernelThatDoesNotCompile) {
  launch(first, 1);
  launch(broken, 2);
  launch(first, 3);
  for (int wait = 0; wait < 2; ++wait)
    EXPECT_TRUE(throws<DeviceError>([&] { session.wait(); }, {"does not compile"}));
  EXPECT_EQ(stand_in.log, Log{"launch 1"});
}

TEST_F(FirstLaunches, AreNotPutOffOnceACancelNoLongerCounts) {
  launch(first, 1);
  progress.set_committed(true);
  launch(second, 2);
  EXPECT_EQ(stand_in.log, (Log{"launch 1", "launch 2"}));
}

VOXPACE_KERNEL_SUITE(Sessions);

TEST_P(Sessions, ManySmallUploadsArriveWhole) {
  Job job(make_context(), {});
  Random random(1);
  // Together they pass the pinned memory that they share.
  std::vector<std::pair<Array, Array>> tables;
  for (int i = 0; i < 20; ++i) {
    const Array table = random.array(DType::uint8, {random.between(1, 400 * KiB)});
    tables.emplace_back(table, job.to_device(table));
  }
  for (const auto& [table, there] : tables) EXPECT_TRUE(same_bits(job.to_host(there), table));
}

TEST_P(Sessions, ArraysForTheHostHoldWhatKernelsWrote) {
  Job job(make_context(), {});
  Random random(2);
  std::vector<std::pair<Array, Array>> results;
  for (const i64 size : {i64{16}, 100 * KiB, 3 * MiB, i64{48}}) {
    const Array values = random.array(DType::uint8, {size});
    results.emplace_back(values, job.allocate_for_host(DType::uint8, {size}));
    job.copy(job.to_device(values), results.back().second);
  }
  for (const auto& [values, there] : results) {
    EXPECT_TRUE(same_bits(job.to_host(there.sliced(0, 5, 16)), Context().to_host(values.sliced(0, 5, 16))));
    EXPECT_TRUE(same_bits(job.to_host(there), values));
  }
}

TEST_P(Sessions, DroppedArraysOfOtherSizesDoNotPileUp) {
  Job job(make_context(), {});
  for (i64 size = 16 * MiB; size >= MiB; size = size * 3 / 4) job.allocate(DType::uint8, {size});
  EXPECT_LE(job.session().record().peak_device_bytes, 20 * MiB);
}

}  // namespace
}  // namespace voxpace::test
