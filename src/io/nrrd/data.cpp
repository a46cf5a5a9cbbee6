#include <algorithm>

#include "core/fail.hpp"
#include "core/shape.hpp"
#include "core/system/decimal.hpp"
#include "core/system/utf8_path.hpp"
#include "io/file/mapping.hpp"
#include "io/file/stream.hpp"
#include "io/formats.hpp"
#include "io/nrrd/header.hpp"
#include "storage/atomic_file.hpp"

namespace voxpace::io {
namespace {

template <class T>
void parse_numbers(std::string_view text, std::span<T> values) {
  constexpr std::string_view separators = " \t\r\n\v\f,";
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::size_t start = text.find_first_not_of(separators);
    if (start == std::string_view::npos)
      fail<FileError>("truncated: it has {} of its {} values", i, values.size());
    text.remove_prefix(start + (text[start] == '+' ? 1 : 0));
    const std::string_view word = text.substr(0, text.find_first_of(separators));
    const auto [rest, error] = read_decimal(word.data(), word.data() + word.size(), values[i]);
    if (error != std::errc() || rest != word.data() + word.size())
      fail<FileError>("damaged: value {} is '{:.40}', which is no {}", i, word, name_of(dtype_of<T>));
    text.remove_prefix(word.size());
  }
}

Array parse_text(std::string_view text, DType dtype, const Dims& shape) {
  require_room(element_count(shape), std::ssize(text), 1);
  Array values(dtype, shape);
  visit_dtype(dtype, [&]<class T>(T) {
    if constexpr (!std::is_same_v<T, bool>) parse_numbers(text, values.elements<T>());
  });
  return values;
}

Array read_data(const NrrdHeader& header, const std::filesystem::path& path, i64 start) {
  const MappedFile file(path);
  const NrrdIoState& storage = *header.storage;
  const DType dtype = header.dtype();
  const Dims shape = header.shape();
  const bool swap_bytes = storage.endian != airEndianUnknown && storage.endian != airMyEndian();
  for (unsigned line = 0; line < storage.lineSkip; ++line) {
    start = static_cast<i64>(file.bytes().find('\n', start) + 1);
    if (start == 0) fail<FileError>("truncated: the file ends inside the lines to skip");
  }

  const i64 skip = storage.byteSkip;
  if (storage.encoding == nrrdEncodingRaw && skip == -1) {  // the data is the end of the file
    const i64 bytes = checked_product(element_count(shape), size_of(dtype));
    return file.array_at(std::max(file.size() - bytes, start), dtype, shape, swap_bytes);
  }
  if (skip < 0) fail<FileError>("a byte skip of {} is not supported with its encoding", skip);
  if (storage.encoding == nrrdEncodingGzip) {
    if (start > file.size() || !file.bytes().substr(start).starts_with("\x1f\x8b"))
      fail<FileError>("truncated or damaged: its data is not gzip, as its header says");
    Reader stream(path, start);
    stream.read_array(DType::uint8, {skip}, false);
    Array values = stream.read_array(dtype, shape, swap_bytes);
    stream.verify();
    return values;
  }
  start = std::min(start + std::min(skip, file.size()), file.size());
  if (storage.encoding == nrrdEncodingRaw) return file.array_at(start, dtype, shape, swap_bytes);
  if (storage.encoding == nrrdEncodingAscii) return parse_text(file.bytes().substr(start), dtype, shape);
  fail<FileError>("its encoding '{}' is not supported: save it as raw, gzip or text", storage.encoding->name);
}

}  // namespace

Image read_nrrd(const Input& input) {
  const std::shared_ptr<const NrrdHeader> header = parse_nrrd_header(MappedFile(input.file).bytes());
  if (header->data_file.empty())
    return described(read_data(*header, input.file, header->bytes), header, input.choice);
  const std::filesystem::path data_path = input.file.parent_path() / utf8_path(header->data_file);
  return described(about_file(data_path, [&] { return read_data(*header, data_path, 0); }), header,
                   input.choice);
}

void check_nrrd(DType /*dtype*/, const Dims& shape) {
  if (shape.empty() || element_count(shape) == 0) {
    fail<FileError>("NRRD cannot hold shape {}, only axes that are not empty: write .npy instead",
                    to_string(shape));
  }
}

std::string nrrd_data_file_in(const std::filesystem::path& header) {
  return parse_nrrd_header(MappedFile(header).bytes())->data_file;
}

void write_nrrd(const Output& output, const Image& image) {
  const Array& data = image.data;
  const auto* source = image.source.as<NrrdHeader>();
  const bool was_compressed = source != nullptr && source->storage->encoding == nrrdEncodingGzip;
  const bool compressed = should_deflate(was_compressed);
  const NrrdHeader fields = nrrd_header_of(image);
  fields.storage->encoding = compressed ? nrrdEncodingGzip : nrrdEncodingRaw;
  std::string header = fields.text();
  if (ending_of(output.name) == ".nrrd") {
    // A comment pads the header, so that raw data is aligned and can be mapped.
    constexpr std::size_t alignment = 16;
    header += '#' + std::string(alignment - (header.size() + 3) % alignment, '#') + "\n\n";
    write_bytes(Writer(output.file, /*compressed=*/false), header.data(), std::ssize(header));
    write_bytes(Writer(output.file, compressed, /*appends=*/true), data.bytes(), data.nbytes());
    return;
  }
  const auto data_path = nrrd_data_name(output.name, compressed);
  header += fmt::format("data file: ./{}\n", data_path.filename().string());
  write_bytes(Writer(output.file, /*compressed=*/false), header.data(), std::ssize(header));
  write_atomically(data_path, [&](const std::filesystem::path& temporary) {
    write_bytes(Writer(temporary, compressed), data.bytes(), data.nbytes());
  });
}

}  // namespace voxpace::io
