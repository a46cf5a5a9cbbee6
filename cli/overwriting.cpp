#include "cli/overwriting.hpp"

#include <algorithm>

#include "cli/output.hpp"
#include "core/fail.hpp"
#include "io/file/pairs.hpp"
#include "storage/atomic_file.hpp"

namespace voxpace::cli {
namespace fs = std::filesystem;
namespace {

/// Whether an output of this name would be a file that others could replace, unlike a pipe or /dev/null.
bool is_stored(const Path& output) {
  return !is_standard_output(output) && (fs::is_regular_file(output) || !fs::exists(output));
}

bool is_same_name(const Path& a, const Path& b) {
  return fs::absolute(a).lexically_normal() == fs::absolute(b).lexically_normal();
}

bool is_among(const Path& existing, const std::vector<Path>& files) {
  std::error_code missing;
  return std::ranges::any_of(files,
                             [&](const Path& each) { return fs::equivalent(existing, each, missing); });
}

void check_apart(const OutputFile& a, const OutputFile& b) {
  const auto place_of = [](const Path& file) {
    return fs::weakly_canonical(fs::absolute(follow_links(file)));
  };
  const std::vector<Path> others = io::files_written_for(b.path);
  for (const Path& file : io::files_written_for(a.path)) {
    if (is_among(file, others) || std::ranges::count(others, place_of(file), place_of) > 0)
      fail<FileError>("{}: {} and {} are the same file: rename one", file.string(), a.argument, b.argument);
  }
}

/// `needed` is what the output must be allowed, to replace this input.
void check_input_is_kept(const InputFile& input, MayReplace needed, const OutputFile& output,
                         MayReplace allowed) {
  const std::vector<Path> read = io::files_read_for(input.path);
  const std::vector<Path> written = io::files_written_for(output.path);
  const auto shared = std::ranges::find_if(written, [&](const Path& file) { return is_among(file, read); });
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
  std::vector<const OutputFile*> earlier;
  for (const OutputFile& output : outputs) {
    if (!is_stored(output.path)) continue;
    for (const Path& file : io::files_written_for(output.path)) check_output_place(file);
    for (const OutputFile* other : earlier) check_apart(*other, output);
    earlier.push_back(&output);

    const MayReplace allowed = has_overwrite_flag ? output.with_overwrite : output.by_default;
    for (const InputFile& input : inputs) {
      const MayReplace needed = &input == &inputs.front() ? MayReplace::first_input : MayReplace::any_input;
      if (!input.path.empty()) check_input_is_kept(input, needed, output, allowed);
    }
    if (!has_overwrite_flag) check_existing_files(output, allowed);
  }
}

}  // namespace voxpace::cli
