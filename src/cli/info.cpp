#include "cli/info.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <utility>

#include "cli/parse.hpp"
#include "cli/report.hpp"
#include "io/format.hpp"
#include "io/geometry_text.hpp"
#include "io/options.hpp"

namespace voxmill::cli {
namespace {

using Json = nlohmann::ordered_json;

struct Summary {
  std::string path;
  std::string_view format;
  io::Contents contents;
  /// None if a series must be chosen first.
  std::optional<Image> image;
};

Summary summarise(const Call& read, const std::string& path) {
  std::vector<Argument> arguments(read.values.size());
  for (std::size_t i = 1; i < arguments.size(); ++i) {
    if (!read.values[i]) continue;
    const bool is_image = read.step->parameters[i].kind == Parameter::Kind::image;
    arguments[i] = is_image ? Argument{voxmill::read(*read.values[i])} : Argument{*read.values[i]};
  }
  arguments[0] = {path};
  Summary summary{path};
  const auto list = [&] {
    const ReadOptions options = io::to_read_options(arguments);
    const io::Format& format = io::format_to_read(path, options);
    summary.format = format.name;
    if (format.contents != nullptr) summary.contents = format.contents(path, options);
  };
  try {
    summary.image = std::get<Image>(read.step->call(arguments));
  } catch (const Error& error) {
    // Only the want of a choice gives way to the list of series.
    if (read.value("series") || std::string_view(error.what()).find("series") == std::string::npos)
      throw;
    const std::exception_ptr fault = std::current_exception();
    try {
      list();
    } catch (const Error&) {
      std::rethrow_exception(fault);
    }
    if (summary.contents.series.size() < 2) throw;
    return summary;
  }
  io::in_step("read", list);
  return summary;
}

std::vector<double> spacing_of(const Image& image) {
  std::vector<double> spacing;
  for (const Axis axis : (image.axes() & kSpatialAxes).list())
    spacing.push_back(image.geometry().spacing(axis));
  return spacing;
}

void add_image(const Image& image, std::vector<Row>& rows) {
  const ImageInfo& info = image.info();
  const Geometry& geometry = info.geometry;
  rows.push_back({"axes", info.axes.letters()});
  rows.push_back({"shape", to_text(info.shape, info.axes)});
  rows.push_back({"type", fmt::format("{}{}", name_of(info.type), info.labels ? ", labels" : "")});
  if (geometry.time_step > 0)
    rows.push_back({"time step", fmt::format("{:g} s", geometry.time_step)});
  if (!geometry.calibrated()) return rows.push_back({"spacing", "none"});
  rows.push_back({"spacing", fmt::format("{:g} {}", fmt::join(spacing_of(image), " "),
                                         name_of(geometry.unit))});
  rows.push_back(
      {"world", fmt::format("LPS, {}", io::kFrameNames[static_cast<int>(geometry.frame)])});
  for (int row = 0; row < 3; ++row) {
    rows.push_back(
        {row == 0 ? "affine" : " ", fmt::format("{:12g}", fmt::join(geometry.affine[row], " "))});
  }
}

std::string plain_text(const Summary& summary) {
  std::vector<Row> rows{{"file", on_one_line(summary.path)},
                        {"format", std::string(summary.format)}};
  if (summary.image) add_image(*summary.image, rows);
  const auto& [series, levels] = summary.contents;
  if (levels > 1) rows.push_back({"levels", std::to_string(levels)});
  if (series.size() < 2) return table_text(rows);
  for (const auto& [name, text] : series)
    rows.push_back({"series", on_one_line(fmt::format("{}: {}", name, text))});
  return table_text(rows);
}

std::string as_json_text(const Summary& summary) {
  Json json{{"file", summary.path}, {"format", summary.format}};
  if (const std::optional<Image>& image = summary.image) {
    const Geometry& geometry = image->geometry();
    const auto if_calibrated = [&](Json value) {
      return geometry.calibrated() ? std::move(value) : Json();
    };
    json["axes"] = image->axes().letters();
    json["shape"] = image->shape();
    json["dtype"] = name_of(image->dtype());
    json["labels"] = image->info().labels;
    json["spacing"] = if_calibrated(spacing_of(*image));
    json["unit"] = if_calibrated(name_of(geometry.unit));
    json["affine"] = if_calibrated(geometry.affine);
    json["frame"] = if_calibrated(io::kFrameNames[static_cast<int>(geometry.frame)]);
    json["time_step"] = geometry.time_step > 0 ? Json(geometry.time_step) : Json();
  }
  json["levels"] = summary.contents.levels;
  json["series"] = Json::array();
  for (const auto& [name, text] : summary.contents.series)
    json["series"].push_back({{"name", name}, {"description", text}});
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace

std::string json_string(const std::string& text) {
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

void print_info(std::span<const std::string> words, bool as_json) {
  std::vector<std::string> step{"read"};
  std::ranges::remove_copy(words, std::back_inserter(step), "--json");
  as_json |= step.size() <= words.size();
  if (step.size() == 1) throw ValueError("info: the name of a file is missing");
  Call read = parse_call(step);
  read.files.insert(read.files.begin(), *read.value("path"));

  std::size_t printed = 0;
  for (const std::string& path : read.files) {
    try {
      const Summary summary = summarise(read, path);
      print(as_json ? as_json_text(summary) : (printed > 0 ? "\n" : "") + plain_text(summary));
      ++printed;
    } catch (const Cancelled&) {
      throw;
    } catch (const Error& error) {
      if (read.files.size() == 1) throw;
      std::fputs(error_line(error.what()).c_str(), stderr);
    }
  }
  if (const std::size_t count = read.files.size(); printed < count)
    throw Error(fmt::format("info: {} of {} files failed", count - printed, count));
}

}  // namespace voxmill::cli
