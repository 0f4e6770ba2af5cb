// NumPy's .npy files. What an image has beyond an array is noted after the samples, where NumPy
// does not look.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <sstream>

#include "io/arrays.hpp"
#include "io/format.hpp"
#include "io/geometry_text.hpp"
#include "io/options.hpp"
#include "io/samples.hpp"
#include "voxmill/graph/build.hpp"

namespace voxmill::io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::int64_t kMostHeaderBytes = 1 << 16;
constexpr std::string_view kNoteTag = "\nVoxmill 1 ";
constexpr std::int64_t kMostNoteBytes = 1 << 10;
// In the order of `PixelType`.
constexpr std::array<std::string_view, 11> kTypeCodes{"b1", "u1", "i1", "u2", "i2", "u4",
                                                      "i4", "u8", "i8", "f4", "f8"};

struct ArrayHeader {
  /// uint16 for float16.
  PixelType type{};
  bool is_half = false;
  SampleLayout layout;
  std::vector<std::int64_t> lengths;
  std::int64_t offset = 0;
};

std::string read_text(const os::InputFile& file, std::int64_t offset, std::int64_t count) {
  std::string text(count, '\0');
  file.read(offset, std::as_writable_bytes(std::span(text)));
  return text;
}

std::string_view without_leading(std::string_view text, std::string_view letters) {
  return text.substr(std::min(text.find_first_not_of(letters), text.size()));
}

/// What follows `key` in a Python dictionary. Nothing in it is ever evaluated.
std::string_view value_of(std::string_view dictionary, std::string_view key, const fs::path& path) {
  const std::size_t colon = dictionary.find(':', dictionary.find(key));
  if (colon == std::string_view::npos) {
    bad_file(path, fmt::format("is damaged: its header has no {}", key));
  }
  return without_leading(dictionary.substr(colon + 1), " \t\r\n");
}

void parse_type(std::string_view value, const fs::path& path, ArrayHeader& header) {
  if (value.starts_with('[')) bad_file(path, "holds records, but an image holds numbers");
  value = without_leading(value, "'\"");
  value = value.substr(0, std::min<std::size_t>(value.find_first_of("'\""), 20));
  const std::string_view code = without_leading(value, "<>|=");
  if (code == "O") bad_file(path, "holds pickled Python objects, which are never loaded");
  header.is_half = code == "f2";
  const auto* found = std::ranges::find(kTypeCodes, header.is_half ? "u2" : code);
  if (found == kTypeCodes.end()) {
    bad_file(path, fmt::format("has the type {:?}, but an image holds bools, integers or floats of "
                               "up to 64 bits",
                               value));
  }
  header.type = static_cast<PixelType>(found - kTypeCodes.begin());
  if (value.starts_with('>')) header.layout.byte_order = ByteOrder::big;
}

std::vector<std::int64_t> parse_lengths(std::string_view value, const fs::path& path) {
  // Python 2 put an L after a long integer.
  constexpr std::string_view kBetween = "(,L \t\r\n";
  std::vector<std::int64_t> lengths;
  for (value = without_leading(value, kBetween); !value.starts_with(')');) {
    std::int64_t length = -1;
    const char* const end = std::from_chars(value.begin(), value.end(), length).ptr;
    if (length < 0) bad_file(path, "is damaged: its shape is invalid");
    if (length == 0) bad_file(path, "holds an empty array");
    lengths.push_back(length);
    value = without_leading({end, value.end()}, kBetween);
  }
  return lengths;
}

ArrayHeader read_header(const os::InputFile& file) {
  const fs::path& path = file.path();
  const std::string start = read_text(file, 0, std::min<std::int64_t>(file.size(), 12));
  if (!start.starts_with(kMagic)) bad_file(path, start.empty() ? "is empty" : "is not a .npy file");
  if (start.size() < 12) bad_file(path, "is truncated: it ends within its header");
  const int version = static_cast<unsigned char>(start[6]);
  if (version < 1 || version > 3) {
    bad_file(path, fmt::format("has version {} of the .npy format, not 1 to 3", version));
  }
  const int length_bytes = version == 1 ? 2 : 4;
  std::uint32_t length = 0;
  start.copy(reinterpret_cast<char*>(&length), length_bytes, 8);
  if (length > kMostHeaderBytes) {
    bad_file(path, fmt::format("claims a header of {} bytes, but the most is {}", length,
                               kMostHeaderBytes));
  }
  const std::string dictionary = read_text(file, 8 + length_bytes, length);

  ArrayHeader header{.offset = 8 + length_bytes + length};
  parse_type(value_of(dictionary, "descr", path), path, header);
  header.lengths = parse_lengths(value_of(dictionary, "shape", path), path);
  const std::string_view is_fortran = value_of(dictionary, "fortran_order", path);
  if (is_fortran.starts_with("True")) {
    header.layout.order = {kC, kX, kY, kZ, kT};
  } else if (!is_fortran.starts_with("False")) {
    bad_file(path, "is damaged: its fortran_order is neither True nor False");
  }
  return header;
}

std::string make_header(const ImageInfo& info, ByteOrder byte_order) {
  std::string lengths;
  for (const Axis axis : info.axes.list()) lengths += fmt::format("{}, ", info.shape[axis]);
  if (!lengths.empty()) lengths.resize(lengths.size() - (info.axes.list().size() == 1 ? 1 : 2));
  const char order = size_of(info.type) == 1 ? '|' : byte_order == ByteOrder::big ? '>' : '<';
  std::string text = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}), }}",
                                 order, kTypeCodes[static_cast<int>(info.type)], lengths);
  // The samples begin at a multiple of 64 bytes.
  text.resize(64 * divide_up(10 + std::ssize(text) + 1, 64) - 10 - 1, ' ');
  text += '\n';
  return std::string(kMagic) + std::string{1, 0, char(text.size()), char(text.size() >> 8)} + text;
}

/// Empty if the array alone would read back as the image.
std::string make_note(const ImageInfo& info) {
  const Geometry& geometry = info.geometry;
  const std::string letters = info.axes.letters();
  if (std::string_view("zyx").ends_with(letters) && !info.labels && !geometry.calibrated())
    return {};
  return fmt::format("{}[{}] {:d} {} {}\n", kNoteTag, letters, info.labels, geometry.time_step,
                     geometry.calibrated() ? geometry_to_text(geometry) : "");
}

ImageInfo info_of(const os::InputFile& file, const ArrayHeader& header,
                  const ReadOptions& options) {
  const fs::path& path = file.path();
  const double left =
      static_cast<double>(file.size() - header.offset) - claimed_bytes(header.type, header.lengths);
  const std::int64_t count = left > 0 && left <= kMostNoteBytes ? std::llround(left) : 0;
  const std::string note = read_text(file, file.size() - count, count);
  if (!note.starts_with(kNoteTag)) return array_info(path, header.type, header.lengths, options);

  std::istringstream words(note.substr(kNoteTag.size()));
  words.imbue(std::locale::classic());
  std::string letters;
  bool labels = false;
  double time_step = 0;
  words >> letters >> labels >> time_step;
  const Axes axes = noted_axes(letters, kOneSample).value_or(Axes{});
  if (!words || !note.ends_with('\n') || axes.list().size() != header.lengths.size() ||
      time_step < 0) {
    bad_file(path, "is damaged: the note after its array is invalid");
  }
  ImageInfo info = array_info(path, header.type, header.lengths, options, axes);
  if (std::string rest; std::getline(words >> std::ws, rest)) {
    info.geometry = geometry_from_text(rest, path);
  }
  info.geometry.time_step = time_step;
  info.labels = labels;
  return info;
}

/// The float32 of the same value as the float16 with these bits.
expr::Value from_half(const expr::Value& half) {
  const expr::Value bits = expr::convert(half, PixelType::uint32);
  const expr::Value moved = (bits & 0x7fff) << 13;
  // The factor mends the exponent's bias, and makes subnormal numbers normal.
  const expr::Value finite = expr::reinterpret(moved, PixelType::float32) * 0x1p112;
  const expr::Value size = expr::select((bits & 0x7c00) == 0x7c00, moved | 0x7f800000,
                                        expr::reinterpret(finite, PixelType::uint32));
  return expr::reinterpret(size | (bits & 0x8000) << 16, PixelType::float32);
}

Image open(const fs::path& path, const ReadOptions& options) {
  const auto file = std::make_shared<os::InputFile>(path);
  const ArrayHeader header = read_header(*file);
  check_byte_order(options, header.layout.byte_order, path);
  const Image samples =
      read_samples(info_of(*file, header, options), header.layout, {{file, header.offset}});
  return header.is_half ? graph::map(samples, from_half) : samples;
}

std::shared_ptr<graph::Sink> create_file(const ImageInfo& info, const fs::path& path,
                                         const WriteOptions& options) {
  choose_compression(options, path, {Compression::none});
  const ByteOrder byte_order = options.byte_order.value_or(ByteOrder::little);
  return write_samples(info, {.byte_order = byte_order}, path,
                       {.lead = make_header(info, byte_order), .tail = make_note(info)});
}

const Registered kNpy({.name = "NumPy",
                       .extensions = {".npy"},
                       .open = &open,
                       .create = &create_file,
                       .options = {"byte_order"},
                       .holds = {.placement = Placement::none}});

}  // namespace

}  // namespace voxmill::io
