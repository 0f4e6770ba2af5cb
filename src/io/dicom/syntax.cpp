#include "io/dicom/syntax.hpp"

#include <charconv>

namespace voxmill::io::dicom {
namespace {

/// That of 1.2.840.10008.1.2.4.`number`.
Syntax compressed_syntax(int number) {
  if (number >= 50 && number <= 70) return {Codec::jpeg, "JPEG", number < 57};
  if (number == 80 || number == 81) return {Codec::jpeg_ls, "JPEG-LS", number == 81};
  if (number >= 90 && number <= 93) return {Codec::jpeg_2000, "JPEG 2000", number % 2 == 1};
  if (number >= 201 && number <= 203) return {Codec::jpeg_2000, "HTJ2K", number == 203};
  if (number >= 100 && number <= 108) return {Codec::unsupported, "MPEG or HEVC video"};
  if (number >= 110 && number <= 112) return {Codec::unsupported, "JPEG XL"};
  return {Codec::unsupported, "an unknown transfer syntax"};
}

}  // namespace

Syntax syntax_of(std::string_view uid) {
  constexpr std::string_view kCompressed = "1.2.840.10008.1.2.4.";
  if (uid == "1.2.840.10008.1.2.1.99") return {Codec::deflated, "deflated"};
  if (uid == "1.2.840.10008.1.2.1.98") return {Codec::plain_frames};
  if (uid == "1.2.840.10008.1.2.8.1") return {Codec::deflated_frames, "deflated"};
  if (uid == "1.2.840.10008.1.2.5") return {Codec::rle, "RLE"};
  // GE's own, whose header is little-endian.
  if (uid == "1.2.840.113619.5.2") return {.has_big_endian_pixels = true};
  if (uid.empty() || uid == "1.2.840.10008.1.2" || uid == "1.2.840.10008.1.2.1" ||
      uid == "1.2.840.10008.1.2.2") {
    return {};
  }
  int number = 0;
  if (uid.starts_with(kCompressed)) {
    std::from_chars(uid.data() + kCompressed.size(), uid.data() + uid.size(), number);
  }
  return compressed_syntax(number);
}

}  // namespace voxmill::io::dicom
