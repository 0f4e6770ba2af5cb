#include "io/dicom/data_set.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "io/sequence.hpp"

namespace voxmill::io::dicom {
namespace {

constexpr std::uint32_t kItem = 0xfffe'e000;
constexpr std::uint32_t kItemEnd = 0xfffe'e00d;
constexpr std::uint32_t kSequenceEnd = 0xfffe'e0dd;
constexpr std::uint32_t kFloatPixels = 0x7fe0'0008;
constexpr std::uint32_t kDoublePixels = 0x7fe0'0009;
constexpr std::uint32_t kPixels = 0x7fe0'0010;
constexpr std::uint32_t kUndefinedLength = 0xffff'ffff;
constexpr std::int64_t kNoEnd = std::numeric_limits<std::int64_t>::max();
constexpr std::size_t kPreambleBytes = 128;

constexpr int kMostDepth = 64;
constexpr std::int64_t kMostValueBytes = 1 << 22;
constexpr std::int64_t kMostKeptBytes = 1 << 28;
// A small deflated file could hold hundreds of millions.
constexpr std::int64_t kMostElements = 1 << 25;

static_assert(std::ranges::is_sorted(kAttributes, {}, &Attribute::tag));

struct Encoding {
  bool is_explicit = true;
  bool is_big_endian = false;
};

struct Element {
  std::uint32_t tag = 0;
  std::uint32_t length = 0;
  /// The value representation; empty where it is implicit.
  std::string type;
};

bool has_type(std::string_view element) {
  const auto is_capital = [](char letter) { return letter >= 'A' && letter <= 'Z'; };
  return element.size() >= 6 && is_capital(element[4]) && is_capital(element[5]);
}

/// Told from the first element, since the transfer syntax may be missing or untrue.
Encoding encoding_of(std::string_view element) {
  return {has_type(element), has_type(element) && element[0] == 0 && element[1] != 0};
}

/// Where the first element lies, if the file has the letters that announce it.
std::optional<std::size_t> after_mark(std::string_view start) {
  if (start.size() > kPreambleBytes && start.substr(kPreambleBytes).starts_with("DICM")) {
    return kPreambleBytes + 4;
  }
  return start.starts_with("DICM") ? std::optional<std::size_t>(4) : std::nullopt;
}

class Walker {
 public:
  Walker(Cursor& cursor, DataSet& data) : cursor_(cursor), data_(data) {}

  void read_meta() {
    while (cursor_.peek(2) == std::string_view("\2\0", 2)) value(next({}), {}, &data_.fields, 0);
  }

  void read_body() {
    const Encoding encoding = encoding_of(cursor_.peek(6));
    data_.syntax.has_big_endian_pixels |= encoding.is_big_endian;
    while (!cursor_.peek(1).empty()) {
      Element element = next(encoding);
      if (element.tag == kPixels || element.tag == kFloatPixels || element.tag == kDoublePixels) {
        return read_pixels(element, encoding);
      }
      if (element.tag >> 16 == 0x29) element.tag = siemens_tag(element);
      value(element, encoding, &data_.fields, 0);
    }
  }

 private:
  template <class T>
  T take(Encoding encoding) {
    T number = number_at<T>(cursor_.take(sizeof(T)));
    if (encoding.is_big_endian) std::ranges::reverse(std::as_writable_bytes(std::span(&number, 1)));
    return number;
  }

  Element next(Encoding encoding) {
    if (++elements_ > kMostElements) {
      throw Fault(fmt::format("has more than {} elements, which is the limit", kMostElements));
    }
    const bool is_typed = encoding.is_explicit && has_type(cursor_.peek(6));
    const std::uint32_t group = take<std::uint16_t>(encoding);
    Element element{group << 16 | take<std::uint16_t>(encoding)};
    if (!is_typed || group == 0xfffe) {
      element.length = take<std::uint32_t>(encoding);
      if (element.tag == 0 && element.length == 0) throw Fault("is damaged: it runs into zeros");
      return element;
    }
    element.type = cursor_.take(2);
    element.length = take<std::uint16_t>(encoding);
    constexpr std::string_view kLongTypes = "OB OD OF OL OV OW SQ SV UC UN UR UT UV";
    if (kLongTypes.find(element.type) != std::string_view::npos) {
      element.length = take<std::uint32_t>(encoding);
    }
    return element;
  }

  /// A private element lies in whichever block its maker has claimed. 0 for any but a mosaic's.
  std::uint32_t siemens_tag(const Element& element) {
    if (element.tag < 0x0029'0100 && cursor_.peek(18) == "SIEMENS CSA HEADER") {
      csa_tag_ = 0x0029'0010 | (element.tag & 0xff) << 8;
    }
    const bool is_mosaic = data_.fields.text("ImageType").find("MOSAIC") != std::string_view::npos;
    return is_mosaic && element.tag == csa_tag_ ? Key("CSAImageHeaderInfo").tag : 0;
  }

  /// Passes over it, unless it is listed and there are `fields` to keep it in.
  void value(const Element& element, Encoding encoding, Fields* fields, int depth) {
    const auto* known = std::ranges::lower_bound(kAttributes, element.tag, {}, &Attribute::tag);
    if (known == kAttributes.end() || known->tag != element.tag) fields = nullptr;
    const bool is_wanted_sequence = fields != nullptr && known->kind >= Kind::group;
    if (is_wanted_sequence || element.length == kUndefinedLength) {
      if (element.type == "UN")
        encoding = encoding_of(cursor_.peek(14).substr(cursor_.peek(8).size()));
      const bool is_list = is_wanted_sequence && known->kind == Kind::list;
      return sequence(element, encoding, is_wanted_sequence ? fields : nullptr, is_list, depth + 1);
    }
    if (fields == nullptr) return cursor_.skip(element.length);
    if (element.length > kMostValueBytes) {
      throw Fault(
          fmt::format("is damaged: its {} claims {} bytes", known->keyword, element.length));
    }
    keep(element.length);
    std::string bytes(cursor_.take(element.length));
    if (known->kind <= Kind::decimals) {
      if (trimmed(bytes).empty()) return;
    } else if (encoding.is_big_endian) {
      const int size = 2 << (static_cast<int>(known->kind) - static_cast<int>(Kind::uint16));
      bytes.resize(bytes.size() / size * size);
      swap_bytes(std::as_writable_bytes(std::span(bytes)), integer_type(size, false));
    }
    if (!bytes.empty()) fields->values.emplace(element.tag, std::move(bytes));
  }

  void sequence(const Element& element, Encoding encoding, Fields* fields, bool is_list,
                int depth) {
    if (depth > kMostDepth) {
      throw Fault(fmt::format("nests more than {} sequences, which is the limit", kMostDepth));
    }
    for (const std::int64_t end = end_of(element); cursor_.position() < end;) {
      const Element item = next(encoding);
      if (item.tag == kSequenceEnd) return;
      if (item.tag == kItemEnd) continue;
      if (item.tag != kItem) throw Fault("is damaged: a sequence holds something that is no item");
      if (fields == nullptr && item.length != kUndefinedLength) {
        cursor_.skip(item.length);
        continue;
      }
      if (is_list) keep(0);
      Fields* const into = is_list ? &fields->lists[element.tag].emplace_back() : fields;
      for (const std::int64_t item_end = end_of(item); cursor_.position() < item_end;) {
        const Element inner = next(encoding);
        if (inner.tag == kItemEnd) break;
        value(inner, encoding, into, depth);
      }
    }
  }

  void read_pixels(const Element& element, Encoding encoding) {
    data_.has_floats = element.tag != kPixels;
    data_.has_words = element.type == "OW";
    if (element.length != kUndefinedLength) {
      data_.pixels = {cursor_.position(), element.length};
      return;
    }
    cursor_.skip(next(encoding).length);  // The table of offsets, which is often empty or wrong.
    while (!cursor_.peek(1).empty()) {
      const Element item = next({.is_explicit = false});
      if (item.tag == kSequenceEnd) return;
      if (item.tag != kItem) throw Fault("is damaged: its pixel data is not a run of fragments");
      const std::string_view start = cursor_.peek(4);
      const bool has_signature = start.starts_with("\xff\xd8\xff") || start == "\xff\x4f\xff\x51" ||
                                 start == std::string_view("\0\0\0\x0c", 4);
      keep(0);
      if (item.length > 0)
        data_.fragments.push_back({{cursor_.position(), item.length}, has_signature});
      cursor_.skip(item.length);
    }
    throw Fault("is truncated: its pixel data has no end");
  }

  std::int64_t end_of(const Element& element) const {
    return element.length == kUndefinedLength ? kNoEnd : cursor_.position() + element.length;
  }

  void keep(std::int64_t bytes) {
    kept_ += bytes + 128;  // With its entry.
    if (kept_ > kMostKeptBytes) {
      throw Fault(
          fmt::format("has more than {} MiB of header, which is the limit", kMostKeptBytes >> 20));
    }
  }

  Cursor& cursor_;
  DataSet& data_;
  std::uint32_t csa_tag_ = 0;
  std::int64_t elements_ = 0;
  std::int64_t kept_ = 0;
};

}  // namespace

bool looks_like_dicom(const os::InputFile& file) {
  std::string start(std::min<std::size_t>(file.size(), kPreambleBytes + 4), '\0');
  file.read(0, std::as_writable_bytes(std::span(start)));
  if (after_mark(start)) return true;
  if (start.size() <= kPreambleBytes) return false;
  // A bare data set begins with a short element early in group 2 or 8.
  const int high = encoding_of(start).is_big_endian ? 0 : 1;
  return (start[1 - high] == 2 || start[1 - high] == 8) && start[high] == 0 &&
         start[2 + high] == 0 && (has_type(start) || number_at<std::uint32_t>(start, 4) < 256);
}

void read_data_set(const os::InputFile& file, DataSet& data) {
  file.read_many([&](const ReadBytes& read) {
    Cursor cursor(read, {0, file.size()});
    const std::optional<std::size_t> start = after_mark(cursor.peek(kPreambleBytes + 4));
    data.is_marked = start.has_value();
    cursor.take(start.value_or(0));
    Walker walker(cursor, data);
    walker.read_meta();
    data.syntax = syntax_of(data.fields.text("TransferSyntaxUID"));
    if (data.syntax.codec == Codec::deflated) {
      data.deflated_from = cursor.position();
      cursor = Cursor(read, {cursor.position(), file.size() - cursor.position()}, true);
    }
    walker.read_body();
  });
}

}  // namespace voxmill::io::dicom
