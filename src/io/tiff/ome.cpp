// OME-TIFF's description: XML that gives the order of the axes and the page of each plane.
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <pugixml.hpp>
#include <set>

#include "io/format.hpp"
#include "io/tiff/stack.hpp"

namespace voxmill::io::tiff {
namespace {

namespace fs = std::filesystem;

// In the order of `PixelType`. The sink refuses integers of 64 bits.
constexpr std::array<std::string_view, 11> kTypes{
    "uint8", "uint8", "int8", "uint16", "int16", "uint32", "int32", "", "", "float", "double"};

char letter_of(Axis axis) { return "TZYXC"[axis]; }

bool is_named(const pugi::xml_node& node, std::string_view name) {
  const std::string_view whole = node.name();
  return whole.substr(whole.find(':') + 1) == name;  // Without the prefix of a namespace.
}

std::vector<pugi::xml_node> children(const pugi::xml_node& parent, std::string_view name) {
  std::vector<pugi::xml_node> found;
  for (const pugi::xml_node& node : parent) {
    if (is_named(node, name)) found.push_back(node);
  }
  return found;
}

[[noreturn]] void damaged(const fs::path& path, std::string_view fault) {
  bad_file(path, fmt::format("is damaged: its OME-XML {}", fault));
}

std::int64_t whole_number(const pugi::xml_node& node, const std::string& name, int absent = 0) {
  return node.attribute(name.c_str()).as_int(absent);
}

/// 0 if absent. pugixml's own conversion would depend on the locale.
double real_number(const pugi::xml_node& node, const std::string& name) {
  const std::string_view text = node.attribute(name.c_str()).value();
  double value = 0;
  const char* const end = text.data() + text.size();
  return std::from_chars(text.data(), end, value).ptr == end ? value : 0;
}

/// The one image's Pixels element.
pugi::xml_node find_pixels(const pugi::xml_node& root, const fs::path& path) {
  const auto images = children(root, "Image");
  if (images.size() > 1) {
    bad_file(path, fmt::format("holds {} images, but Voxmill reads files of one", images.size()));
  }
  const auto pixels = images.empty() ? images : children(images[0], "Pixels");
  std::set<std::string_view> files;
  if (const auto own = root.attribute("UUID")) files.insert(own.value());
  for (const auto& data : pixels.empty() ? pixels : children(pixels[0], "TiffData")) {
    for (const auto& file : children(data, "UUID")) files.insert(file.child_value());
  }
  if (files.size() > 1 || !children(root, "BinaryOnly").empty()) {
    bad_file(path, "is one part of an OME-TIFF of several files, which Voxmill cannot read");
  }
  if (pixels.empty()) damaged(path, "describes no image");
  if (root.find_node([](const pugi::xml_node& node) { return is_named(node, "Modulo"); })) {
    bad_file(path, "folds more axes into z, c or t (OME's Modulo), but an image has only tzyxc");
  }
  return pixels[0];
}

void read_axes(const pugi::xml_node& pixels, const Preface& preface, Stack& stack) {
  const Shape& page = preface.page.shape;
  const std::string_view order = pixels.attribute("DimensionOrder").value();
  if (order.size() != 5 || !order.starts_with("XY")) damaged(preface.path, "has no DimensionOrder");
  for (const char letter : order) {
    const std::size_t found = std::string_view("TZYXC").find(letter);
    if (found >= kAxisCount) damaged(preface.path, "has an invalid DimensionOrder");
    const auto axis = static_cast<Axis>(found);
    const std::int64_t size = whole_number(pixels, fmt::format("Size{}", letter));
    const bool fits = axis == kY || axis == kX
                          ? size == page[axis]
                          : size % page[axis] == 0 && stack.add_axis(axis, size / page[axis]);
    if (!fits) {
      damaged(preface.path, fmt::format("has Size{} {}, unlike its pages", letter, size));
    }
  }
}

void assign_pages(const pugi::xml_node& pixels, const fs::path& path, std::int64_t directories,
                  Stack& stack) {
  const auto runs = children(pixels, "TiffData");
  if (runs.empty()) return;
  const std::int64_t planes = stack.plane_count();
  const auto incomplete = [&] {
    bad_file(path, fmt::format("is incomplete: it lacks some of the {} planes that its OME-XML "
                               "describes",
                               planes));
  };
  if (planes > directories) incomplete();
  stack.pages.assign(planes, -1);
  for (const pugi::xml_node& run : runs) {
    Index first{};
    for (const Axis axis : {kT, kZ, kC}) {
      first[axis] = whole_number(run, fmt::format("First{}", letter_of(axis)));
      if (first[axis] < 0 || first[axis] >= stack.counts[axis]) {
        damaged(path, "places a page outside the image");
      }
    }
    const std::int64_t page = whole_number(run, "IFD");
    const std::int64_t plane = stack.plane_at(first);
    const std::int64_t count = whole_number(run, "PlaneCount", run.attribute("IFD") ? 1 : planes);
    for (std::int64_t k = 0; k < std::min(count, planes - plane); ++k) {
      if (page < 0 || page + k >= directories) incomplete();
      if (stack.pages[plane + k] >= 0) damaged(path, "gives a plane two pages");
      stack.pages[plane + k] = page + k;
    }
  }
  if (std::ranges::count(stack.pages, -1) > 0) incomplete();
}

void read_geometry(const pugi::xml_node& pixels, Stack& stack) {
  const auto spacing = [&](Axis axis) {
    const std::string name = fmt::format("PhysicalSize{}", letter_of(axis));
    return length_in(real_number(pixels, name),
                     pixels.attribute((name + "Unit").c_str()).as_string("um"));
  };
  stack.calibrate({spacing(kZ), spacing(kY), spacing(kX)});
  stack.geometry.time_step = seconds_in(real_number(pixels, "TimeIncrement"),
                                        pixels.attribute("TimeIncrementUnit").as_string("s"));
}

}  // namespace

std::optional<Stack> parse_ome(const Preface& preface, std::int64_t directories) {
  const std::string& text = preface.description;
  if (text.find("<OME") == text.npos && text.find(":OME") == text.npos) return std::nullopt;
  pugi::xml_document document;
  const pugi::xml_parse_result parsed = document.load_buffer(text.data(), text.size());
  if (!is_named(document.document_element(), "OME")) return std::nullopt;
  if (!parsed) damaged(preface.path, fmt::format("is invalid ({})", parsed.description()));

  const pugi::xml_node pixels = find_pixels(document.document_element(), preface.path);
  Stack stack;
  read_axes(pixels, preface, stack);
  assign_pages(pixels, preface.path, directories, stack);
  read_geometry(pixels, stack);
  return stack;
}

// It holds numbers and fixed words only, so nothing needs escaping.
std::string ome_description(const ImageInfo& info, std::int64_t samples) {
  std::string text = fmt::format(
      R"(<?xml version="1.0" encoding="UTF-8"?>)"
      R"(<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" Creator="Voxmill">)"
      R"(<Image ID="Image:0"><Pixels ID="Pixels:0" DimensionOrder="XYCZT" Type="{}" )"
      R"(BigEndian="false" Interleaved="{}")",
      kTypes[static_cast<int>(info.type)], samples > 1);
  const Geometry& geometry = info.geometry;
  for (const Axis axis : kAllAxes) {
    const char letter = letter_of(axis);
    text += fmt::format(R"( Size{}="{}")", letter, info.shape[axis]);
    if (!geometry.calibrated() || !kSpatialAxes.has(axis)) continue;
    text += fmt::format(R"( PhysicalSize{}="{}")", letter, geometry.spacing(axis));
    if (geometry.unit == Unit::um) continue;  // The default, whose name is not ASCII.
    text += fmt::format(R"( PhysicalSize{}Unit="{}")", letter, name_of(geometry.unit));
  }
  if (geometry.time_step > 0) text += fmt::format(R"( TimeIncrement="{}")", geometry.time_step);
  text += '>';
  const std::int64_t channels = info.shape[kC] / samples;
  for (std::int64_t c = 0; c < channels; ++c) {
    text += fmt::format(R"(<Channel ID="Channel:0:{}" SamplesPerPixel="{}"/>)", c, samples);
  }
  return text + fmt::format(R"(<TiffData IFD="0" PlaneCount="{}"/></Pixels></Image></OME>)",
                            info.shape[kT] * info.shape[kZ] * channels);
}

}  // namespace voxmill::io::tiff
