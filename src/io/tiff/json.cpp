// The two fields that are JSON: tifffile's description of an array, and Voxmill's note.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "io/format.hpp"
#include "io/geometry_text.hpp"
#include "io/tiff/stack.hpp"

namespace voxmill::io::tiff {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kNoteStart = "Voxmill ";
// Early versions of tifffile wrote the shape alone, as a tuple.
constexpr std::string_view kOldStart = "shape=(";

/// Python writes NaN and Infinity, which JSON does not have, into the metadata that users add.
Json parse_leniently(std::string text) {
  if (text.starts_with(kOldStart)) {
    const std::size_t end = text.find_last_not_of(",) ") + 1;
    text = fmt::format(R"({{"shape": [{}]}})", text.substr(0, end).erase(0, kOldStart.size()));
  }
  for (const std::string_view word : {"NaN", "Infinity"}) {
    for (std::size_t at = 0; (at = text.find(word, at)) != text.npos;) {
      text.replace(at, word.size(), word.size(), '9');
    }
  }
  return Json::parse(text, nullptr, false);
}

/// An array's axes, from the slowest, by tifffile's letters. Q is one without a name.
struct Dimension {
  char letter;
  std::int64_t length;
};

/// Those that are longer than 1. Nothing if the description is not tifffile's.
std::optional<std::vector<Dimension>> dimensions_of(const Json& json, Axes& named) {
  if (!json.is_object() || !json.contains("shape") || !json["shape"].is_array()) {
    return std::nullopt;
  }
  const Json& shape = json["shape"];
  std::string letters(shape.size(), 'Q');
  if (json.contains("axes") && json["axes"].is_string()) letters = json["axes"];
  if (letters.size() != shape.size()) return std::nullopt;
  std::vector<Dimension> dimensions;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (!shape[i].is_number_integer()) return std::nullopt;
    const char letter = letters[i] == 'I' ? 'Q' : static_cast<char>(letters[i] & ~0x20);
    if (shape[i] != 1) dimensions.push_back({letter, shape[i]});
    const std::size_t axis = std::string_view("TZYXC").find(letter);
    if (axis < kAxisCount) named.set(static_cast<Axis>(axis), true);
  }
  return dimensions;
}

bool add_by_name(const std::vector<Dimension>& dimensions, Stack& stack) {
  return std::all_of(dimensions.rbegin(), dimensions.rend(), [&](const Dimension& dimension) {
    constexpr std::array kAxes{kT, kZ, kZ, kC, kC};
    const std::size_t found = std::string_view("TZQCS").find(dimension.letter);
    return found < kAxes.size() && stack.add_axis(kAxes[found], dimension.length);
  });
}

bool add_in_order(const std::vector<Dimension>& dimensions, const Page& page, Stack& stack) {
  constexpr std::array kAxes{kT, kZ, kC};
  if (dimensions.size() > (page.shape[kC] > 1 ? 2 : 3)) return false;
  // The user's names expect an array's third axis before y and x.
  stack = dimensions.size() == 3 ? Stack{.order = {kT, kZ, kC, kY, kX}} : Stack{};
  for (std::size_t i = dimensions.size(); i-- > 0;) {
    if (!stack.add_axis(kAxes[i], dimensions[i].length)) return false;
  }
  return true;
}

}  // namespace

std::optional<Stack> parse_shaped(const Preface& preface, bool renames) {
  const Json json = parse_leniently(preface.description);
  Stack stack;
  auto dimensions = dimensions_of(json, stack.axes);
  if (!dimensions) return std::nullopt;
  std::string letters;
  for (const Dimension& dimension : *dimensions) letters += dimension.letter;
  const auto fail = [&](std::string_view advice) {
    bad_file(preface.path(),
             fmt::format("holds an array of shape {} whose axes, {:?}, do not tell t, z and c "
                         "apart; {}",
                         json["shape"].dump(), letters, advice));
  };

  const Page& page = preface.page;
  const bool is_planar = page.block[kC] < page.shape[kC];
  for (const Axis axis : is_planar ? std::array{kX, kY, kC} : std::array{kC, kX, kY}) {
    if (page.shape[axis] == 1) continue;
    // Another program has copied the description to an image of another shape.
    if (dimensions->empty() || dimensions->back().length != page.shape[axis]) return std::nullopt;
    const std::string_view fitting = axis == kC ? "QSC" : axis == kY ? "QY" : "QX";
    if (fitting.find(dimensions->back().letter) == fitting.npos)
      fail("open it with tifffile and asimage");
    dimensions->pop_back();
  }
  if (!add_by_name(*dimensions, stack) && !(renames && add_in_order(*dimensions, page, stack))) {
    fail("name them with axes, such as \"czyx\"");
  }
  stack.may_lack_directories = json.contains("truncated");
  return stack;
}

std::int64_t pages_of_array(const Preface& preface) {
  const Json json = parse_leniently(preface.description);
  Axes named;
  const auto dimensions = dimensions_of(json, named);
  if (!dimensions) return 0;
  if (json.contains("truncated")) return 1;
  const Shape& page = preface.page.shape;
  double samples = 1;
  for (const Dimension& dimension : *dimensions) samples *= dimension.length;
  const double pages = samples / (static_cast<double>(page[kY]) * page[kX] * page[kC]);
  // Planes that were appended one by one are a stack.
  return pages > 1 && pages <= kMostPages && pages == std::floor(pages) ? std::llround(pages) : 0;
}

std::string make_note(const ImageInfo& info, const Note& extra) {
  Json note{{"axes", info.axes.letters()}, {"shape", info.shape}};
  if (info.geometry.calibrated()) note["geometry"] = geometry_to_text(info.geometry);
  if (info.geometry.time_step > 0) note["time_step"] = info.geometry.time_step;
  if (info.labels) note["labels"] = true;
  if (extra.picks) note["picks"] = true;
  return std::string(kNoteStart) + note.dump();
}

std::optional<Note> apply_note(const Preface& preface, ImageInfo& info) {
  if (!preface.software.starts_with(std::string(kNoteStart) + '{')) return std::nullopt;
  try {
    const Json note = Json::parse(preface.software.substr(kNoteStart.size()));
    if (note.at("shape").get<Shape>() != info.shape) return std::nullopt;  // It was copied.
    const std::string letters = note.at("axes");
    for (const Axis axis : kAllAxes) {
      info.axes.set(axis, info.shape[axis] > 1 || letters.find(kAxisLetters[axis]) != letters.npos);
    }
    info.geometry = {};
    if (note.contains("geometry")) {
      info.geometry = geometry_from_text(note["geometry"], preface.path());
    }
    info.geometry.time_step = seconds_in(note.value("time_step", 0.0), "s");
    info.labels = note.value("labels", false);
    return Note{note.value("picks", false)};
  } catch (const Json::exception&) {
    bad_file(preface.path(), "is damaged: its geometry is invalid");
  }
}

}  // namespace voxmill::io::tiff
