#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "voxpace/changes.hpp"

namespace voxpace {

namespace diff_detail {
struct PatchData;
}

/// The difference between two arrays, which turns either into the other. It never changes, and copies of it
/// share their memory.
class Patch {
 public:
  /// Of the arrays that it fits.
  DType dtype() const;
  const Dims& shape() const;
  /// The number of elements that it changes.
  std::int64_t count() const;
  /// The memory that it takes.
  std::int64_t nbytes() const;

  /// Turns `before` into `after` in place. Throws TypeError or ValueError, with the array untouched, unless
  /// its type, its shape and every value to be replaced fit. A cancel leaves it untouched or fully patched.
  void apply(const Context& context, const View& array) const;
  /// Turns `after` into `before` in the same way.
  void revert(const Context& context, const View& array) const;

  /// Writes a .vxp file, whole or not at all. Throws FileError.
  void save(const std::filesystem::path& path) const;
  /// Throws FileError, which says whether the file is truncated, damaged or newer than this release.
  static Patch load(const std::filesystem::path& path);

  /// The same for the content of a .vxp file in memory.
  std::vector<std::byte> to_bytes() const;
  static Patch from_bytes(std::span<const std::byte> bytes);

 private:
  friend Patch diff(const Context& context, const View& before, const View& after,
                    const DiffOptions& options);
  explicit Patch(diff_detail::PatchData data);

  std::shared_ptr<const diff_detail::PatchData> data_;
};

/// What changes() lists, as a patch. It is kept in the memory that holds `after`.
Patch diff(const Context& context, const View& before, const View& after, const DiffOptions& options = {});

}  // namespace voxpace
