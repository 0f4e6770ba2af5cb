#include "io/tiff/tags.hpp"

#include <fmt/format.h>
#include <tiff.h>

#include <algorithm>
#include <array>
#include <utility>

#include "io/format.hpp"

namespace voxmill::io::tiff {
namespace {

constexpr std::uint64_t kWindowBytes = 4096;
constexpr std::uint64_t kMostTags = 4096;

int bytes_in(int type) {
  constexpr std::array kSizes{1, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 1, 1, 8, 8, 8};
  return type < std::ssize(kSizes) ? kSizes[type] : 1;
}

bool holds_wholes(const Tag* tag) {
  constexpr std::array kTypes{TIFF_SHORT, TIFF_LONG,   TIFF_LONG8, TIFF_BYTE,  TIFF_IFD,
                              TIFF_IFD8,  TIFF_SSHORT, TIFF_SLONG, TIFF_SLONG8};
  return tag != nullptr && tag->count > 0 && std::ranges::find(kTypes, tag->type) != kTypes.end();
}

}  // namespace

Reader::Reader(std::shared_ptr<const os::InputFile> file)
    : file_(std::move(file)), allowance_(8 * file_->size() + (4 << 20)) {
  if (file_->size() == 0) bad_file(path(), "is empty");
  const std::string_view order = file_->size() < 8 ? "" : bytes(0, 2);
  is_swapped_ = order == "MM";
  const std::uint64_t version = is_swapped_ || order == "II" ? whole(2, 2) : 0;
  if (version != TIFF_VERSION_CLASSIC && version != TIFF_VERSION_BIG) {
    bad_file(path(), "is not a TIFF file");
  }
  word_ = version == TIFF_VERSION_BIG ? 8 : 4;
  first_directory_ = whole(word_, word_);
}

std::string_view Reader::bytes(std::uint64_t offset, std::uint64_t count, int size) {
  const auto end = static_cast<std::uint64_t>(file_->size());
  if (offset > end || count > (end - offset) / size) {
    bad_file(path(), fmt::format("is truncated or damaged: a tag lies beyond its {} bytes", end));
  }
  count *= size;
  if (count > allowance_) bad_file(path(), "is damaged: its tags share their values too often");
  allowance_ -= count;
  if (offset < window_start_ || offset + count > window_start_ + window_.size()) {
    window_.resize(std::clamp(kWindowBytes, count, end - offset));
    window_start_ = offset;
    file_->read(offset, std::as_writable_bytes(std::span(window_)));
  }
  return std::string_view(window_).substr(offset - window_start_, count);
}

std::string Reader::text(std::uint64_t offset, std::uint64_t count) {
  const std::string_view letters = bytes(offset, count);
  return std::string(letters.substr(0, letters.find('\0')));
}

std::uint64_t Reader::whole(std::string_view digits) const {
  std::uint64_t number = 0;
  for (std::size_t i = 0; i < digits.size(); ++i) {
    number =
        number << 8 | static_cast<std::uint8_t>(digits[is_swapped_ ? i : digits.size() - 1 - i]);
  }
  return number;
}

double Reader::fraction(std::uint64_t offset, bool has_sign) {
  const auto term = [&](std::uint64_t at) {
    const std::uint64_t number = whole(at, 4);
    return has_sign ? static_cast<std::int32_t>(number) : static_cast<double>(number);
  };
  const double numerator = term(offset);
  const double denominator = term(offset + 4);
  return denominator == 0 ? 0 : numerator / denominator;
}

Directory::Directory(Reader& reader, std::uint64_t offset) : reader_(&reader), offset_(offset) {
  const int word = reader.word();
  const int head = word == 8 ? 8 : 2;
  const int step = 4 + 2 * word;
  const std::uint64_t count = offset == 0 ? 0 : reader.whole(offset, head);
  if (count == 0 || count > kMostTags) {
    bad_file(reader.path(), fmt::format("is damaged: it has no directory at byte {}", offset));
  }
  const std::string_view table = reader.bytes(offset + head, count * step + word);
  const auto field = [&](std::size_t at, int size) { return reader.whole(table.substr(at, size)); };
  tags_.reserve(count);
  for (std::size_t at = 0; at < count * step; at += step) {
    Tag& tag = tags_.emplace_back();
    tag.number = field(at, 2);
    tag.type = field(at + 2, 2);
    tag.count = field(at + 4, word);
    const bool is_within = tag.count <= static_cast<std::uint64_t>(word / bytes_in(tag.type));
    tag.offset = is_within ? offset + head + at + 4 + word : field(at + 4 + word, word);
  }
  next_ = field(count * step, word);
}

const Tag* Directory::find(int number) const {
  const auto found = std::ranges::find(tags_, number, &Tag::number);
  return found == tags_.end() ? nullptr : &*found;
}

std::vector<std::uint64_t> Directory::wholes(int number) const {
  const Tag* tag = find(number);
  if (!holds_wholes(tag)) return {};
  const int size = bytes_in(tag->type);
  const std::string_view digits = reader_->bytes(tag->offset, tag->count, size);
  std::vector<std::uint64_t> values(tag->count);
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = reader_->whole(digits.substr(i * size, size));
  }
  return values;
}

std::int64_t Directory::whole(int number, std::int64_t absent) const {
  const Tag* tag = find(number);
  if (!holds_wholes(tag)) return absent;
  return std::min<std::uint64_t>(reader_->whole(tag->offset, bytes_in(tag->type)), UINT32_MAX);
}

double Directory::real(int number, std::size_t index, double absent) const {
  const Tag* tag = find(number);
  if (tag == nullptr || index >= tag->count) return absent;
  const std::uint64_t at = tag->offset + index * bytes_in(tag->type);
  switch (tag->type) {
    case TIFF_RATIONAL:
    case TIFF_SRATIONAL:
      return reader_->fraction(at, tag->type == TIFF_SRATIONAL);
    case TIFF_FLOAT:
      return std::bit_cast<float>(static_cast<std::uint32_t>(reader_->whole(at, 4)));
    case TIFF_DOUBLE:
      return reader_->real(at);
    default:
      return holds_wholes(tag) ? reader_->whole(at, bytes_in(tag->type)) : absent;
  }
}

std::string Directory::text(int number) const {
  const Tag* tag = find(number);
  return tag == nullptr || tag->count == 0 ? "" : reader_->text(tag->offset, tag->count);
}

}  // namespace voxmill::io::tiff
