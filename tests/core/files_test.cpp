// What differs by system about files, each with a name that no 8-bit code page holds.

#include "core/system/files.hpp"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <iterator>
#include <span>
#include <string>

#include "core/system/system.hpp"
#include "core/system/utf8_path.hpp"
#include "storage/atomic_file.hpp"
#include "support/arrays.hpp"
#include "support/devices.hpp"

namespace voxpace::test {
namespace {

namespace fs = std::filesystem;

class Files : public testing::Test {
 protected:
  static void write(const fs::path& path, std::string_view text) {
    write_atomically(path, {std::as_bytes(std::span(text))});
  }
  static std::string content_of(const fs::path& path) {
    std::ifstream stream(path, std::ios::binary);
    return {std::istreambuf_iterator(stream), {}};
  }
  i64 file_count() const { return std::distance(fs::directory_iterator(folder.path()), {}); }

  const TemporaryFolder folder;
  const fs::path file = folder / u8"Zellkern é 細胞 🔬.txt";
};

TEST_F(Files, KeepTheirNamesAndBytes) {
  write(file, "old");
  write(file, "a\nb\r\n\x1a!");
  EXPECT_EQ(content_of(file), "a\nb\r\n\x1a!");
  EXPECT_EQ(file_count(), 1);
  EXPECT_EQ(fs::directory_iterator(folder.path())->path().filename(), file.filename());
}

TEST_F(Files, AFailedWriteLeavesTheOldFileAndNothingElse) {
  write(file, "old");
  EXPECT_TRUE(throws<FileError>([&] {
    write_atomically(file, [](const fs::path& temporary) {
      std::ofstream(temporary) << "half";
      throw FileError("full");
    });
  }));
  EXPECT_EQ(content_of(file), "old");
  EXPECT_EQ(file_count(), 1);
}

TEST_F(Files, AMappedFileIsReplacedAndKeepsItsOldBytes) {
  write(file, "old");
  std::shared_ptr<void> mapped = map_file(open_file(file, "rb").get(), 3);
  ASSERT_TRUE(mapped);
  write(file, "new");
  EXPECT_EQ(std::string_view(static_cast<const char*>(mapped.get()), 3), "old");
  EXPECT_EQ(content_of(file), "new");
  mapped.reset();
  EXPECT_EQ(file_count(), 1);
}

TEST_F(Files, AppendingGoesToTheEnd) {
  write(file, "one");
  std::fputs(" two", open_file(file, "ab").get());
  EXPECT_EQ(content_of(file), "one two");
}

TEST_F(Files, PositionsPass32Bits) {
  constexpr i64 far = (i64{1} << 32) + 5;
  EXPECT_EQ(seek_file(open_file(file, "wb").get(), far, SEEK_SET), far);
}

TEST_F(Files, FailuresSetErrno) {
  EXPECT_FALSE(open_file(file, "rb"));
  EXPECT_EQ(errno, ENOENT);
  errno = 0;
  EXPECT_FALSE(allocate_in_file(file, 1 * MiB));
  EXPECT_EQ(errno, ENOENT);
}

TEST_F(Files, MemoryInAFileLeavesNothing) {
  std::shared_ptr<void> memory = allocate_in_file(folder.path(), 1 * MiB);
  ASSERT_TRUE(memory);
  const std::span bytes(static_cast<u8*>(memory.get()), 1 * MiB);
  std::ranges::fill(bytes, 7);
  EXPECT_EQ(bytes.back(), 7);
  memory.reset();
  EXPECT_EQ(file_count(), 0);
}

TEST_F(Files, ARealPathIsTheSameBeforeAndAfterTheFileExists) {
  const fs::path before = real_path(folder / "." / file.filename());
  write(file, "");
  EXPECT_EQ(real_path(file), before);
  EXPECT_TRUE(fs::equivalent(before, file));
}

TEST_F(Files, NamesCompareAsTheFileSystemDoes) {
  write(folder / "scan", "");
  EXPECT_EQ(comparable_name("scan") == comparable_name("SCAN"), fs::exists(folder / "SCAN"));
}

TEST_F(Files, AFolderComesThroughTheEnvironment) {
  set_environment("VOXPACE_TEST_FOLDER", file.string());
  EXPECT_EQ(utf8_path(environment("VOXPACE_TEST_FOLDER").value_or("")), file);
  set_environment("VOXPACE_TEST_FOLDER", "");
  EXPECT_EQ(environment("VOXPACE_TEST_FOLDER"), "");
  EXPECT_EQ(environment("VOXPACE_TEST_UNSET"), std::nullopt);
}

TEST(SharedLibrary, WindowsLoadsNoneFromAPosixFolder) {
  const auto windows = environment("SystemRoot");
  if (!windows) GTEST_SKIP() << "needs Windows";
  const fs::path library = utf8_path(*windows) / "system32/version.dll";
  const fs::path former = fs::current_path();
  fs::current_path(library.root_path());
  EXPECT_TRUE(SharedLibrary::open(library));
  EXPECT_FALSE(SharedLibrary::open("/" + library.relative_path().generic_string()));
  fs::current_path(former);
}

}  // namespace
}  // namespace voxpace::test
