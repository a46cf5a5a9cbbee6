#include "backend/kernel_cache.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>
#include <vector>

#include "core/fail.hpp"
#include "core/system/system.hpp"
#include "core/system/utf8_path.hpp"
#include "storage/atomic_file.hpp"

namespace voxpace::gpu {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view extension = ".kernel";

// An entry is the key, this line, then the binary.
std::string checksum_line(std::string_view binary) { return fmt::format("\n{:016x}\n", stable_hash(binary)); }

std::span<const std::byte> bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }

}  // namespace

u64 stable_hash(std::string_view bytes) {
  constexpr u64 basis = 0xcbf29ce484222325;
  constexpr u64 prime = 0x100000001b3;
  u64 hash = basis;
  for (const char byte : bytes) hash = (hash ^ static_cast<u8>(byte)) * prime;
  return hash;
}

std::optional<KernelCache> KernelCache::of_user() {
  if (const auto folder = environment("VOXPACE_CACHE_DIR")) {
    return folder->empty() ? std::nullopt : std::optional(KernelCache(utf8_path(*folder)));
  }
  for (const auto& [variable, below] :
       {std::pair{"XDG_CACHE_HOME", "voxpace"}, {"LOCALAPPDATA", "voxpace"}, {"HOME", ".cache/voxpace"}}) {
    const fs::path root = utf8_path(environment(variable).value_or(""));
    if (root.is_absolute()) return KernelCache(root / below / "kernels");
  }
  return std::nullopt;
}

fs::path KernelCache::path_of(std::string_view key) const {
  return folder_ / fmt::format("{:016x}{}", stable_hash(key), extension);
}

std::optional<std::string> KernelCache::find(std::string_view key) const {
  if (!is_private_folder(folder_)) return std::nullopt;  // what it holds is code that we run
  const fs::path path = path_of(key);
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  const std::string entry = content.str();

  const std::size_t line_size = checksum_line("").size();
  if (!entry.starts_with(key) || entry.size() < key.size() + line_size) return std::nullopt;
  std::string binary = entry.substr(key.size() + line_size);
  if (entry.compare(key.size(), line_size, checksum_line(binary)) != 0) return std::nullopt;
  std::error_code ignored;
  fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
  return binary;
}

void KernelCache::store(std::string_view key, std::string_view binary) const {
  try {
    if (fs::create_directories(folder_)) fs::permissions(folder_, fs::perms::owner_all);
    if (!is_private_folder(folder_)) return;
    write_atomically(path_of(key), {bytes_of(key), bytes_of(checksum_line(binary)), bytes_of(binary)},
                     Sync::no);
    trim();
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): a cache may be read-only or full
  }
}

void KernelCache::trim() const {
  struct Entry {
    fs::file_time_type used;
    i64 bytes;
    fs::path path;
  };
  std::vector<Entry> entries;
  for (const auto& file : fs::directory_iterator(folder_)) {
    if (file.path().extension() != extension) continue;
    entries.push_back({file.last_write_time(), static_cast<i64>(file.file_size()), file.path()});
  }
  std::sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) { return a.used > b.used; });
  i64 total = 0;
  for (const Entry& entry : entries) {
    total += entry.bytes;
    if (total > byte_limit_) fs::remove(entry.path);
  }
}

}  // namespace voxpace::gpu
