#include "voxpace/history.hpp"

#include <functional>
#include <mutex>
#include <utility>

#include "core/fail.hpp"
#include "core/shape.hpp"
#include "exec/slabs.hpp"
#include "ops/diff/dispatch.hpp"
#include "ops/diff/history/timeline.hpp"
#include "ops/diff/streaming.hpp"
#include "storage/atomic_file.hpp"
#include "storage/crc32.hpp"

namespace voxpace {
namespace {

using namespace diff_detail;

enum class Place : u8 { device, host };

/// A dense copy whose axes lie in memory as the volume's do.
Array snapshot_of(Job& job, const View& volume, Place place, double share) {
  const Dims order = walk_order(volume, volume);
  const View source = volume.transposed(order);
  const Array copy = place == Place::host ? Array(volume.dtype(), source.shape())
                                          : job.allocate(volume.dtype(), source.shape());
  job.copy(source, copy, share);
  return copy.sharing(copy.transposed(inverse(order)));
}

/// The CRC-32 of an array's bytes in C order, which come to the host a slab at a time.
u32 checksum_of(Job& job, const View& array, u32 earlier = 0) {
  constexpr i64 slab_bytes = 16 * MiB;
  if (array.nbytes() <= slab_bytes) {
    job.progress().report();
    const Array dense = job.to_host(array);
    return crc32({dense.bytes(), static_cast<std::size_t>(dense.nbytes())}, earlier);
  }
  const i64 extent = array.shape()[0];
  if (extent == 1) return checksum_of(job, array.indexed(0, 0), earlier);
  earlier = checksum_of(job, array.sliced(0, 0, extent / 2), earlier);
  return checksum_of(job, array.sliced(0, extent / 2, extent), earlier);
}

}  // namespace

/// The snapshot is the volume as of the last commit, undo or redo. Each write to it goes with a change to the
/// timeline. Nothing between the two can be cancelled, and if something fails there, the next call takes the
/// write back. When the device has no room for a host volume's work, the snapshot moves to the host for good.
class History::State {
 public:
  State(Context context, Array volume, Timeline timeline)
      : context_(std::move(context)), volume_(std::move(volume)), timeline_(std::move(timeline)) {
    check_output("volume", volume_, volume_.dtype(), volume_.shape());
    run_resident_or_streamed([&](Job& job, Place place) {
      snapshot_ = snapshot_of(job, volume_, place, 0.5);
      warm_up(job, volume_.dtype());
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

  bool step(Side towards, const UndoOptions& options) {
    if (options.box && !options.scan) fail("a box says where to scan, so it cannot go with scan=false");
    bool has_moved = false;
    run([&](Job& job) {
      if (options.scan) commit(job, "", options.box);
      const bool is_all_committed = options.scan && !options.box;
      if (!is_all_committed && would_overwrite_edits(job, towards)) commit(job, "", {});
      const PatchData* patch = timeline_.next(towards);
      has_moved = patch != nullptr;
      if (has_moved) take_step(job, *patch, towards);
    });
    return has_moved;
  }

  void save(const std::filesystem::path& path) {
    run([&](Job& job) {
      commit(job, "", {});
      FileWriter file(FileKind::history);
      write_kind(file, {volume_.dtype(), volume_.shape()});
      file.number(checksum_of(job, volume_));
      timeline_.write(file);
      write_atomically(path, {std::move(file).finish()});
    });
  }

 private:
  struct Write {
    PatchData patch;
    Side side;
  };

  void run_resident_or_streamed(FunctionRef<void(Job&, Place)> work) {
    const auto working_in = [&](Place place) {
      return [&, place](const Context& attempt) {
        Job job(attempt, {volume_});
        work(job, place);
        job.finish();
      };
    };
    resident_or_streamed(context_, may_stream(context_, volume_, volume_), working_in(Place::device),
                         working_in(Place::host));
  }

  /// `work` starts again if it runs out of device memory.
  void run(FunctionRef<void(Job&)> work) {
    const std::scoped_lock lock(mutex_);
    // Only the progress callback can get here a second time, as a window does that handles events in it.
    if (is_running_) fail("a history cannot be changed from the progress callback of one of its own calls");
    is_running_ = true;
    const std::unique_ptr<bool, void (*)(bool*)> reset(&is_running_, [](bool* flag) { *flag = false; });
    run_resident_or_streamed([&](Job& job, Place place) {
      if (place == Place::host && snapshot_.memory() != Memory::host)
        snapshot_ = snapshot_of(job, snapshot_, place, 0);
      if (repair_) {
        write_values(job, repair_->patch.region.of(snapshot_), repair_->patch, repair_->side);
        job.wait();
        repair_.reset();
      }
      work(job);
    });
  }

  /// Starts a write that stands only once the caller has changed the timeline and reset `repair_`.
  void write_snapshot(Job& job, const PatchData& patch, Side side) {
    job.commit_to_finish();
    repair_ = {patch, opposite(side)};
    write_values(job, patch.region.of(snapshot_), patch, side);
  }

  i64 commit(Job& job, const std::string& name, const std::optional<Box>& box) {
    const auto make = job.holds(snapshot_) ? make_patch : stream_patch;
    Timeline::Entry entry{name, make(job, snapshot_, volume_, checked_region(snapshot_, volume_, box), 0.6)};
    const i64 count = entry.patch.totals.changes;
    if (count == 0) return 0;
    write_snapshot(job, entry.patch, Side::new_values);
    job.wait();  // for its errors, and as the steps that go may be in use until then
    timeline_.add(std::move(entry));
    repair_.reset();
    return count;
  }

  bool would_overwrite_edits(Job& job, Side towards) const {
    const PatchData* patch = timeline_.next(towards);
    return patch != nullptr && count_mismatches(job, to_patchable(job, patch->region.of(volume_)), *patch,
                                                opposite(towards), 0.2) > 0;
  }

  void take_step(Job& job, const PatchData& patch, Side towards) {
    // The copies, which can run out of memory or be cancelled, come before the first write.
    const View part = patch.region.of(volume_);
    const Array working = to_patchable(job, part);
    const PatchData for_snapshot = colocated(job, snapshot_, patch);
    const PatchData for_volume =
        colocated(job, working, working.memory() == Memory::host ? patch : for_snapshot);
    write_snapshot(job, for_snapshot, towards);
    if (!job.holds(working)) job.wait();  // a device that fails now must not cost the host its volume
    replace_values(job, working, part, for_volume, towards);
    timeline_.advance(towards);
    repair_.reset();
  }

  Context context_;
  Array volume_;
  Array snapshot_;
  Timeline timeline_;
  /// What makes the snapshot agree with the timeline, if a failure came between the two.
  std::optional<Write> repair_;
  mutable std::recursive_mutex mutex_;
  bool is_running_ = false;
};

History::History(Context context, const Array& volume, const HistoryOptions& options)
    : History(std::make_unique<State>(std::move(context), volume, Timeline(options))) {}

History::History(Context context, const View& volume, const HistoryOptions& options)
    : History(std::move(context), Array(volume, nullptr), options) {}

History::History(std::unique_ptr<State> state) : state_(std::move(state)) {}
History::History(History&& other) noexcept = default;
History& History::operator=(History&& other) noexcept = default;
History::~History() = default;

i64 History::commit(const std::string& name, const DiffOptions& options) {
  return state_->commit(name, options.box);
}

bool History::undo(const UndoOptions& options) { return state_->step(Side::old_values, options); }

bool History::redo(const UndoOptions& options) { return state_->step(Side::new_values, options); }

std::vector<Step> History::steps() const {
  return state_->read([](const Timeline& timeline) {
    std::vector<Step> steps;
    for (const auto& [name, patch] : timeline.entries()) {
      steps.push_back({name, patch.totals.changes, patch.nbytes()});
    }
    return steps;
  });
}

i64 History::position() const { return state_->read(std::mem_fn(&Timeline::position)); }

i64 History::nbytes() const { return state_->read(std::mem_fn(&Timeline::nbytes)); }

void History::save(const std::filesystem::path& path) { state_->save(path); }

History History::load(Context context, const std::filesystem::path& path, const Array& volume) {
  Timeline timeline;
  FileReader::read(FileKind::history, path, [&](FileReader& file) {
    const ArrayKind kind = read_kind(file);
    check_output("volume", volume, kind.dtype, kind.shape);
    Job job(context, {volume});
    if (file.number<u32>() != checksum_of(job, volume)) {
      fail("volume does not hold the voxels that it held when {} was saved", path.string());
    }
    timeline = Timeline::read(file, kind);
  });
  return History(std::make_unique<State>(std::move(context), volume, std::move(timeline)));
}

History History::load(Context context, const std::filesystem::path& path, const View& volume) {
  return load(std::move(context), path, Array(volume, nullptr));
}

}  // namespace voxpace
