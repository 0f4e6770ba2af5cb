#include "io/zarr/bioformats.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <pugixml.hpp>

namespace voxmill::io::zarr {
namespace {

/// The attributes of "Pixels" for t, z, y and x.
constexpr std::array<const char*, 4> kSteps{"TimeIncrement", "PhysicalSizeZ", "PhysicalSizeY",
                                            "PhysicalSizeX"};

/// 0 for text that is no number.
template <class T>
T number_in(std::string_view text) {
  T number{};
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

}  // namespace

void add_calibration(const Store& store, Multiscale& image, const AxisOrder& axes) {
  const fs::path& folder = image.group.folder;
  if (image.group.format != 2 || !image.group.attributes.contains("multiscales") ||
      image.json().at("datasets").front().contains("coordinateTransformations")) {
    return;
  }
  const std::vector<Node> around = store.groups_around(folder);
  if (around.empty() || !around[0].attributes.contains("bioformats2raw.layout")) return;
  const fs::path file = around[0].folder / "OME" / "METADATA.ome.xml";
  if (std::error_code ignored; !fs::exists(file, ignored)) return;
  store.confine(file);
  const std::string text = read_text(file);
  pugi::xml_document document;
  if (!document.load_buffer(text.data(), text.size())) bad_file(file, "is damaged: it is not XML");
  pugi::xml_node series = document.document_element().child("Image");
  for (auto k = number_in<unsigned>(folder.filename().native()); k > 0 && !series.empty(); --k) {
    series = series.next_sibling("Image");
  }
  const pugi::xml_node pixels = series.child("Pixels");
  if (pixels.attribute(kSteps[kX]).empty()) return;

  Json listed;
  std::vector<double> steps;
  for (const std::optional<Axis> known : axes) {
    const Axis axis = known.value_or(kC);
    const std::string name = axis == kC ? "" : kSteps[axis];
    steps.push_back(number_in<double>(pixels.attribute(name.c_str()).value()));
    Json& entry = listed.emplace_back(Json::object());
    if (steps.back() > 0) {
      entry["unit"] = pixels.attribute((name + "Unit").c_str()).as_string(axis == kT ? "s" : "um");
    }
  }
  Json& multiscale = image.group.attributes["multiscales"].at(image.number);
  multiscale["axes"] = listed;
  Extents finest;
  const std::vector<fs::path> paths = image.level_paths();
  for (std::size_t k = 0; k < paths.size(); ++k) {
    const Extents shape = read_layout(store.node(folder / paths[k])).shape;
    if (k == 0) finest = shape;
    Json scale{{"type", "scale"}};
    for (std::size_t d = 0; d < std::min({shape.size(), finest.size(), steps.size()}); ++d) {
      // Levels are halves, rounded down.
      const double ratio = static_cast<double>(finest[d]) / static_cast<double>(shape[d]);
      scale["scale"].push_back(steps[d] * std::exp2(std::floor(std::log2(ratio) + 0.25)));
    }
    multiscale["datasets"][k]["coordinateTransformations"] = Json::array({scale});
  }
}

}  // namespace voxmill::io::zarr
