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
  /// The element type of the arrays that it fits.
  DType dtype() const;
  /// The shape of the arrays that it fits.
  const Dims& shape() const;
  /// The number of elements that it changes.
  std::int64_t count() const;
  /// The memory that it takes, in bytes.
  std::int64_t nbytes() const;

  /// Turns `before` into `after` in place. Throws TypeError or ValueError, with the array untouched, unless
  /// its type, its shape and every value to be replaced fit. A cancel leaves it untouched or fully patched.
  void apply(const Context& context, const View& array) const;
  /// Turns `after` into `before` in the same way.
  void revert(const Context& context, const View& array) const;

  /// Writes a .vxp file, whole or not at all. Throws FileError.
  void save(const std::filesystem::path& path) const;
  /// Reads a .vxp file. Throws FileError if it is truncated, damaged or newer than this release.
  static Patch load(const std::filesystem::path& path);

  /// The content of a .vxp file.
  std::vector<std::byte> to_bytes() const;
  /// The inverse of to_bytes(), with the errors of load().
  static Patch from_bytes(std::span<const std::byte> bytes);

 private:
  friend Patch diff(const Context& context, const View& before, const View& after,
                    const DiffOptions& options);
  explicit Patch(diff_detail::PatchData data);

  std::shared_ptr<const diff_detail::PatchData> data_;
};

/// Makes a patch that turns `before` into `after`, and back. It is kept in the memory that holds `after`.
Patch diff(const Context& context, const View& before, const View& after, const DiffOptions& options = {});

}  // namespace voxpace
