#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "core/numbers.hpp"

namespace voxpace::gpu {

/// A hash that is the same in every build and process (64-bit FNV-1a).
u64 stable_hash(std::string_view bytes);

/// Compiled programs on disk. An entry holds its whole key and a checksum, so a damaged or colliding file
/// reads as a miss. No failure here is ever an error: the program is simply compiled again.
class KernelCache {
 public:
  static constexpr i64 default_limit = 256 * MiB;

  explicit KernelCache(std::filesystem::path folder, i64 byte_limit = default_limit)
      : folder_(std::move(folder)), byte_limit_(byte_limit) {}

  /// The cache in VOXPACE_CACHE_DIR, or else in the user's cache folder. Empty if that variable is empty.
  static std::optional<KernelCache> of_user();

  std::optional<std::string> find(std::string_view key) const;
  /// Stores an entry, and drops the least recently used ones beyond the limit.
  void store(std::string_view key, std::string_view binary) const;

 private:
  std::filesystem::path path_of(std::string_view key) const;
  void trim() const;

  std::filesystem::path folder_;
  i64 byte_limit_;
};

}  // namespace voxpace::gpu
