#include "io/nrrd/data.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "core/job.hpp"
#include "io/format.hpp"
#include "io/text/data_files.hpp"
#include "io/text/spelled.hpp"

namespace voxmill::io::nrrd {
namespace {

using text::Fields;
using text::Spelling;

constexpr std::string_view kDataFile = "data file";
/// How much of a compressed stream "byte skip: -1" may pass over.
constexpr std::int64_t kMostUnknownSkip = 64 << 20;

struct Encoding {
  std::string_view name;
  Packing packing = Packing::none;
  std::optional<Spelling> spelling;
};

constexpr std::array<Encoding, 9> kEncodings{{{"raw"},
                                              {"gzip", Packing::gzip},
                                              {"gz", Packing::gzip},
                                              {"bzip2", Packing::bzip2},
                                              {"bz2", Packing::bzip2},
                                              {"ascii", Packing::none, Spelling::decimal},
                                              {"text", Packing::none, Spelling::decimal},
                                              {"txt", Packing::none, Spelling::decimal},
                                              {"hex", Packing::none, Spelling::hex}}};

const Encoding& encoding_of(const Fields& fields) {
  const std::string name = text::folded(fields.at("encoding"));
  const auto* found = std::ranges::find(kEncodings, name, &Encoding::name);
  if (found == kEncodings.end()) fields.refuse("encoding", "raw, ascii, hex, gzip or bzip2");
  return *found;
}

ByteOrder byte_order_of(const Fields& fields) {
  const std::string name = text::folded(fields.at("endian"));
  if (name != "little" && name != "big") fields.refuse("endian", "little or big");
  return name == "big" ? ByteOrder::big : ByteOrder::little;
}

/// Each file has `rank` dimensions. If that is all of them, the files are slabs along the slowest.
void check_count(const Fields& fields, std::optional<std::int64_t> rank, std::int64_t count) {
  const auto lengths = fields.lengths("sizes", fields.lengths("dimension", 1).front());
  const std::int64_t all = std::ssize(lengths);
  if (rank && (*rank < 1 || *rank > all)) {
    fields.refuse(kDataFile, fmt::format("of files with 1 to {} dimensions", all));
  }
  text::count_files(fields.path(), {count}, 0);
  if (rank == all) {
    if (count > 0 && lengths.back() % count == 0) return;
    fields.refuse(kDataFile, fmt::format("equal parts of {} slices", lengths.back()));
  }
  const std::int64_t needed = text::count_files(fields.path(), lengths, rank.value_or(all - 1));
  if (count != needed) fields.refuse(kDataFile, fmt::format("{} files, not {}", needed, count));
}

std::vector<std::string> data_names(const Text& header) {
  const Fields& fields = header.fields;
  const std::string_view value = fields.get(kDataFile);
  if (const auto words = text::split(value); words.front() == "LIST") {
    const auto rank = words.size() > 1 ? text::parse<std::int64_t>(words[1]) : std::nullopt;
    check_count(fields, rank, std::ssize(header.listed));
    return header.listed;
  }
  const auto pattern = text::Pattern::of(value);
  if (!pattern || pattern->numbers.size() < 3) return {std::string(value)};
  const std::vector<std::int64_t>& given = pattern->numbers;
  const std::int64_t step = given[2];
  const std::int64_t span = given[1] - given[0];
  const std::int64_t count = step == 0 || span * step < 0 ? 0 : span / step + 1;
  check_count(fields, given.size() > 3 ? std::optional(given[3]) : std::nullopt, count);
  return pattern->names(given[0], step, count);
}

void skip_lines(SampleFile& part, std::int64_t count) {
  text::Reader reader(*part.file, part.start);
  for (; count > 0; --count) {
    if (!reader.line()) bad_file(part.file->path(), "is truncated: it ends in the lines to skip");
  }
  part.start = reader.position();
}

/// How many bytes come before the last `share` of the data.
std::int64_t bytes_before_tail(const SampleFile& part, Packing packing, std::int64_t share) {
  std::int64_t size = part.file->size() - part.start;
  if (packing != Packing::none) {
    const std::unique_ptr<Stream> stream = open_stream(*part.file, packing, part.start);
    std::vector<std::byte> scratch(1 << 18);
    size = 0;
    while (const std::int64_t count = stream->read(scratch)) {
      stop_if_cancelled();
      size += count;
      if (size - share <= kMostUnknownSkip) continue;
      bad_file(part.file->path(),
               fmt::format("holds more than {} MiB besides its pixels", kMostUnknownSkip >> 20));
    }
  }
  return std::max<std::int64_t>(size - share, 0);
}

}  // namespace

Image read_data(const Text& header, const ImageInfo& info, const Order& order,
                const SampleFile& attached, bool allow_outside) {
  const Fields& fields = header.fields;
  const Encoding& encoding = encoding_of(fields);
  SampleLayout layout{.order = order, .packing = encoding.packing};
  if (size_of(info.type) > 1 && encoding.spelling != Spelling::decimal) {
    layout.byte_order = byte_order_of(fields);
  }
  std::vector<SampleFile> files{attached};
  if (fields.has(kDataFile))
    files = text::open_data(fields.path(), data_names(header), allow_outside);

  // Lines are those of the file, but bytes are counted after decompression.
  const std::int64_t skip = fields.integer("byte skip", encoding.spelling ? 0 : -1, 0);
  for (SampleFile& part : files) {
    skip_lines(part, fields.integer("line skip", 0, 0));
    part.skip = std::max<std::int64_t>(skip, 0);
  }
  if (encoding.spelling) {
    return text::read_spelled(info, layout, *encoding.spelling, std::move(files));
  }
  // This refuses impossible sizes, before any stream is measured.
  Image image = read_samples(info, layout, files);
  if (skip >= 0) return image;
  for (SampleFile& part : files) {
    part.skip = bytes_before_tail(part, layout.packing, text::share_of(info, files.size()));
  }
  return read_samples(info, layout, std::move(files));
}

}  // namespace voxmill::io::nrrd
