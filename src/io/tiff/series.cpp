// Which pages belong together.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <utility>

#include "filters/declare.hpp"
#include "io/tiff/stack.hpp"

namespace voxmill::io::tiff {
namespace {

constexpr std::size_t kMostListed = 20;
// Screens and printers have fewer than 2540 pixels to the inch.
constexpr double kCoarsestCalibration = 10;  // Micrometres.

void take_resolution(const Preface& preface, Stack& stack) {
  const std::string& text = preface.description;
  if (const std::size_t at = text.find("|MPP = "); text.starts_with("Aperio") && at != text.npos) {
    Length side(0, Unit::um);
    std::from_chars(&text[at + 7], text.data() + text.size(), side.value);
    return stack.calibrate({Length(), side, side});
  }
  if (preface.resolution_unit == RESUNIT_NONE) return;
  const double micrometres = preface.resolution_unit == RESUNIT_INCH ? 25400 : 10000;
  const Length down(micrometres / preface.resolution[0], Unit::um);
  const Length across(micrometres / preface.resolution[1], Unit::um);
  if (across.value < kCoarsestCalibration) stack.calibrate({Length(), down, across});
}

/// Each of tifffile's arrays is a series, and so are the other pages of each shape and type.
std::vector<Pages> group_pages(File& file, bool has_arrays) {
  std::vector<Pages> groups;
  std::map<std::pair<Shape, PixelType>, std::size_t> loose;
  for (auto page = file.images.begin(); page != file.images.end();) {
    const std::int64_t count = has_arrays ? pages_of_array({file, **page}) : 0;
    if (count > 0) {
      const auto end = page + std::min(count, file.images.end() - page);
      groups.emplace_back(std::exchange(page, end), end);
      continue;
    }
    const auto [found, is_new] = loose.try_emplace({(*page)->shape, (*page)->type}, groups.size());
    if (is_new) groups.emplace_back();
    groups[found->second].push_back(*page++);
  }
  return groups;
}

Stack stack_of_group(File& file, const Preface& first, const Request& request) {
  const std::string& text = first.description;
  std::vector<Pages> groups =
      group_pages(file, text.starts_with('{') || text.starts_with("shape="));
  // After its channels, a Vectra scan has pictures of the slide and its label.
  const bool is_vectra = first.software.starts_with("PerkinElmer-QPI");
  std::vector<Request::Series> series;
  series.reserve(groups.size());
  for (const Pages& pages : groups) {
    series.push_back({"", fmt::format("{} {} of {}", pages.size(),
                                      pages.size() > 1 ? "pages" : "page", pages[0]->summary())});
  }
  Pages& pages = groups[request.choose(file.path(), series,
                                       is_vectra ? std::optional<std::size_t>(0) : std::nullopt)];

  const Preface preface(file, *pages[0]);
  std::optional<Stack> stack = parse_imagej(preface);
  if (!stack) stack = parse_shaped(preface, request.options.axes || request.survey != nullptr);
  if (!stack) stack.emplace();
  // A description of one plane is that of the first of several files that were joined.
  if (stack->plane_count() == 1 && pages.size() > 1) {
    stack = Stack{.geometry = stack->geometry, .lacks_depth = stack->lacks_depth};
    stack->add_axis(is_vectra ? kC : kZ, std::ssize(pages));
  }
  if (!stack->geometry.calibrated()) take_resolution(preface, *stack);
  stack->pages = std::move(pages);
  return *std::move(stack);
}

}  // namespace

Preface::Preface(File& file, const Page& page)
    : page(page),
      tags(file.tags(page)),
      description(tags.text(TIFFTAG_IMAGEDESCRIPTION)),
      software(tags.text(TIFFTAG_SOFTWARE)),
      resolution{tags.real(TIFFTAG_YRESOLUTION), tags.real(TIFFTAG_XRESOLUTION)},
      resolution_unit(tags.whole(TIFFTAG_RESOLUTIONUNIT, RESUNIT_INCH)) {}

std::size_t Request::choose(const std::filesystem::path& path, const std::vector<Series>& series,
                            std::optional<std::size_t> usual) const {
  has_chosen = true;
  const auto text_of = [&](std::size_t k) {
    const auto& [name, text] = series[k];
    return name.empty() ? text : fmt::format("{:?}, {}", name, text);
  };
  for (std::size_t k = 0; survey != nullptr && series.size() > 1 && k < series.size(); ++k) {
    survey->series.push_back({std::to_string(k), text_of(k)});
  }
  if (!options.series && (usual || survey != nullptr || series.size() == 1))
    return usual.value_or(0);
  if (const std::optional<std::string>& wanted = options.series; wanted && !wanted->empty()) {
    for (std::size_t k = 0; k < series.size(); ++k) {
      if (std::to_string(k) == *wanted) return k;
    }
    if (std::ranges::count(series, *wanted, &Series::name) == 1) {
      return std::ranges::find(series, *wanted, &Series::name) - series.begin();
    }
  }

  std::vector<std::string> list;
  for (std::size_t k = 0; k < std::min(series.size(), kMostListed); ++k) {
    list.push_back(fmt::format("{} ({})", k, text_of(k)));
  }
  if (series.size() > kMostListed) list.push_back(fmt::format("... {}", series.size() - 1));
  if (options.series) {
    refuse("read", "series", fmt::format("{:?}", *options.series),
           fmt::format("one of those in {}: {}", os::in_quotes(path), fmt::join(list, ", ")));
  }
  throw ValueError(fmt::format("read: {} holds {} images; choose one with series: {}",
                               os::in_quotes(path), series.size(), fmt::join(list, ", ")));
}

void choose_position(const Pages& pages, std::int64_t positions, const Request& request,
                     Stack& stack) {
  const std::filesystem::path& path = pages[0]->file->path();
  const std::int64_t planes = stack.plane_count();
  if (positions < 1 || std::ssize(pages) % planes != 0 || std::ssize(pages) / planes != positions) {
    bad_file(path, fmt::format("has {} pages, but its description says {}", pages.size(),
                               static_cast<double>(planes) * positions));
  }
  const std::vector<Request::Series> series(positions, {"", "a position of the stage"});
  const auto first = pages.begin() + request.choose(path, series) * planes;
  stack.pages.assign(first, first + planes);
}

std::nullopt_t unknown_axes(const Preface& preface, const Request& request, std::string_view maker,
                            std::string_view cause) {
  if (request.options.axes) return std::nullopt;
  bad_file(preface.path(), fmt::format("is a {} stack whose axes cannot be told, since {}; pass "
                                       "axes, such as \"tyx\", to read its pages as they come",
                                       maker, cause));
}

Stack find_stack(File& file, const Request& request) {
  const Preface preface(file, *file.images[0]);
  const std::string& text = preface.description;
  // A program that rewrites a file may copy its maker's tags, but gives it a new description.
  const bool is_rewritten = text.starts_with("ImageJ=") || text.starts_with("{\"shape\"");
  std::optional<Stack> stack = parse_ome(file, preface, request);
  if (!stack) stack = parse_micromanager(file, preface, request);
  for (const auto parse : {parse_lsm, parse_stk, parse_fluoview, parse_scanimage}) {
    if (!stack && !is_rewritten) stack = parse(file, preface, request);
  }
  if (!stack) return stack_of_group(file, preface, request);
  if (!request.has_chosen) request.choose(file.path(), {{"", stack->pages[0]->summary()}});
  if (!stack->geometry.calibrated() && stack->pages[0]->is_like(preface.page)) {
    take_resolution(preface, *stack);
  }
  return *std::move(stack);
}

}  // namespace voxmill::io::tiff
