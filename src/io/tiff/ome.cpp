// OME-TIFF's description: XML that gives each image's axes, and the file and page of each plane.
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <pugixml.hpp>
#include <set>

#include "core/folder.hpp"
#include "io/format.hpp"
#include "io/tiff/stack.hpp"

namespace voxmill::io::tiff {
namespace {

namespace fs = std::filesystem;

// Of a companion file.
constexpr std::int64_t kMostXmlBytes = 256 << 20;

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

pugi::xml_node child(const pugi::xml_node& parent, std::string_view name) {
  return parent.find_child([&](const pugi::xml_node& node) { return is_named(node, name); });
}

/// False if the text is not OME-XML.
bool load(std::string_view text, const fs::path& path, pugi::xml_document& document) {
  if (text.find("<OME") == text.npos && text.find(":OME") == text.npos) return false;
  const pugi::xml_parse_result parsed = document.load_buffer(text.data(), text.size());
  if (!is_named(document.document_element(), "OME")) return false;
  if (!parsed) damaged(path, fmt::format("is invalid ({})", parsed.description()));
  return true;
}

/// The files of a data set, which are opened as they are needed.
class Parts {
 public:
  Parts(File& own, std::string_view uuid, bool allow_outside)
      : own_(own), uuid_(uuid), allow_outside_(allow_outside) {}

  const fs::path& path() const { return own_.path(); }
  fs::path path_of(const std::string& name) {
    if (!within_) within_.emplace(path().parent_path(), allow_outside_);
    return within_->path_of(name);
  }
  /// A file may have been renamed, so if it has no UUID it is taken for the only one that is named.
  void adopt_only_file(const std::vector<pugi::xml_node>& images) {
    std::set<std::string_view> named;
    for (const pugi::xml_node& image : images) {
      for (const pugi::xml_node& run : children(child(image, "Pixels"), "TiffData")) {
        if (const pugi::xml_node uuid = child(run, "UUID")) named.insert(uuid.child_value());
      }
    }
    if (uuid_.empty() && named.size() == 1) uuid_ = *named.begin();
  }
  bool is_own(const pugi::xml_node& run) const {
    const pugi::xml_node uuid = child(run, "UUID");
    if (!uuid) return true;
    return uuid_.empty() ? path().filename() == uuid.attribute("FileName").value()
                         : uuid_ == uuid.child_value();
  }
  const Pages& pages_of(const pugi::xml_node& run) {
    if (is_own(run)) return own_.pages;
    const std::string name = child(run, "UUID").attribute("FileName").value();
    if (name.empty()) damaged(path(), "places a plane in another file, but does not name it");
    const auto [found, is_new] = others_.try_emplace(name);
    if (is_new) found->second = File(path_of(name)).pages;
    return found->second;
  }

 private:
  File& own_;
  std::string uuid_;
  bool allow_outside_;
  std::optional<os::Confinement> within_;
  std::map<std::string, Pages> others_;
};

/// The XML of a part that only says where it is: in another part, or in a file of its own.
void load_shared(const fs::path& path, pugi::xml_document& document) {
  std::string text;
  if (has_extension(path, ".ome") || has_extension(path, ".xml")) {
    const os::InputFile file(path);
    if (file.size() > kMostXmlBytes) damaged(path, "is larger than 256 MB");
    text.resize(file.size());
    file.read(0, std::as_writable_bytes(std::span(text)));
  } else {
    Reader reader(std::make_shared<os::InputFile>(path));
    text = Directory(reader, reader.first_directory()).text(TIFFTAG_IMAGEDESCRIPTION);
  }
  if (!load(text, path, document)) damaged(path, "is missing");
}

/// If only one image has planes in this file, the others need not be asked about.
pugi::xml_node choose_pixels(const std::vector<pugi::xml_node>& images, const Parts& parts,
                             const Request& request) {
  std::vector<Request::Series> series;
  std::vector<std::size_t> own;
  for (const pugi::xml_node& image : images) {
    const pugi::xml_node pixels = child(image, "Pixels");
    const auto is_own = [&](const pugi::xml_node& run) { return parts.is_own(run); };
    if (std::ranges::any_of(children(pixels, "TiffData"), is_own)) own.push_back(series.size());
    Shape shape{};
    Axes axes{kY, kX};
    for (const Axis axis : kAllAxes) {
      shape[axis] = whole_number(pixels, fmt::format("Size{}", letter_of(axis)));
      if (shape[axis] > 1) axes.set(axis, true);
    }
    series.push_back({image.attribute("Name").value(),
                      fmt::format("{} {}", to_text(shape, axes), axes.letters())});
  }
  const auto usual = own.size() == 1 ? std::optional(own[0]) : std::nullopt;
  return child(images[request.choose(parts.path(), series, usual)], "Pixels");
}

void read_axes(const pugi::xml_node& pixels, const fs::path& path, const Shape& page,
               Stack& stack) {
  const std::string_view order = pixels.attribute("DimensionOrder").value();
  if (order.size() != 5 || !order.starts_with("XY")) damaged(path, "has no DimensionOrder");
  for (const char letter : order) {
    const std::size_t found = std::string_view("TZYXC").find(letter);
    if (found >= kAxisCount) damaged(path, "has an invalid DimensionOrder");
    const auto axis = static_cast<Axis>(found);
    const std::int64_t size = whole_number(pixels, fmt::format("Size{}", letter));
    // Some programs count red, green and blue as one channel.
    const std::int64_t samples = size == 1 ? 1 : std::max<std::int64_t>(page[axis], 1);
    const bool fits = axis == kY || axis == kX
                          ? size == page[axis]
                          : size % samples == 0 && stack.add_axis(axis, size / samples);
    if (!fits) damaged(path, fmt::format("has Size{} {}, unlike its pages", letter, size));
  }
}

[[noreturn]] void incomplete(const fs::path& path, std::string_view how_many) {
  bad_file(path,
           fmt::format("is incomplete: it lacks {} planes that its OME-XML describes", how_many));
}

void assign_pages(const std::vector<pugi::xml_node>& runs, Parts& parts, Stack& stack) {
  const fs::path& path = parts.path();
  const std::int64_t planes = stack.plane_count();
  const std::string some = fmt::format("some of the {}", planes);
  if (planes > kMostPages) incomplete(path, some);
  stack.pages.resize(planes);
  for (const pugi::xml_node& run : runs) {
    Index first{};
    for (const Axis axis : {kT, kZ, kC}) {
      first[axis] = whole_number(run, fmt::format("First{}", letter_of(axis)));
      if (first[axis] < 0 || first[axis] >= stack.counts[axis]) {
        damaged(path, "places a page outside the image");
      }
    }
    const Pages& pages = parts.pages_of(run);
    const std::int64_t page = whole_number(run, "IFD");
    const std::int64_t plane = stack.plane_at(first);
    const std::int64_t count =
        whole_number(run, "PlaneCount", run.attribute("IFD") ? 1 : std::ssize(pages));
    for (std::int64_t k = 0; k < std::min(count, planes - plane); ++k) {
      if (page < 0 || page + k >= std::ssize(pages)) incomplete(path, some);
      if (stack.pages[plane + k]) damaged(path, "gives a plane two pages");
      stack.pages[plane + k] = pages[page + k];
    }
  }
  if (std::ranges::count(stack.pages, nullptr) > 0) incomplete(path, some);
}

Length length_of(const pugi::xml_node& node, const std::string& name, const char* usual_unit) {
  return length_in(real_number(node, name),
                   node.attribute((name + "Unit").c_str()).as_string(usual_unit));
}

/// From the positions of the stage, if they are evenly spaced.
Length distance_of_slices(const pugi::xml_node& pixels) {
  std::map<std::int64_t, Length> heights;
  for (const pugi::xml_node& plane : children(pixels, "Plane")) {
    if (whole_number(plane, "TheT") != 0 || whole_number(plane, "TheC") != 0) continue;
    heights[whole_number(plane, "TheZ")] = length_of(plane, "PositionZ", "");
  }
  if (heights.size() < 2) return {};
  const auto [first, lowest] = *heights.begin();
  const auto [last, highest] = *heights.rbegin();
  const double step = (highest.value - lowest.value) / (last - first);
  for (const auto& [z, height] : heights) {
    const double off = height.value - lowest.value - step * (z - first);
    if (height.unit != lowest.unit || std::abs(off) > 0.1 * std::abs(step)) return {};
  }
  return {std::abs(step), lowest.unit};
}

void read_geometry(const pugi::xml_node& pixels, Stack& stack) {
  const Length depth = length_of(pixels, "PhysicalSizeZ", "um");
  stack.calibrate({depth.value > 0 ? depth : distance_of_slices(pixels),
                   length_of(pixels, "PhysicalSizeY", "um"),
                   length_of(pixels, "PhysicalSizeX", "um")});
  stack.geometry.time_step = seconds_in(real_number(pixels, "TimeIncrement"),
                                        pixels.attribute("TimeIncrementUnit").as_string("s"));
}

}  // namespace

std::optional<Stack> parse_ome(File& file, const Preface& preface, const Request& request) {
  const fs::path& path = file.path();
  pugi::xml_document document;
  if (!load(preface.description, path, document)) return std::nullopt;
  Parts parts(file, document.document_element().attribute("UUID").value(),
              request.options.allow_outside);
  if (const pugi::xml_node link = child(document.document_element(), "BinaryOnly")) {
    load_shared(parts.path_of(link.attribute("MetadataFile").value()), document);
  }
  const auto images = children(document.document_element(), "Image");
  if (images.empty()) damaged(path, "describes no image");
  if (!request.options.axes &&
      document.find_node([](const pugi::xml_node& node) { return is_named(node, "Modulo"); })) {
    bad_file(path,
             "folds more axes into z, c or t (OME's Modulo); pass axes to read them as they lie");
  }
  parts.adopt_only_file(images);

  const pugi::xml_node pixels = choose_pixels(images, parts, request);
  const auto runs = children(pixels, "TiffData");
  Stack stack;
  if (runs.empty()) {
    if (images.size() > 1) damaged(path, "gives that image no pages");
    read_axes(pixels, path, preface.page.shape, stack);
    stack.pages = file.images;
  } else {
    const Pages& pages = parts.pages_of(runs[0]);
    const auto first = static_cast<std::size_t>(whole_number(runs[0], "IFD"));
    if (first >= pages.size()) incomplete(path, "the");
    read_axes(pixels, path, pages[first]->shape, stack);
    assign_pages(runs, parts, stack);
  }
  read_geometry(pixels, stack);
  return stack;
}

}  // namespace voxmill::io::tiff
