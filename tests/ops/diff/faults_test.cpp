#include "support/faults.hpp"

#include <algorithm>
#include <exception>
#include <memory>

#include "ops/diff/reference.hpp"
#include "support/devices.hpp"
#include "voxpace/history.hpp"
#include "voxpace/patch.hpp"

namespace voxpace::test {
namespace {

VOXPACE_KERNEL_SUITE(DiffFaults);

/// More than the smallest launch takes on a small device, so that a write can fail half way. The cap keeps
/// transfers within the pinned memory that the fault tests set up.
i64 tiles_for(const std::string& device) {
  return std::min<i64>(Context({.device = device}).device().compute_units + 1, 64);
}

/// Two arrays that differ in every tile.
struct Edit {
  explicit Edit(const std::string& device)
      : before(Random(1).array(DType::uint8, {tiles_for(device), 8192})), after(Context().to_host(before)) {
    for (i64 i = 0; i < after.size(); i += 1024) after.data<u8>()[i] ^= 1;
  }
  i64 count() const { return after.size() / 1024; }

  Array before;
  Array after;
};

Context choppy(const Context& context) {
  ContextOptions options = context.options();
  options.budget = Milliseconds(1e-6);
  return Context(options);
}

/// Carries a sequence of calls past its one fault, and throws that at the end.
class Sequence {
 public:
  explicit Sequence(Context context) : context_(std::move(context)) {}

  /// If the call fails, `check` looks at what it left, and it is repeated.
  void call(FunctionRef<void()> work, FunctionRef<void()> check = [] {}) {
    try {
      work();
    } catch (const DeviceError&) {
      fault_ = std::current_exception();
      check();
      work();
    }
  }

  void record(const View& array) {
    call([&] { results_.push_back(context_.to_host(array)); });
  }

  std::vector<Array> finish() const {
    if (fault_) std::rethrow_exception(fault_);
    return results_;
  }

 private:
  Context context_;
  std::exception_ptr fault_;
  std::vector<Array> results_;
};

TEST_P(DiffFaults, LeaveAPatchedArrayAsItWas) {
  const Edit edit(GetParam());
  for (const bool is_on_host : {false, true}) {
    expect_survives_every_fault(GetParam(), [&](const Context& whole) -> Attempt {
      const Context context = choppy(whole);
      const Array array = (is_on_host ? Context() : context).to_device(edit.before);
      return [=] {
        const Patch patch = diff(context, array, edit.after);
        Sequence sequence(context);
        sequence.call([&] { patch.apply(context, array); },
                      [&] { EXPECT_TRUE(same_bits(context.to_host(array), edit.before)); });
        sequence.record(array);
        sequence.call([&] { patch.revert(context, array); },
                      [&] { EXPECT_TRUE(same_bits(context.to_host(array), edit.after)); });
        sequence.record(array);
        return sequence.finish();
      };
    });
  }
}

TEST_P(DiffFaults, LeaveTheVolumeAndItsHistoryAsTheyWere) {
  const Edit edit(GetParam());
  for (const bool is_on_host : {false, true}) {
    expect_survives_every_fault(GetParam(), [&](const Context& whole) -> Attempt {
      const Context context = choppy(whole);
      const Array volume = (is_on_host ? Context() : context).to_device(edit.before);
      const auto history = std::make_shared<History>(context, volume);
      return [=] {
        const auto is_at = [&](const View& values, i64 position) {
          return [&, position] {
            EXPECT_TRUE(same_bits(context.to_host(volume), values));
            EXPECT_EQ(history->position(), position);
          };
        };
        Sequence sequence(context);
        sequence.call([&] { context.copy(edit.after, volume); });
        sequence.call([&] { EXPECT_EQ(history->commit(), edit.count()); }, is_at(edit.after, 0));
        sequence.call([&] { EXPECT_TRUE(history->undo()); }, is_at(edit.after, 1));
        sequence.call([&] { EXPECT_TRUE(history->redo({.scan = false})); }, is_at(edit.before, 0));
        sequence.record(volume);
        sequence.call([&] { EXPECT_TRUE(history->undo()); }, is_at(edit.after, 1));
        sequence.record(volume);
        EXPECT_EQ(history->steps().size(), 1U);
        return sequence.finish();
      };
    });
  }
}

}  // namespace
}  // namespace voxpace::test
