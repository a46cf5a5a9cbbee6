#pragma once

// Runs a suite on every device present:
//
//     VOXPACE_DEVICE_SUITE(MinMax);
//     TEST_P(MinMax, FindsTheFirstOfATie) { const Context context = make_context(); ... }
//
// A test's name says where else it runs. "Tiny..." tests also run under Oclgrind, which is very slow, and
// together they must launch every kernel. "Large..." tests are skipped on OpenCL devices that are no GPU,
// and under the sanitizers. docs/contributing.md lists the environment variables.

#include <gtest/gtest.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/numbers.hpp"
#include "voxpace/context.hpp"

namespace voxpace::test {

/// Device ids, and "cpu_baseline": the CPU without its wider vector instructions.
std::vector<std::string> test_devices();
/// Those of them that run kernels.
std::vector<std::string> kernel_devices();

class DeviceTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  void TearDown() override;

  /// A context on this test's device.
  static Context make_context(ContextOptions options = {});
  /// One whose budget cuts every pass into the smallest launches, with one CPU thread.
  static Context make_choppy_context();
  static bool runs_kernels();
};

#define VOXPACE_DEVICE_SUITE(Suite)                                                     \
  using Suite = ::voxpace::test::DeviceTest;                                            \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(::voxpace::test::test_devices()), \
                           ::voxpace::test::device_test_name)

/// A suite for CUDA and OpenCL devices alone.
#define VOXPACE_KERNEL_SUITE(Suite)                                                       \
  using Suite = ::voxpace::test::DeviceTest;                                              \
  GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Suite);                                   \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(::voxpace::test::kernel_devices()), \
                           ::voxpace::test::device_test_name)

std::string device_test_name(const testing::TestParamInfo<std::string>& info);

/// A file of the public test data, such as "flow/Urban2/frame10.png"; an absolute path is taken as it is.
/// If the file is missing, this fails the test when VOXPACE_REQUIRE lists "data".
std::optional<std::filesystem::path> find_data(const std::filesystem::path& name);

/// Declares `variable` as the path of a data file, or skips the test.
#define VOXPACE_DATA_FILE(variable, name)                            \
  const auto variable##_found = ::voxpace::test::find_data(name);    \
  if (!variable##_found) GTEST_SKIP() << "no test data: " << (name); \
  const std::filesystem::path& variable = *variable##_found

/// An empty folder that goes when this does.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

}  // namespace voxpace::test
