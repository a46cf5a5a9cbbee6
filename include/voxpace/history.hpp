#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "voxpace/changes.hpp"

namespace voxpace {

/// A commit that passes a limit drops the oldest steps, but never its own.
struct HistoryOptions {
  /// The most memory that the steps may take.
  std::optional<std::int64_t> max_bytes = {};
  /// The most steps to keep.
  std::optional<std::int64_t> max_steps = {};
};

/// Where undo and redo look for uncommitted edits; by default everywhere. An edit elsewhere is never lost: it
/// waits for a later commit, and if the step would overwrite it, the whole volume is scanned after all.
struct UndoOptions {
  /// Look only in this box.
  std::optional<Box> box = {};
  /// If false, do not look at all, which saves reading the volume.
  bool scan = true;
};

/// One step of a History.
struct Step {
  std::string name;
  /// The number of voxels that it changes.
  std::int64_t count = 0;
  /// The memory that it takes, in bytes.
  std::int64_t nbytes = 0;
  /// The bounding box of those voxels, which is what to redraw.
  Box box = {};
};

/// The step that an undo or a redo took. It is false if there was none.
struct TakenStep : Step {
  bool is_taken = false;

  operator bool() const { return is_taken; }
};

/// Undo and redo for a volume that the caller edits in place. It holds one copy of the volume and the changes
/// of each step. Calls from several threads take turns.
///
///     History history(context, volume);
///     paint(volume);
///     history.commit("brush");
///     history.undo();
class History {
 public:
  /// Copies the volume and compiles the kernels. An Array, or any slice of one, is kept alive. Other memory
  /// must outlive the history.
  History(Context context, const View& volume, const HistoryOptions& options = {});
  History(History&& other) noexcept;
  History& operator=(History&& other) noexcept;
  ~History();

  /// Makes a step of the edits since the last one, drops the steps that could be redone, and returns the
  /// number of voxels changed. If that is 0, it does nothing. Edits outside the box wait for a later commit.
  std::int64_t commit(const std::string& name = "", const DiffOptions& options = {});

  /// Commits any edits, then takes back the latest step.
  TakenStep undo(const UndoOptions& options = {});
  /// Commits any edits, then repeats the step that was undone last.
  TakenStep redo(const UndoOptions& options = {});

  /// Every step, oldest first, including those that have been undone.
  std::vector<Step> steps() const;
  /// How many of the steps are in effect. The rest can be redone.
  std::int64_t position() const;
  /// The memory that the steps take, in bytes.
  std::int64_t nbytes() const;

  /// Commits any edits, then writes the steps and limits, whole or not at all. The volume is not in the file.
  void save(const std::filesystem::path& path);
  /// Reads a .vxh file. Throws FileError as Patch::load does, and TypeError or ValueError unless the volume
  /// is as it was when saved.
  static History load(Context context, const std::filesystem::path& path, const View& volume);

 private:
  class State;
  explicit History(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace voxpace
