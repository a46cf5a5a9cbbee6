#include "cli/overwriting.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "cli/output.hpp"
#include "core/fail.hpp"
#include "core/system/files.hpp"
#include "io/file/pairs.hpp"
#include "storage/atomic_file.hpp"

namespace voxpace::cli {
namespace fs = std::filesystem;
namespace {

/// Whether an output of this name would be a file that others could replace, unlike a pipe or /dev/null.
bool is_stored(const Path& output) {
  return !is_standard_output(output) && !is_device(output) && !fs::is_directory(output);
}

bool is_same_name(const Path& a, const Path& b) {
  return comparable_name(fs::absolute(a).lexically_normal()) ==
         comparable_name(fs::absolute(b).lexically_normal());
}

Path place_of(const Path& file) { return comparable_name(real_path(file)); }

bool is_among(const Path& existing, const std::vector<Path>& files) {
  std::error_code missing;
  return std::ranges::any_of(files,
                             [&](const Path& each) { return fs::equivalent(existing, each, missing); });
}

/// A file that is missing now may be written before it is read.
bool will_be_among(const Path& file, const std::vector<Path>& files) {
  return is_among(file, files) || std::ranges::count(files, place_of(file), place_of) > 0;
}

/// Finds the few among thousands of arguments that may share a file with another.
class FileIndex {
 public:
  void add(const std::vector<Path>& files, std::size_t argument) {
    for (const Path& file : files) arguments_[key_of(file)].push_back(argument);
  }

  std::set<std::size_t> candidates(const std::vector<Path>& files) {
    std::set<std::size_t> found;
    for (const Path& file : files) {
      const std::vector<std::size_t>& alike = arguments_[key_of(file)];
      found.insert(alike.begin(), alike.end());
    }
    return found;
  }

 private:
  /// The same for all the names of one file.
  static std::string key_of(const Path& file) {
    std::error_code error;
    const fs::file_status status = fs::status(file, error);
    if (status.type() == fs::file_type::not_found) return place_of(file).string();
    return fmt::format("{} {}", fs::file_size(file, error),
                       fs::last_write_time(file, error).time_since_epoch().count());
  }

  std::map<std::string, std::vector<std::size_t>> arguments_;
};

void check_apart(const OutputFile& a, const OutputFile& b) {
  const std::vector<Path> others = io::files_written_for(b.path);
  for (const Path& file : io::files_written_for(a.path)) {
    if (will_be_among(file, others))
      fail<FileError>("{}: {} and {} are the same file: rename one", file.string(), a.argument, b.argument);
  }
}

/// `needed` is what the output must be allowed, to replace this input.
void check_input_is_kept(const InputFile& input, MayReplace needed, const OutputFile& output,
                         MayReplace allowed) {
  const std::vector<Path> read = io::files_read_for(input.path);
  const std::vector<Path> written = io::files_written_for(output.path);
  const auto shared =
      std::ranges::find_if(written, [&](const Path& file) { return will_be_among(file, read); });
  const bool is_in_place = is_same_name(written.front(), read.front());
  if (shared == written.end() || (is_in_place && allowed >= needed)) return;
  fail<FileError>("{}: {} would replace the input {} ({}): choose another name{}", shared->string(),
                  output.argument, input.path.string(), input.argument,
                  is_in_place && output.with_overwrite >= needed ? ", or add --overwrite" : "");
}

void check_existing_files(const OutputFile& output, MayReplace allowed) {
  // The user who names a header does not name a stranger's data file beside it.
  const std::vector<Path> replaceable = allowed > MayReplace::nothing && fs::exists(output.path)
                                            ? io::files_read_for(output.path)
                                            : std::vector<Path>();
  for (const Path& file : io::files_written_for(output.path)) {
    if (fs::is_regular_file(file) && !is_among(file, replaceable)) {
      fail<FileError>("{}: it exists, and {} would replace it: choose another name, or add --overwrite",
                      file.string(), output.argument);
    }
  }
}

}  // namespace

void check_overwriting(const std::vector<InputFile>& inputs, const std::vector<OutputFile>& outputs,
                       bool has_overwrite_flag) {
  FileIndex read;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].path.empty()) read.add(io::files_read_for(inputs[i].path), i);
  }
  FileIndex earlier;
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    const OutputFile& output = outputs[index];
    if (!is_stored(output.path)) continue;
    const std::vector<Path> written = io::files_written_for(output.path);
    for (const Path& file : written) check_output_place(file);
    for (const std::size_t other : earlier.candidates(written)) check_apart(outputs[other], output);
    earlier.add(written, index);

    const MayReplace allowed = has_overwrite_flag ? output.with_overwrite : output.by_default;
    for (const std::size_t i : read.candidates(written))
      check_input_is_kept(inputs[i], i == 0 ? MayReplace::first_input : MayReplace::any_input, output,
                          allowed);
    if (!has_overwrite_flag) check_existing_files(output, allowed);
  }
}

}  // namespace voxpace::cli
