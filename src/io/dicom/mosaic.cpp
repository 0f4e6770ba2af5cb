// Siemens mosaics. Only the maker's own header says how many slices there are, and which way they
// run.
#include <algorithm>

#include "io/dicom/frame.hpp"

namespace voxmill::io::dicom {
namespace {

/// The numbers of an entry in a header of the form "SV10". An entry has 84 bytes and then its
/// items, each of 16 bytes and then its text.
std::vector<double> csa_numbers(std::string_view header, std::string_view name) {
  std::vector<double> numbers;
  if (!header.starts_with("SV10")) return numbers;
  const auto text_at = [&](std::size_t at, std::size_t size) {
    const std::string_view text = header.substr(at, size);
    return text.substr(0, text.find('\0'));
  };
  for (std::size_t at = 16; at + 84 <= header.size() && numbers.empty();) {
    const bool is_wanted = text_at(at, 64) == name;
    auto items = number_at<std::uint32_t>(header, at + 76);
    for (at += 84; items > 0 && at + 16 <= header.size(); --items) {
      const std::size_t size = number_at<std::uint32_t>(header, at + 4);
      const auto number = is_wanted ? parse_decimal(text_at(at + 16, size)) : std::nullopt;
      if (number) numbers.push_back(*number);
      at += 16 + (size + 3) / 4 * 4;
    }
  }
  return numbers;
}

}  // namespace

std::vector<Frame> split_mosaic(const Frame& whole, const Fields& fields) {
  const std::string_view header = fields.bytes(Key("CSAImageHeaderInfo"));
  const std::vector<double> count = csa_numbers(header, "NumberOfImagesInMosaic");
  const std::vector<double> normal = csa_numbers(header, "SliceNormalVector");
  if (count.empty() || count[0] < 1 || count[0] > 4096 || normal.size() < 3) {
    throw Fault(
        "is a Siemens mosaic without the CSA header that gives the number and order of its slices; "
        "anonymisers often remove it");
  }
  const Instance& image = *whole.image;
  const auto side = static_cast<std::int64_t>(std::ceil(std::sqrt(count[0])));
  const double step = whole.step != 0 ? std::abs(whole.step) : fields.number("SliceThickness", 0);
  if (image.frames != 1 || image.rows % side != 0 || image.columns % side != 0 || !whole.position ||
      step <= 0) {
    throw Fault(
        "is a Siemens mosaic whose size, position or slice spacing does not suit its slices");
  }
  const std::int64_t rows = image.rows / side;
  const std::int64_t columns = image.columns / side;
  // The position is that of a slice as large as the mosaic, about the same centre.
  const Vector corner =
      *whole.position +
      whole.across * (whole.spacing[0] * static_cast<double>(image.columns - columns) / 2) +
      whole.down * (whole.spacing[1] * static_cast<double>(image.rows - rows) / 2);
  const Vector stride =
      whole.normal() * std::copysign(step, dot(whole.normal(), {normal[0], normal[1], normal[2]}));
  std::vector<Frame> slices(static_cast<std::size_t>(count[0]), whole);
  for (std::int64_t k = 0; k < std::ssize(slices); ++k) {
    slices[k].box = {{0, 0, k / side * rows, k % side * columns, 0},
                     {1, 1, rows, columns, image.samples}};
    slices[k].position = corner + stride * static_cast<double>(k);
  }
  return slices;
}

}  // namespace voxmill::io::dicom
