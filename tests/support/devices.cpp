#include "support/devices.hpp"

#include <fmt/format.h>
#include <hwy/targets.h>

#include <algorithm>
#include <random>

#include "core/system/system.hpp"

namespace voxpace::test {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view baseline = "cpu_baseline";

/// Whether a list in the environment, separated by commas, holds `item`.
bool is_listed(const char* variable, const std::string& item) {
  return ("," + environment(variable).value_or("") + ",").find("," + item + ",") != std::string::npos;
}

std::string family_of(const std::string& id) { return id.substr(0, id.find(':')); }

}  // namespace

std::vector<std::string> test_devices() {
  std::vector<std::string> ids{std::string(baseline)};
  for (const DeviceInfo& device : devices()) ids.push_back(device.id);
  if (!environment("VOXPACE_TEST_DEVICES")) return ids;
  std::erase_if(ids, [](const std::string& id) {
    return !is_listed("VOXPACE_TEST_DEVICES", id) && !is_listed("VOXPACE_TEST_DEVICES", family_of(id));
  });
  return ids;
}

std::vector<std::string> kernel_devices() {
  std::vector<std::string> ids = test_devices();
  std::erase_if(ids, [](const std::string& id) { return id.starts_with("cpu"); });
  return ids;
}

std::string device_test_name(const testing::TestParamInfo<std::string>& info) {
  std::string name = info.param;
  std::replace(name.begin(), name.end(), ':', '_');
  return name;
}

void DeviceTest::SetUp() {
  const std::string_view name = testing::UnitTest::GetInstance()->current_test_info()->name();
  if (name.starts_with("Large") && GetParam() != "cpu" && !make_context().device().is_gpu) {
    GTEST_SKIP() << "too large for " << GetParam();
  }
  if (GetParam() == baseline) hwy::SetSupportedTargetsForTest(HWY_STATIC_TARGET);
}

void DeviceTest::TearDown() { hwy::SetSupportedTargetsForTest(0); }

Context DeviceTest::make_context(ContextOptions options) {
  options.device = GetParam() == baseline ? "cpu" : GetParam();
  return Context(std::move(options));
}

Context DeviceTest::make_choppy_context() {
  return make_context({.budget = Milliseconds(1e-6), .threads = 1});
}

bool DeviceTest::runs_kernels() { return !GetParam().starts_with("cpu"); }

std::optional<fs::path> find_data(const fs::path& name) {
  fs::path path = environment("VOXPACE_TEST_DATA").value_or(VOXPACE_SOURCE_DIR "/../shared/data") / name;
  if (fs::exists(path)) return path;
  if (is_listed("VOXPACE_REQUIRE", "data")) ADD_FAILURE() << path << " is required, but missing";
  return std::nullopt;
}

TemporaryFolder::TemporaryFolder()
    : path_(fs::temp_directory_path() / fmt::format("voxpace-test-{:08x}", std::random_device{}())) {
  fs::create_directory(path_);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

TEST(Devices, ThoseRequiredArePresent) {
  for (const std::string family : {"cuda", "opencl"}) {
    if (!is_listed("VOXPACE_REQUIRE", family)) continue;
    const auto ids = test_devices();
    EXPECT_TRUE(std::any_of(ids.begin(), ids.end(), [&](const auto& id) { return family_of(id) == family; }))
        << family << " is required. " << testing::PrintToString(device_problems());
  }
}

}  // namespace voxpace::test
