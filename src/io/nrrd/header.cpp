#include "io/nrrd/header.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/format.hpp"
#include "io/text/data_files.hpp"

namespace voxmill::io::nrrd {
namespace {

using text::Fields;

constexpr std::size_t kMostDimensions = 16;
constexpr std::size_t kMostCoordinates = 8;

/// Folded, in the order of `PixelType`.
constexpr std::array<std::string_view, 11> kTypeNames{
    "",
    "uint8 uint8_t uchar unsignedchar",
    "int8 int8_t signedchar char",
    "uint16 uint16_t ushort unsignedshort unsignedshortint",
    "int16 int16_t short shortint signedshort signedshortint",
    "uint32 uint32_t uint unsignedint",
    "int32 int32_t int signedint",
    "uint64 uint64_t ulonglong unsignedlonglong unsignedlonglongint",
    "int64 int64_t longlong longlongint signedlonglong signedlonglongint",
    "float",
    "double"};

struct NamedSpace {
  std::string_view name;
  std::array<double, 3> signs;
  std::size_t rank = 3;
};

// A space without anatomy keeps its coordinates, as in ITK.
constexpr std::array<NamedSpace, 11> kSpaces{{{"rightanteriorsuperior", {-1, -1, 1}},
                                              {"ras", {-1, -1, 1}},
                                              {"leftanteriorsuperior", {1, -1, 1}},
                                              {"las", {1, -1, 1}},
                                              {"leftposteriorsuperior", {1, 1, 1}},
                                              {"lps", {1, 1, 1}},
                                              {"scannerxyz", {1, 1, 1}},
                                              {"3drighthanded", {1, 1, 1}},
                                              {"3dlefthanded", {1, 1, 1}},
                                              {"rightup", {1, 1, 1}, 2},
                                              {"rightdown", {1, 1, 1}, 2}}};

/// The numbers between a pair of brackets. With twice as many as the space has coordinates, every
/// other comma is a decimal one.
std::optional<Point> parse_point(std::string_view inside, std::size_t rank) {
  const std::vector<std::string_view> parts = text::split(inside, ", \t");
  const bool has_decimal_commas = parts.size() == 2 * rank;
  if (parts.size() != rank && !has_decimal_commas) return std::nullopt;
  Point point;
  for (std::size_t i = 0; i < rank; ++i) {
    const auto number =
        has_decimal_commas
            ? text::parse<double>(fmt::format("{}.{}", parts[2 * i], parts[2 * i + 1]))
            : text::parse<double>(parts[i]);
    if (!number) return std::nullopt;
    point.push_back(*number);
  }
  if (std::ranges::all_of(point, [](double part) { return std::isnan(part); })) return Point{};
  if (!std::ranges::all_of(point, [](double part) { return std::isfinite(part); })) return {};
  return point;
}

}  // namespace

std::string_view Text::value_of(std::string_view key) const {
  const auto pair = std::ranges::find(pairs, key, &Pair::key);
  return pair == pairs.end() ? std::string_view() : text::trimmed(pair->value);
}

Text read_text(text::Reader& reader, const std::filesystem::path& path) {
  const std::string magic = reader.line().value_or("");
  if (!magic.starts_with("NRRD00")) bad_file(path, "is not a NRRD file");
  Text header{Fields(path)};
  for (auto line = reader.line(); line && !line->empty(); line = reader.line()) {
    if (line->starts_with('#')) continue;
    if (const auto sign = line->find(":="); sign < line->find(": ")) {
      header.pairs.push_back({line->substr(0, sign), line->substr(sign + 2)});
      continue;
    }
    const auto colon = line->find(':');
    if (colon == std::string::npos) {
      bad_file(path, fmt::format("is damaged: the line {} is not \"field: value\"",
                                 text::excerpt(*line)));
    }
    const std::string name = line->substr(0, colon);
    const std::string_view value = text::trimmed(std::string_view(*line).substr(colon + 1));
    if (header.fields.has(name) && header.fields.get(name) != value) {
      bad_file(path, fmt::format("is damaged: it gives {} twice", text::excerpt(name)));
    }
    header.fields.set(name, value);
    if (text::folded(name) == "datafile" && (value == "LIST" || value.starts_with("LIST "))) {
      header.listed = text::listed_names(reader);
    }
  }
  return header;
}

PixelType sample_type(const Fields& fields) {
  const std::string name = text::folded(fields.at("type"));
  for (std::size_t i = 0; i < kTypeNames.size(); ++i) {
    if (std::ranges::count(text::split(kTypeNames[i]), name) > 0) return static_cast<PixelType>(i);
  }
  fields.refuse("type", "a number, such as uint8, short or float");
}

Space read_space(const Fields& fields) {
  if (fields.has("space")) {
    std::string name = text::folded(fields.get("space"));
    std::erase_if(name, [](char letter) { return letter == '-' || letter == '_'; });
    for (const NamedSpace& space : kSpaces) {
      if (!name.starts_with(space.name)) continue;
      const std::string rest = name.substr(space.name.size());
      if (rest.empty()) return {space.rank, space.signs};
      if (space.rank == 3 && (rest == "time" || rest == "t")) return {4, space.signs};
    }
    fields.refuse("space", "one of NRRD's, such as left-posterior-superior");
  }
  // pynrrd lets its users give points and no space for them.
  std::string_view point = fields.get(fields.first_of({"space directions", "space origin"}));
  point = point.substr(0, point.find(')'));
  const auto commas = std::ranges::count(point, ',');
  const std::size_t rank = fields.integer(
      "space dimension", 1, point.find('(') == std::string_view::npos ? 0 : commas + 1);
  if (rank > kMostCoordinates) fields.refuse("space dimension", "at most 8");
  return {rank};
}

std::vector<Point> read_points(const Fields& fields, std::string_view name, std::size_t count,
                               std::size_t rank) {
  if (!fields.has(name)) return std::vector<Point>(count);
  std::vector<Point> points;
  std::string_view rest = fields.get(name);
  while (!rest.empty() && points.size() < count) {
    const bool is_none = text::folded(rest.substr(0, 4)) == "none";
    const auto last = is_none ? 3 : rest.find(')');
    if (!is_none && (!rest.starts_with('(') || last == std::string_view::npos)) break;
    const auto point = is_none ? Point{} : parse_point(rest.substr(1, last - 1), rank);
    if (!point) break;
    points.push_back(*point);
    rest = text::trimmed(rest.substr(last + 1));
  }
  if (!rest.empty() || points.size() != count) {
    fields.refuse(name, fmt::format("{} of \"none\" or {} numbers in brackets, with decimal points",
                                    count, rank));
  }
  return points;
}

std::vector<std::string> read_words(const Fields& fields, std::string_view name,
                                    std::size_t count) {
  std::vector<std::string> words;
  std::string_view rest = fields.get(name);
  while (!rest.empty() && words.size() < count) {
    const bool is_quoted = rest.starts_with('"');
    std::size_t end = is_quoted ? 1 : std::min(rest.find_first_of(text::kSpaces), rest.size());
    while (is_quoted && end < rest.size() && (rest[end] != '"' || rest[end - 1] == '\\')) ++end;
    const std::string_view word = is_quoted ? rest.substr(1, end - 1) : rest.substr(0, end);
    words.emplace_back(word == "???" || word == "none" ? "" : word);
    rest = text::trimmed(rest.substr(std::min(end + 1, rest.size())));
  }
  words.resize(count);
  return words;
}

std::vector<Dimension> read_dimensions(const Fields& fields, const Space& space) {
  const std::size_t count = fields.lengths("dimension", 1).front();
  if (count > kMostDimensions) fields.refuse("dimension", "at most 16");
  if (fields.has("kinds") && text::split(fields.get("kinds")).size() != count) {
    fields.refuse("kinds", fmt::format("{} words", count));
  }
  const auto lengths = fields.lengths("sizes", count);
  const auto kinds = read_words(fields, "kinds", count);
  const auto labels = read_words(fields, "labels", count);
  const auto units = read_words(fields, "units", count);
  const auto centres = read_words(fields, fields.first_of({"centerings", "centers"}), count);
  const auto directions = read_points(fields, "space directions", count, space.rank);
  const auto spacings = fields.numbers("spacings", count, NAN);
  const auto lows = fields.numbers("axis mins", count, NAN);
  const auto highs = fields.numbers("axis maxs", count, NAN);

  std::vector<Dimension> dimensions;
  for (std::size_t i = 0; i < count; ++i) {
    // The extent runs between the outer samples if they are nodes, and else half a step further.
    const bool is_node = text::folded(centres[i]) == "node";
    const auto steps = static_cast<double>(std::max<std::int64_t>(lengths[i] - is_node, 1));
    const double step = std::isnan(spacings[i]) ? (highs[i] - lows[i]) / steps : spacings[i];
    dimensions.push_back({lengths[i], text::folded(kinds[i]), labels[i], units[i], directions[i],
                          step, is_node ? lows[i] : lows[i] + step / 2});
  }
  return dimensions;
}

}  // namespace voxmill::io::nrrd
