#include "cli/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <vector>

#include "io/table_file.hpp"
#include "voxmill/io/files.hpp"
#include "voxmill/runtime/compute.hpp"
#include "voxmill/runtime/devices.hpp"

namespace voxmill::cli {
namespace {

constexpr std::array<std::string_view, 5> kFrames{"scanner", "aligned", "Talairach", "MNI",
                                                  "template"};

void add_geometry(const Image& image, std::vector<Row>& rows) {
  const Geometry& geometry = image.geometry();
  if (geometry.time_step > 0)
    rows.push_back({"time step", fmt::format("{:g} s", geometry.time_step)});
  if (!geometry.calibrated()) {
    rows.push_back({"spacing", "none"});
    return;
  }
  std::vector<double> spacing;
  for (const Axis axis : (image.axes() & kSpatialAxes).list()) {
    spacing.push_back(geometry.spacing(axis));
  }
  rows.push_back(
      {"spacing", fmt::format("{:g} {}", fmt::join(spacing, " "), name_of(geometry.unit))});
  rows.push_back({"world", fmt::format("LPS, {}", kFrames[static_cast<int>(geometry.frame)])});
  for (int row = 0; row < 3; ++row) {
    rows.push_back(
        {row == 0 ? "affine" : " ", fmt::format("{:12g}", fmt::join(geometry.affine[row], " "))});
  }
}

}  // namespace

std::string table_text(std::span<const Row> rows) {
  std::size_t width = 0;
  for (const Row& row : rows) width = std::max(width, row.name.size());
  std::string text;
  for (const Row& row : rows) {
    text += fmt::format("{:{}}{}\n", row.name, row.name.empty() ? 0 : width + 2, row.text);
  }
  return text;
}

std::string values_text(const Buffer& pixels) {
  return with_sample(pixels.type, [&](auto zero) {
    const std::span samples(pixels.data<decltype(zero)>(), sample_count(pixels.shape));
    return fmt::format("{}", fmt::join(samples, " "));
  });
}

std::string json_text(std::span<const std::pair<std::string, Image>> fields) {
  std::vector<std::string> members;
  for (const auto& [name, image] : fields) {
    std::string value = io::json_numbers(copy_pixels(image));
    if (!image.axes().empty()) value = fmt::format("[{}]", value);
    if (name.empty()) return value;
    members.push_back(fmt::format("\"{}\": {}", name, value));
  }
  return fmt::format("{{{}}}", fmt::join(members, ", "));
}

std::string info_text(const std::string& path) {
  const Image image = read(path);
  const ImageInfo& info = image.info();
  std::vector<Row> rows{
      {"file", path},
      {"format", std::string(*format_name(path))},
      {"axes", info.axes.letters()},
      {"shape", to_text(info.shape, info.axes)},
      {"type", fmt::format("{}{}", name_of(info.type), info.labels ? ", labels" : "")}};
  add_geometry(image, rows);
  return table_text(rows);
}

std::string devices_text() {
  std::vector<Row> rows;
  for (const DeviceInfo& device : devices()) {
    const double gigabytes = static_cast<double>(device.memory) / 1e9;
    rows.push_back({device.name, device.available
                                     ? fmt::format("{}, {:.1f} GB", device.description, gigabytes)
                                     : "off: " + device.description});
  }
  return table_text(rows);
}

void print(const std::string& text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0)
    return;
  throw fmt::system_error(errno, "cannot write to standard output");
}

}  // namespace voxmill::cli
