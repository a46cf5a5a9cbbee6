#include "io/nrrd/header.hpp"

#include <algorithm>
#include <cstdlib>
#include <mutex>

#include "core/fail.hpp"

namespace voxpace::io {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr i64 longest_header = 1 * MiB;
/// Teem quotes a bad field in a buffer of 1024 bytes, unchecked.
constexpr std::size_t longest_field = 500;

using TeemText = std::unique_ptr<char, void (*)(void*)>;

using Type = std::pair<int, DType>;

constexpr Type types[]{{nrrdTypeUChar, DType::uint8},   {nrrdTypeChar, DType::int8},
                       {nrrdTypeUShort, DType::uint16}, {nrrdTypeShort, DType::int16},
                       {nrrdTypeUInt, DType::uint32},   {nrrdTypeInt, DType::int32},
                       {nrrdTypeULLong, DType::uint64}, {nrrdTypeLLong, DType::int64},
                       {nrrdTypeFloat, DType::float32}, {nrrdTypeDouble, DType::float64}};

/// Teem keeps its settings and its errors in globals.
std::mutex teem_mutex;

}  // namespace

// Teem gives a line of "[nrrd] function: message" per level of its calls, with the cause last.
void check_teem(int status, std::string_view what) {
  if (status == 0) return;
  const TeemText text(biffGetDone(NRRD), std::free);
  std::string_view cause = text ? text.get() : "";
  cause = cause.substr(0, cause.find_last_not_of('\n') + 1);
  cause.remove_prefix(cause.rfind('\n') + 1);
  if (const std::size_t colon = cause.find(": "); colon != npos) cause.remove_prefix(colon + 2);
  fail<FileError>("{}: {}", what, cause);
}

NrrdHeader::NrrdHeader(const View& data) {
  std::vector<std::size_t> sizes(data.shape().begin(), data.shape().end());
  std::ranges::reverse(sizes);
  check_teem(nrrdWrap_nva(fields.get(), const_cast<std::byte*>(data.bytes()),
                          std::ranges::find(types, data.dtype(), &Type::second)->first,
                          static_cast<unsigned>(sizes.size()), sizes.data()));
}

std::string NrrdHeader::value(const std::string& key) const {
  const TeemText found(nrrdKeyValueGet(fields.get(), key.c_str()), std::free);
  return found ? found.get() : "";
}

DType NrrdHeader::dtype() const {
  const auto type = std::ranges::find(types, fields->type, &Type::first);
  if (type == std::end(types)) fail<FileError>("its element type 'block' is not supported");
  return type->second;
}

Dims NrrdHeader::shape() const {
  Dims shape;
  for (unsigned axis = fields->dim; axis-- > 0;) shape.push_back(static_cast<i64>(fields->axis[axis].size));
  return shape;
}

std::shared_ptr<const NrrdHeader> parse_nrrd_header(std::string_view file) {
  if (!file.starts_with("NRRD000")) fail<FileError>("not a NRRD file");
  auto header = std::make_shared<NrrdHeader>();
  std::string text;
  bool has_ended = false;
  while (!has_ended && header->bytes < std::ssize(file)) {
    std::string_view line = file.substr(header->bytes, longest_header);
    line = line.substr(0, line.find('\n'));
    header->bytes += std::ssize(line) + 1;
    if (header->bytes > longest_header)
      fail<FileError>("its header is longer than the limit of {} bytes", longest_header);
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (line.find_first_of(std::string_view("\0\r", 2)) != npos)
      fail<FileError>("damaged: its header is not text");
    has_ended = line.empty();

    const std::size_t colon = line.find(": ");
    const bool is_field = text.empty() || (!line.starts_with('#') && line.find(":=") >= colon);
    const std::string name(line.substr(0, std::min(colon, longest_field)));
    const int field = colon == npos ? nrrdField_unknown : airEnumVal(nrrdField, name.c_str());
    if (field == nrrdField_data_file) {
      header->data_file = line.substr(std::min(line.find_first_not_of(" \t", colon + 1), line.size()));
      if (header->data_file.starts_with("LIST") || header->data_file.starts_with("SKIPLIST") ||
          (line.find('%') != npos && std::ranges::count(header->data_file, ' ') >= 3)) {
        fail<FileError>("its data is spread over several files: join them first, as with 'unu save'");
      }
    } else if (is_field && line.size() > longest_field) {
      fail<FileError>("a field of its header is longer than the limit of {} bytes", longest_field);
    } else if (!has_ended) {
      text.append(line).push_back('\n');
    }
  }
  if (!has_ended && header->data_file.empty()) fail<FileError>("truncated: the file ends inside its header");

  const std::scoped_lock lock(teem_mutex);
  nrrdStateVerboseIO = 0;
  header->storage->skipData = AIR_TRUE;
  check_teem(nrrdStringRead(header->fields.get(), text.c_str(), header->storage.get()),
             "not a valid NRRD header");
  return header;
}

std::string NrrdHeader::text() const {
  const std::scoped_lock lock(teem_mutex);
  nrrdStateVerboseIO = 0;
  storage->format = nrrdFormatNRRD;
  storage->skipData = AIR_TRUE;
  char* printed = nullptr;
  check_teem(nrrdStringWrite(&printed, fields.get(), storage.get()));
  std::string lines = TeemText(printed, std::free).get();
  lines.resize(lines.find_last_not_of('\n') + 1);
  return lines + '\n';
}

}  // namespace voxpace::io
