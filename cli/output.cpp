#include "cli/output.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <system_error>

#include "core/fail.hpp"
#include "io/image.hpp"
#include "storage/atomic_file.hpp"

namespace voxpace::cli {
namespace {

[[noreturn]] void fail_to_write(std::string_view name) {
  fail<FileError>("{}: cannot write: {}", name, std::generic_category().message(errno));
}

void print_csv(const Table& table, std::FILE* file, std::string_view name) {
  std::string line;
  const auto print_line = [&](const auto& text_of) {
    line.clear();
    for (const Table::Column& column : table.columns()) line.append(text_of(column)).push_back(',');
    if (!line.empty()) line.back() = '\n';
    if (std::fputs(line.c_str(), file) < 0) fail_to_write(name);
  };
  print_line([](const Table::Column& column) { return column.name; });
  for (i64 row = 0; row < table.rows(); ++row) {
    print_line([&](const Table::Column& column) { return element_text(column.values, row); });
  }
  if (std::fflush(file) != 0) fail_to_write(name);
}

}  // namespace

void tell(std::string_view message) {
  std::string shown;
  const auto is_plain = [](char each) { return each >= ' ' && each <= '~'; };
  while (!message.empty()) {
    const auto plain = std::ranges::find_if_not(message, is_plain) - message.begin();
    shown += message.substr(0, plain);
    message.remove_prefix(plain);
    // fmt knows which characters can be printed, and which bytes are not UTF-8.
    const auto odd = std::ranges::find_if(message, is_plain) - message.begin();
    const std::string quoted = fmt::format("{:?}", message.substr(0, odd));
    shown.append(quoted, 1, quoted.size() - 2);
    message.remove_prefix(odd);
  }
  fmt::print(stderr, "{}\n", shown);
}

void flush_output() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) fail_to_write("standard output");
}

std::string element_text(const View& array, i64 index) {
  return visit_dtype(array.dtype(), [&]<class T>(T) {
    const T value = array.data<const T>()[index];
    if constexpr (std::is_floating_point_v<T>) {
      // Readers parse float64, so a float32 is written as the float64 that equals it.
      return std::isnan(value) ? std::string("nan") : fmt::format("{}", static_cast<double>(value));
    } else {
      return std::to_string(+value);
    }
  });
}

// Taken as a file, /dev/stdout would replace a file that the shell is appending to.
bool is_standard_output(const Path& path) { return path.empty() || path == "-" || path == "/dev/stdout"; }

bool is_table_name(const Path& path) {
  const std::string ending = io::ending_of(path);
  return ending.empty() || ending == ".csv" || ending == ".txt";
}

void check_table_name(const Path& path) {
  if (!is_table_name(path)) {
    fail<FileError>("{}: tables are written as CSV, so the name should end in .csv", path.string());
  }
  if (!is_standard_output(path)) check_output_place(path);
}

void check_table_or_image_name(const Path& path) {
  is_table_name(path) ? check_table_name(path) : io::check_image_name(path);
}

void write_table(const Table& table, const Path& path) {
  check_table_name(path);
  const Table flat = flatten(table);
  if (is_standard_output(path)) {
    print_csv(flat, stdout, "standard output");
    return;
  }
  write_atomically(path, [&](const Path& temporary) {
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(temporary.string().c_str(), "wb"),
                                                               std::fclose);
    if (!file) fail_to_write(path.string());
    print_csv(flat, file.get(), path.string());
  });
}

}  // namespace voxpace::cli
