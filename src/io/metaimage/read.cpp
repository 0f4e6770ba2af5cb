#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/format.hpp"
#include "io/metaimage/metaimage.hpp"
#include "io/text/data_files.hpp"
#include "io/text/dimensions.hpp"
#include "io/text/fields.hpp"
#include "io/text/spelled.hpp"
#include "io/units.hpp"

namespace voxmill::io::metaimage {
namespace {

namespace fs = std::filesystem;
using text::Fields;
using Lengths = std::vector<std::int64_t>;

constexpr std::array<Axis, 5> kDimensions{kX, kY, kZ, kT, kC};
constexpr std::string_view kDataFile = "ElementDataFile";

/// The header ends with the line that names its data.
Fields read_fields(text::Reader& reader, const fs::path& path) {
  Fields fields(path);
  while (!fields.has(kDataFile)) {
    const std::optional<std::string> next = reader.line();
    if (!next) bad_file(path, "is truncated or damaged: it lacks \"ElementDataFile\"");
    const std::string& line = *next;
    const auto separator = line.find_first_of("=:");
    if (line.empty() || line.starts_with('#') || line.starts_with("//")) continue;
    if (separator == std::string::npos) {
      bad_file(path, fmt::format("is no MetaImage file: the line {} is not \"Key = value\"",
                                 text::excerpt(line)));
    }
    fields.set(line.substr(0, separator), line.substr(separator + 1));
  }
  if (fields.has("ObjectType") && text::folded(fields.get("ObjectType")) != "image") {
    fields.refuse("ObjectType", "Image");
  }
  return fields;
}

bool flag(const Fields& fields, std::string_view name, bool otherwise) {
  if (!fields.has(name)) return otherwise;
  const char letter = text::folded(fields.get(name)).front();
  if (std::string_view("tf10").find(letter) == std::string_view::npos) {
    fields.refuse(name, "True or False");
  }
  return letter == 't' || letter == '1';
}

PixelType element_type(const Fields& fields) {
  std::string name = text::folded(fields.at("ElementType"));
  if (name.ends_with("_array")) name.resize(name.rfind('_'));
  // These longs have 32 bits on every system.
  if (name == "met_long") return PixelType::int32;
  if (name == "met_ulong") return PixelType::uint32;
  if (name == "met_ascii_char") return PixelType::int8;
  const auto* found =
      std::ranges::find(kElementTypes.begin() + 1, kElementTypes.end(), name, text::folded);
  if (found == kElementTypes.end()) fields.refuse("ElementType", "a number, such as MET_SHORT");
  return static_cast<PixelType>(found - kElementTypes.begin());
}

Geometry read_geometry(const Fields& fields, const Lengths& lengths) {
  const std::size_t rank = lengths.size();
  // Where a header has several synonyms, ITK takes the first of these.
  const auto matrix_key = fields.first_of({"TransformMatrix", "Rotation", "Orientation"});
  const auto origin_key = fields.first_of({"Origin", "Offset", "Position", "ImagePosition"});
  const auto spacing_key = fields.first_of({"ElementSpacing", "ElementSize"});
  if (text::split(fields.get(matrix_key)).size() > rank * rank) {
    fields.refuse(matrix_key, fmt::format("{} numbers", rank * rank));
  }
  std::vector<double> matrix = fields.numbers(matrix_key, rank * rank, 0);
  if (std::ranges::count(matrix, 0.0) == std::ssize(matrix)) {
    for (std::size_t i = 0; i < rank; ++i) matrix[i * rank + i] = 1;
  }
  const std::vector<double> offset = fields.numbers(origin_key, rank, 0);
  const std::vector<double> spacing = fields.numbers(spacing_key, rank, 1);

  const Length unit = length_in(1, fields.get("DistanceUnits"));
  const double scale = unit.unit == Unit::none ? 1 : unit.value;
  std::array<text::Vector, 3> steps{};
  text::Vector origin{};
  for (std::size_t i = 0; i < rank; ++i) {
    for (std::size_t row = 0; row < rank; ++row) {
      const double part = matrix[i * rank + row];
      if (i < 3 && row < 3) steps[i][row] = part * spacing[i] * scale;
      if ((i < 3) != (row < 3) && part != 0) fields.refuse(matrix_key, "one that keeps time apart");
    }
    if (i >= 3) continue;
    origin[i] = offset[i] * scale;
    if (steps[i] == text::Vector{} && lengths[i] > 1) {
      fields.refuse(spacing[i] == 0 ? spacing_key : matrix_key, "non-zero along each axis");
    }
  }
  Geometry geometry{text::complete_affine(steps, origin, rank, fields.path()), Unit::mm};
  if (unit.unit != Unit::none) geometry.unit = unit.unit;
  if (rank > 3 && spacing[3] > 0 && spacing[3] != 1) geometry.time_step = spacing[3];
  return geometry;
}

std::vector<std::string> listed_names(const Fields& fields, text::Reader& reader,
                                      const Lengths& lengths) {
  // "LIST 2D" says how many dimensions a file has.
  const std::string digits = text::folded(fields.get(kDataFile)).substr(4, 1);
  std::size_t rank = text::parse<std::size_t>(digits).value_or(0);
  if (rank == 0 || rank > lengths.size()) rank = lengths.size() - 1;
  const std::int64_t count = text::count_files(fields.path(), lengths, rank);
  std::vector<std::string> names = text::listed_names(reader);
  if (std::ssize(names) < count) {
    fields.refuse(kDataFile, fmt::format("followed by {} names, not {}", count, names.size()));
  }
  names.resize(count);
  return names;
}

/// The first number, the last and the step are each optional.
std::vector<std::string> numbered_names(const Fields& fields, const text::Pattern& pattern,
                                        const Lengths& lengths) {
  const std::int64_t count = text::count_files(fields.path(), lengths, lengths.size() - 1);
  const Lengths& given = pattern.numbers;
  const std::int64_t first = given.empty() ? 1 : given[0];
  const std::int64_t span = given.size() < 2 ? count - 1 : given[1] - first;
  const std::int64_t step = given.size() < 3 ? std::max<std::int64_t>(span / count, 1) : given[2];
  if (step == 0 || span / step + 1 < count) {
    fields.refuse(kDataFile, fmt::format("a pattern for {} files", count));
  }
  return pattern.names(first, step, count);
}

/// Sets `packing` if the one data file has been compressed since the header was written.
std::vector<std::string> data_names(const Fields& fields, text::Reader& reader,
                                    const Lengths& lengths, bool allow_outside, Packing& packing) {
  const std::string name(fields.get(kDataFile));
  if (text::split(name).front() == "LIST") return listed_names(fields, reader, lengths);
  const auto is_there = [&](const std::string& file) {
    std::error_code ignored;
    return fs::exists(text::find_data(fields.path(), file, allow_outside), ignored);
  };
  if (is_there(name)) return {name};
  if (const auto pattern = text::Pattern::of(name)) {
    return numbered_names(fields, *pattern, lengths);
  }
  if (!is_there(name + ".gz")) return {name};
  packing = Packing::gzip;
  return {name + ".gz"};
}

ImageInfo describe_image(const Fields& fields, const Lengths& lengths) {
  ImageInfo info{.type = element_type(fields),
                 .geometry = read_geometry(fields, lengths),
                 .name = fields.path().string()};
  // Some writers put 0 for a scalar.
  info.shape[kC] = std::max<std::int64_t>(fields.integer("ElementNumberOfChannels", 0, 1), 1);
  info.axes.set(kC, info.shape[kC] > 1);
  for (std::size_t i = 0; i < lengths.size(); ++i) {
    if (info.axes.has(kDimensions[i])) fields.refuse("NDims", "at most 4 if there are channels");
    info.axes.set(kDimensions[i], true);
    info.shape[kDimensions[i]] = lengths[i];
  }
  text::apply_note(fields.get(text::kNoteKey), info);
  return info;
}

Image open(const fs::path& path, const ReadOptions& options) {
  const auto header = std::make_shared<const os::InputFile>(path);
  text::Reader reader(*header);
  const Fields fields = read_fields(reader, path);
  const std::size_t rank = fields.lengths("NDims", 1).front();
  if (rank > kDimensions.size()) fields.refuse("NDims", "at most 5, for x, y, z, t and c");
  const Lengths lengths = fields.lengths("DimSize", rank);
  const ImageInfo info = describe_image(fields, lengths);

  const auto order_key = fields.first_of({"BinaryDataByteOrderMSB", "ElementByteOrderMSB"});
  SampleLayout layout{
      .order = rank < 5 ? kAllAxes : text::order_of({kDimensions.begin(), kDimensions.end()}),
      .byte_order = flag(fields, order_key, false) ? ByteOrder::big : ByteOrder::little,
      .packing = flag(fields, "CompressedData", false) ? Packing::zlib : Packing::none};
  std::vector<SampleFile> files{{header, reader.position()}};
  if (text::folded(fields.get(kDataFile)) != "local") {
    const auto names = data_names(fields, reader, lengths, options.allow_outside, layout.packing);
    files = text::open_data(path, names, options.allow_outside);
  }

  const bool is_text = layout.packing == Packing::none && !flag(fields, "BinaryData", true);
  const std::int64_t skipped = fields.integer("HeaderSize", -1, 0);
  for (SampleFile& part : files) {
    if (skipped > 0) part.start = skipped;
    if (skipped >= 0 || is_text) continue;
    // The data ends with the file.
    const std::int64_t bytes = layout.packing == Packing::none
                                   ? text::share_of(info, files.size())
                                   : fields.integer("CompressedDataSize", 0, 0);
    if (bytes > 0) part.start = std::max(part.start, part.file->size() - bytes);
  }
  return is_text ? text::read_spelled(info, layout, text::Spelling::decimal, std::move(files))
                 : read_samples(info, layout, std::move(files));
}

const Registered kMetaImage({"MetaImage", {".mha", ".mhd"}, &open, &create});

}  // namespace
}  // namespace voxmill::io::metaimage
