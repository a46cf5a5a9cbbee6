// Every C++ block in docs/ is the body of a test here. The fixture has the names that the blocks assume.

#include <algorithm>

#include "support/arrays.hpp"
#include "support/devices.hpp"
#include "voxpace/io.hpp"
#include "voxpace/voxpace.hpp"

namespace vp = voxpace;

namespace {

class Manual : public vp::test::DeviceTest {
 protected:
  /// Eight regions.
  static vp::Array stripes(const vp::Dims& shape) {
    vp::Array ids(vp::DType::int32, shape);
    for (vp::i64 i = 0; i < ids.size(); ++i) ids.data<int>()[i] = static_cast<int>(8 * i / ids.size());
    return ids;
  }

  const vp::Context context = make_context();
  const vp::test::TemporaryFolder folder;
  vp::test::Random random{0};
  const vp::Array image = random.array(vp::DType::float32, {48, 64});
  const vp::Array a = random.array(vp::DType::uint8, {48, 64});
  const vp::Array b = random.array(vp::DType::uint8, {48, 64});
  const vp::Array labels = stripes({48, 64});
  const vp::Array segments = labels;
  const vp::Array costs = random.array(vp::DType::float32, {5, 48, 64});
  const vp::Array scan = random.array(vp::DType::float32, {24, 16, 16});
  const vp::Array atlas = stripes({24, 16, 16});
  const vp::Array before = random.array(vp::DType::uint8, {24, 16, 16});
  const vp::Array after = random.array(vp::DType::uint8, {24, 16, 16});
  const vp::Array power = vp::test::array_of(std::vector(64 * 100, 1.0F), {64, 100});
};

/// The CPU and real GPUs. To compile kernels for any other device would only cost time.
std::vector<std::string> users_devices() {
  std::vector<std::string> ids;
  for (const vp::DeviceInfo& device : vp::devices()) {
    if ((device.is_gpu || device.id == "cpu") && std::ranges::count(vp::test::test_devices(), device.id) > 0)
      ids.push_back(device.id);
  }
  return ids;
}

GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Manual);
INSTANTIATE_TEST_SUITE_P(, Manual, testing::ValuesIn(users_devices()), vp::test::device_test_name);

// A block shows a call, and need not use its result.
#pragma GCC diagnostic ignored "-Wunused-variable"
#pragma GCC diagnostic ignored "-Wunused-but-set-variable"
#pragma GCC diagnostic ignored "-Wshadow"
#include "manual_blocks.inc"

}  // namespace
