#include "cli/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <vector>

#include "io/table_file.hpp"
#include "voxmill/runtime/compute.hpp"
#include "voxmill/runtime/devices.hpp"

namespace voxmill::cli {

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

std::string json_text(const Printed& result) {
  if (result.table) {
    std::string text = to_json(*result.table);
    text.pop_back();
    return text;
  }
  std::vector<std::string> members;
  for (const auto& [name, image] : result.fields) {
    std::string value = io::json_numbers(copy_pixels(image));
    if (!image.axes().empty()) value = fmt::format("[{}]", value);
    if (name.empty()) return value;
    members.push_back(fmt::format("\"{}\": {}", name, value));
  }
  return fmt::format("{{{}}}", fmt::join(members, ", "));
}

std::string results_text(std::span<const Printed> results, bool as_json) {
  std::vector<Row> rows;
  for (const Printed& result : results) {
    if (as_json) {
      rows.push_back({"", json_text(result)});
    } else if (result.table) {
      rows.push_back({"", to_csv(*result.table)});
      rows.back().text.pop_back();
    } else {
      for (const auto& [name, image] : result.fields)
        rows.push_back({name, values_text(copy_pixels(image))});
    }
  }
  return table_text(rows);
}

std::string on_one_line(const std::string& text) {
  const bool is_plain = std::ranges::all_of(text, [](unsigned char code) { return code >= ' '; });
  return is_plain ? text : fmt::format("{:?}", text);
}

std::string error_line(std::string message) {
  std::ranges::replace(message, '\n', ' ');
  return fmt::format("voxmill: {}\n", message);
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
