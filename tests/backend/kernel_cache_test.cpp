#include "backend/kernel_cache.hpp"

#include <fstream>
#include <thread>

#include "support/arrays.hpp"
#include "support/devices.hpp"

namespace voxpace::test {
namespace {

namespace fs = std::filesystem;

constexpr bool is_windows = fs::path::preferred_separator != '/';

std::vector<fs::path> files_in(const fs::path& folder) { return {fs::directory_iterator(folder), {}}; }

TEST(KernelCache, FindsWhatWasStoredInAPrivateFolder) {
  const TemporaryFolder folder;
  const gpu::KernelCache cache(folder / "kernels");
  const std::string binary("a\0b", 3);
  EXPECT_FALSE(cache.find("key"));
  cache.store("key", binary);
  EXPECT_EQ(cache.find("key"), binary);
  EXPECT_FALSE(cache.find("other key"));
  if (is_windows) return;  // which has no permission bits
  EXPECT_EQ(fs::status(folder / "kernels").permissions(), fs::perms::owner_all);
}

TEST(KernelCache, AnyDamageIsAMiss) {
  const TemporaryFolder folder;
  const gpu::KernelCache cache(folder.path());
  cache.store("key", "binary");
  const fs::path file = files_in(folder.path()).at(0);
  for (std::uintmax_t at = 0, size = fs::file_size(file); at < size; ++at) {
    std::fstream(file, std::ios::in | std::ios::out).seekp(static_cast<std::streamoff>(at)).put('?');
    EXPECT_FALSE(cache.find("key"));
    cache.store("key", "binary");
    fs::resize_file(file, at);
    EXPECT_FALSE(cache.find("key"));
    cache.store("key", "binary");
  }
}

TEST(KernelCache, AFolderThatCannotBeWrittenIsNoError) {
  const TemporaryFolder folder;
  std::ofstream(folder / "file").put('x');
  const gpu::KernelCache cache(folder / "file" / "kernels");
  cache.store("key", "binary");
  EXPECT_FALSE(cache.find("key"));
}

TEST(KernelCache, AFolderThatOthersCanWriteIsNotTrusted) {
  if (is_windows) GTEST_SKIP() << "Windows has no permission bits";
  const TemporaryFolder folder;
  const gpu::KernelCache cache(folder.path());
  cache.store("key", "binary");
  fs::permissions(folder.path(), fs::perms::all);
  EXPECT_FALSE(cache.find("key"));
}

TEST(KernelCache, DropsTheOldestBeyondItsLimit) {
  const TemporaryFolder folder;
  const gpu::KernelCache cache(folder.path(), 2500);
  for (const char* key : {"first", "second", "third"}) {
    for (const fs::path& file : files_in(folder.path())) {
      fs::last_write_time(file, fs::last_write_time(file) - std::chrono::hours(1));
    }
    cache.store(key, std::string(1000, 'x'));
  }
  EXPECT_FALSE(cache.find("first"));
  EXPECT_TRUE(cache.find("second") && cache.find("third"));
}

TEST(KernelCache, ReadersNeverSeeHalfOfAWrite) {
  if (is_windows) GTEST_SKIP() << "on Windows a reader that meets a rename has a miss";
  const TemporaryFolder folder;
  const gpu::KernelCache cache(folder.path());
  const std::string binary(100'000, 'x');
  cache.store("key", binary);
  const auto churn = [&] {
    for (int i = 0; i < 30; ++i) {
      cache.store("key", binary);
      EXPECT_TRUE(cache.find("key") == binary);
    }
  };
  const std::jthread other(churn);
  churn();
}

}  // namespace
}  // namespace voxpace::test
