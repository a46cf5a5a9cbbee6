#include "voxpace/history.hpp"

#include <functional>
#include <mutex>
#include <utility>

#include "core/atomic_file.hpp"
#include "core/fail.hpp"
#include "core/shape.hpp"
#include "diff/crc32.hpp"
#include "diff/engine.hpp"
#include "diff/timeline.hpp"

namespace voxpace {
namespace {

using namespace diff_detail;

/// A dense copy on the job's device whose axes lie in memory as the volume's do.
Array shadow_of(Job& job, const View& volume) {
  const Dims order = memory_order(volume, volume);
  const View source = volume.transposed(order);
  const Array copy = job.allocate(volume.dtype(), source.shape());
  job.copy(source, copy, 0.5);
  return copy.sharing(copy.transposed(inverse(order)));
}

/// The CRC-32 of an array's bytes in C order, which come to the host a slab at a time.
u32 checksum_of(Job& job, const View& array, u32 earlier = 0) {
  constexpr i64 slab_bytes = 16 * MiB;
  if (array.nbytes() <= slab_bytes) {
    const Array dense = job.fetch(array);
    return crc32({dense.data(), static_cast<std::size_t>(dense.nbytes())}, earlier);
  }
  const i64 extent = array.shape()[0];
  if (extent == 1) return checksum_of(job, array.indexed(0, 0), earlier);
  earlier = checksum_of(job, array.sliced(0, 0, extent / 2), earlier);
  return checksum_of(job, array.sliced(0, extent / 2, extent), earlier);
}

}  // namespace

/// The shadow is the volume as of the last commit, undo or redo. Each write to it goes with a change to the
/// timeline, and nothing between the two can be cancelled.
class History::State {
 public:
  State(Context context, Array volume, Timeline timeline)
      : context_(std::move(context)), volume_(std::move(volume)), timeline_(std::move(timeline)) {
    check_output("volume", volume_, volume_.dtype(), volume_.shape());
    run([&](Job& job) {
      shadow_ = shadow_of(job, volume_);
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

  bool travel(Side towards, const UndoOptions& options) {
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
  void run(FunctionRef<void(Job&)> work) {
    const std::scoped_lock lock(mutex_);
    // Only the progress callback can get here a second time, as a window does that handles events in it.
    if (is_running_) fail("a history cannot be changed from the progress callback of one of its own calls");
    is_running_ = true;
    const std::unique_ptr<bool, void (*)(bool*)> reset(&is_running_, [](bool* flag) { *flag = false; });
    Job job(context_, {volume_});
    work(job);
    job.finish();
  }

  i64 commit(Job& job, const std::string& name, const std::optional<Box>& box) {
    Timeline::Entry entry{name,
                          make_patch(job, shadow_, volume_, checked_region(shadow_, volume_, box), 0.6)};
    const i64 count = entry.patch.totals.changes;
    if (count == 0) return 0;
    write_values(job, entry.patch.region.of(shadow_), entry.patch, Side::new_values);
    job.wait();  // as the steps that go may be in use until then
    timeline_.add(std::move(entry));
    return count;
  }

  /// Where to work on part of the volume. The host's is left there, so that only the step crosses the bus.
  static Array workplace(Job& job, const View& part) {
    return part.memory() == Memory::host ? Array(part, nullptr) : job.bring(part);
  }

  bool would_overwrite_edits(Job& job, Side towards) const {
    const PatchData* patch = timeline_.next(towards);
    return patch != nullptr && count_mismatches(job, workplace(job, patch->region.of(volume_)), *patch,
                                                opposite(towards), 0.2) > 0;
  }

  void take_step(Job& job, const PatchData& patch, Side towards) {
    // The copies, which can run out of memory or be cancelled, come before the first write.
    const View part = patch.region.of(volume_);
    const Array working = workplace(job, part);
    const PatchData for_shadow = beside(job, shadow_, patch);
    write_values(job, working, working.memory() == Memory::host ? patch : for_shadow, towards);
    job.copy(working, part);
    write_values(job, patch.region.of(shadow_), for_shadow, towards);
    timeline_.advance(towards);
  }

  Context context_;
  Array volume_;
  Array shadow_;
  Timeline timeline_;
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

bool History::undo(const UndoOptions& options) { return state_->travel(Side::old_values, options); }

bool History::redo(const UndoOptions& options) { return state_->travel(Side::new_values, options); }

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
