#include "voxpace/history.hpp"

#include <functional>
#include <mutex>
#include <utility>

#include "core/bools.hpp"
#include "core/fail.hpp"
#include "core/shape.hpp"
#include "core/system/utf8_path.hpp"
#include "exec/slabs.hpp"
#include "ops/diff/dispatch.hpp"
#include "ops/diff/history/timeline.hpp"
#include "storage/atomic_file.hpp"
#include "storage/container.hpp"

namespace voxpace {
namespace {

using namespace diff_detail;

/// The CRC-32 of an array's bytes in C order, which come to the host a slab at a time. A true bool counts
/// as 1.
u32 checksum_of(Job& job, const View& array, u32 earlier = 0) {
  constexpr i64 slab_bytes = 16 * MiB;
  if (array.nbytes() <= slab_bytes) {
    job.progress().report();
    const Array slab(array.dtype(), array.shape());
    job.copy(array, slab);
    const std::span bytes(slab.data(), static_cast<std::size_t>(slab.nbytes()));
    if (array.dtype() == DType::boolean) normalize_bools(bytes);
    return crc32(bytes, earlier);
  }
  const i64 extent = array.shape()[0];
  if (extent == 1) return checksum_of(job, array.indexed(0, 0), earlier);
  earlier = checksum_of(job, array.sliced(0, 0, extent / 2), earlier);
  return checksum_of(job, array.sliced(0, extent / 2, extent), earlier);
}

/// A file may also have the checksum of a bool volume's own bytes.
bool has_checksum(Job& job, const View& volume, u32 checksum) {
  return checksum_of(job, volume) == checksum ||
         (volume.dtype() == DType::boolean &&
          checksum_of(job, volume.with_layout(DType::uint8, volume.shape(), volume.strides())) == checksum);
}

}  // namespace

/// The snapshot is the volume as of the last commit, undo or redo. Each write to it goes with a change to the
/// timeline. Nothing between the two can be cancelled, and if something fails there, the next call takes the
/// write back. When the device has no room for a host volume's work, the snapshot moves to the host for good.
class History::State {
 public:
  State(Context context, View volume, Timeline timeline)
      : context_(std::move(context)), volume_(std::move(volume)), timeline_(std::move(timeline)) {
    check_output("volume", volume_, volume_.dtype(), volume_.shape());
    run_on_device_or_host([&](Job& job, Place place) {
      snapshot_ = Snapshot(job, volume_, place, 0.5);
      (place == Place::device ? compile_delta_kernels : compile_patch_kernels)(job, volume_.dtype());
    });
  }

  /// Calls `look(timeline)` between other threads' calls.
  template <class Look>
  auto read(const Look& look) const {
    const std::scoped_lock lock(mutex_);
    return look(timeline_);
  }

  i64 commit(const std::string& name, const std::optional<Box>& box) {
    i64 count = 0;
    run([&](Job& job) { count = commit(job, name, box); });
    return count;
  }

  TakenStep step(Side towards, const UndoOptions& options) {
    if (options.box && !options.scan) fail("a box says where to scan, so it cannot go with scan=false");
    TakenStep taken;
    run([&](Job& job) {
      if (options.scan) commit(job, "", options.box);
      const bool is_all_committed = options.scan && !options.box;
      if (!is_all_committed && would_overwrite_edits(job, towards)) commit(job, "", {});
      if (const Timeline::Entry* entry = timeline_.next(towards)) {
        taken = {entry->describe(), true};
        if (taken.count > 0) apply_to_both(job, entry->delta.decompress(job));
        timeline_.advance(towards);
        snapshot_.confirm();
      }
    });
    return taken;
  }

  void save(const std::filesystem::path& path) {
    run([&](Job& job) {
      commit(job, "", {});
      FileWriter file(FileKind::history);
      write_kind(file, {volume_.dtype(), volume_.shape()});
      file.number(checksum_of(job, volume_));
      timeline_.write(job, file, snapshot_);
      write_atomically(path, {std::move(file).finish()});
    });
  }

 private:
  void run_on_device_or_host(FunctionRef<void(Job&, Place)> work) {
    Job job(context_, {volume_});
    whole_or_in_slabs(job, {&volume_, 1}, [&] { work(job, Place::device); }, [&] { work(job, Place::host); });
    job.finish();
  }

  /// `work` starts again if it runs out of device memory.
  void run(FunctionRef<void(Job&)> work) {
    const std::scoped_lock lock(mutex_);
    // Only the progress callback can get here a second time, as a window does that handles events in it.
    if (is_running_) fail("a history cannot be changed from the progress callback of one of its own calls");
    is_running_ = true;
    const std::unique_ptr<bool, void (*)(bool*)> reset(&is_running_, [](bool* flag) { *flag = false; });
    run_on_device_or_host([&](Job& job, Place place) {
      snapshot_.roll_back(job);
      if (place == Place::host && snapshot_.array().memory() != Memory::host) {
        snapshot_ = Snapshot(job, snapshot_.array(), place, 0);
      }
      work(job);
    });
  }

  i64 commit(Job& job, const std::string& name, const std::optional<Box>& box) {
    const Delta delta = snapshot_.edits_in(job, volume_, box, 0.6);
    if (delta.count == 0) return 0;
    Timeline::Entry entry{name, {job, delta, 0.2}};
    snapshot_.apply(job, delta);
    job.wait();  // for its errors, and as the steps that go may be in use until then
    timeline_.add(std::move(entry));
    snapshot_.confirm();
    return delta.count;
  }

  bool would_overwrite_edits(Job& job, Side towards) const {
    const Timeline::Entry* entry = timeline_.next(towards);
    if (entry == nullptr || entry->delta.count() == 0) return false;
    const Delta delta = entry->delta.decompress(job);
    return snapshot_.has_edits_at(job, delta, to_patchable(job, delta.region.of(volume_)), 0.2);
  }

  /// Changes the volume and the snapshot. If that fails, the volume is as it was.
  void apply_to_both(Job& job, const Delta& delta) {
    // The copies, which can run out of memory or be cancelled, come before the first write.
    const View part = delta.region.of(volume_);
    const Array working = to_patchable(job, part);
    const Delta for_snapshot = colocated(job, snapshot_.array(), delta);
    if (working.memory() != snapshot_.array().memory()) {
      const Delta for_volume = colocated(job, working, delta);
      snapshot_.apply(job, for_snapshot);
      job.wait();  // a device that fails now must not cost the host its volume
      cpu::apply_delta(job, for_volume, working);
      return;
    }
    const auto copy_back = [&] {
      job.copy(working, part);
      job.wait();
    };
    job.commit_to_finish();
    try {
      snapshot_.apply(job, for_snapshot, working);
      copy_back();
    } catch (...) {
      snapshot_.roll_back(job, working);
      copy_back();
      throw;
    }
  }

  Context context_;
  View volume_;
  Snapshot snapshot_;
  Timeline timeline_;
  mutable std::recursive_mutex mutex_;
  bool is_running_ = false;
};

History::History(Context context, const View& volume, const HistoryOptions& options)
    : History(std::make_unique<State>(std::move(context), volume, Timeline(options))) {}

History::History(std::unique_ptr<State> state) : state_(std::move(state)) {}
History::History(History&& other) noexcept = default;
History& History::operator=(History&& other) noexcept = default;
History::~History() = default;

i64 History::commit(const std::string& name, const DiffOptions& options) {
  return state_->commit(name, options.box);
}

TakenStep History::undo(const UndoOptions& options) { return state_->step(Side::old_values, options); }

TakenStep History::redo(const UndoOptions& options) { return state_->step(Side::new_values, options); }

std::vector<Step> History::steps() const {
  return state_->read([](const Timeline& timeline) {
    std::vector<Step> steps;
    for (const Timeline::Entry& entry : timeline.entries()) steps.push_back(entry.describe());
    return steps;
  });
}

i64 History::position() const { return state_->read(std::mem_fn(&Timeline::position)); }

i64 History::nbytes() const { return state_->read(std::mem_fn(&Timeline::nbytes)); }

void History::save(const std::filesystem::path& path) { state_->save(path); }

History History::load(Context context, const std::filesystem::path& path, const View& volume) {
  Timeline timeline;
  FileReader::read(FileKind::history, path, [&](FileReader& file) {
    const ArrayKind kind = read_kind(file);
    check_output("volume", volume, kind.dtype, kind.shape);
    Job job(context, {volume});
    if (!has_checksum(job, volume, file.number<u32>())) {
      fail("volume does not hold the voxels that it held when {} was saved", utf8_text(path));
    }
    timeline = Timeline::read(job, file, kind);
  });
  return History(std::make_unique<State>(std::move(context), volume, std::move(timeline)));
}

}  // namespace voxpace
