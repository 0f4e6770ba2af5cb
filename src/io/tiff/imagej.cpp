// ImageJ's description: lines of "key=value".
#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "io/directions.hpp"
#include "io/format.hpp"
#include "io/tiff/stack.hpp"

namespace voxmill::io::tiff {
namespace {

constexpr std::array<std::pair<Axis, std::string_view>, 3> kCounts{
    {{kC, "channels"}, {kZ, "slices"}, {kT, "frames"}}};

class Fields {
 public:
  explicit Fields(const Preface& preface) : preface_(preface) {}

  std::string_view text(std::string_view key, std::string_view absent = {}) const {
    std::string_view rest = preface_.description;
    const std::size_t start = rest.find(fmt::format("\n{}=", key));
    if (start == rest.npos) return absent;
    rest.remove_prefix(start + key.size() + 2);
    rest = rest.substr(0, rest.find_first_of("\r\n"));
    while (rest.starts_with(' ')) rest.remove_prefix(1);
    while (rest.ends_with(' ')) rest.remove_suffix(1);
    return rest;
  }

  template <class T>
  T number(std::string_view key, T absent) const {
    const std::string_view digits = text(key);
    if (digits.empty()) return absent;
    const char* const end = digits.data() + digits.size();
    const auto [rest, fault] = std::from_chars(digits.data(), end, absent);
    if (fault != std::errc{} || rest != end) fail(key);
    return absent;
  }

  [[noreturn]] void fail(std::string_view key) const {
    bad_file(preface_.path(),
             fmt::format("is damaged: its ImageJ description has {}={:?}", key, text(key)));
  }

 private:
  const Preface& preface_;
};

void read_axes(const Fields& fields, Stack& stack) {
  const std::string_view order = fields.text("order", "czt");
  if (order.size() != kCounts.size()) fields.fail("order");
  for (const char letter : order) {
    const std::size_t found = std::string_view("czt").find(static_cast<char>(letter | 0x20));
    if (found >= kCounts.size()) fields.fail("order");
    const auto& [axis, key] = kCounts[found];
    if (!stack.add_axis(axis, fields.number<std::int64_t>(key, 1))) fields.fail(key);
  }
  const std::int64_t images = fields.number("images", stack.plane_count());
  if (images == stack.plane_count()) return;
  if (stack.plane_count() > 1) fields.fail("images");
  stack = {};
  if (!stack.add_axis(kZ, images)) fields.fail("images");
}

// ImageJ leaves out a spacing of 1, which is also its default, and counts its origin in voxels.
void read_geometry(const Fields& fields, const Preface& preface, Stack& stack) {
  // Inches come from printing.
  const std::string_view unit =
      fields.text("unit") == "inch" ? std::string_view() : fields.text("unit");
  // ImageJ too takes centimetres as they are, where the description says "um".
  const double scale = unit == "um" && preface.resolution_unit == RESUNIT_CENTIMETER ? 1e4 : 1;
  stack.calibrate({length_in(std::abs(fields.number("spacing", 1.0)), fields.text("zunit", unit)),
                   length_in(scale / preface.resolution[0], fields.text("yunit", unit)),
                   length_in(scale / preface.resolution[1], unit)});
  stack.lacks_depth = fields.text("spacing").empty();
  Geometry& geometry = stack.geometry;
  for (int k = 0; k < 3 && geometry.calibrated(); ++k) {
    const std::string key = fmt::format("{}origin", "xyz"[k]);
    geometry.affine[k][3] -= fields.number(key, 0.0) * geometry.affine[k][k];
    if (!std::isfinite(geometry.affine[k][3])) fields.fail(key);
  }
  geometry.time_step = seconds_in(fields.number("finterval", 0.0), fields.text("tunit", "s"));
}

}  // namespace

std::optional<Stack> parse_imagej(const Preface& preface) {
  const std::string& text = preface.description;
  if (!text.starts_with("ImageJ=") && !text.starts_with("SCIFIO=")) return std::nullopt;
  const Fields fields(preface);
  Stack stack;
  read_axes(fields, stack);
  read_geometry(fields, preface, stack);
  stack.may_lack_directories = true;
  return stack;
}

std::string imagej_description(const ImageInfo& info, std::int64_t samples) {
  const Shape counts{info.shape[kT], info.shape[kZ], 1, 1, info.shape[kC] / samples};
  // The first version that had hyperstacks.
  std::string text = fmt::format("ImageJ=1.11a\nimages={}\n", sample_count(counts));
  for (const auto& [axis, key] : kCounts) {
    if (counts[axis] > 1) text += fmt::format("{}={}\n", key, counts[axis]);
  }
  if (sample_count(counts) > counts[kZ]) text += "hyperstack=true\n";
  if (counts[kC] > 1) text += "mode=grayscale\n";
  const Geometry& geometry = info.geometry;
  if (geometry.calibrated()) {
    const std::string_view unit = geometry.unit == Unit::um ? "micron" : name_of(geometry.unit);
    text += fmt::format("unit={}\nspacing={}\n", unit, geometry.spacing(kZ));
    for (int k = 0; k < 3 && is_upright(geometry); ++k) {
      const double origin = -geometry.affine[k][3] / geometry.affine[k][k];
      if (origin != 0) text += fmt::format("{}origin={}\n", "xyz"[k], origin);
    }
  }
  if (geometry.time_step > 0) text += fmt::format("finterval={}\n", geometry.time_step);
  return text;
}

}  // namespace voxmill::io::tiff
