// TIFF and BigTIFF stacks: finds the pages and what they stand for.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/job.hpp"
#include "io/format.hpp"
#include "io/order.hpp"
#include "io/tiff/sink.hpp"
#include "io/tiff/source.hpp"
#include "voxmill/graph/build.hpp"

namespace voxmill::io::tiff {
namespace {

namespace fs = std::filesystem;

// Screens and printers have fewer than 2540 pixels to the inch.
constexpr double kCoarsestCalibration = 10;  // Micrometres.

// Tags in which makers of microscopes keep a stack's axes.
constexpr std::array<std::pair<std::uint32_t, std::string_view>, 4> kMakersTags{
    {{33629, "MetaMorph STK"},
     {34361, "Olympus FluoView"},
     {34412, "Zeiss LSM"},
     {51123, "Micro-Manager"}}};

/// The kind of file, if it has axes that would be mistaken for z, or planes that would be missed.
std::optional<std::string_view> foreign_kind(const Handle& handle, const Preface& preface) {
  const bool is_single = TIFFLastDirectory(handle.get()) != 0;
  for (const auto& [tag, kind] : kMakersTags) {
    const TIFFField* field = TIFFFindField(handle.get(), tag, TIFF_ANY);
    std::uint32_t count = 0;
    void* values = nullptr;
    if (field == nullptr || TIFFGetField(handle.get(), tag, &count, &values) == 0) continue;
    // MetaMorph's tag has an entry for each plane, and all are in one directory.
    if (!is_single || (tag == kMakersTags[0].first && count > 1)) return kind;
  }
  if (is_single) return std::nullopt;
  if (preface.software.starts_with("SI.") || preface.description.starts_with("state.") ||
      preface.description.find("scanimage.SI") != std::string::npos) {
    return "ScanImage";
  }
  return std::nullopt;
}

Preface read_preface(const Handle& handle, const Page& page) {
  return {handle.file().path(),
          page,
          handle.text(TIFFTAG_IMAGEDESCRIPTION),
          handle.text(TIFFTAG_SOFTWARE),
          {handle.field<float>(TIFFTAG_YRESOLUTION), handle.field<float>(TIFFTAG_XRESOLUTION)},
          handle.field<std::uint16_t>(TIFFTAG_RESOLUTIONUNIT, RESUNIT_INCH)};
}

struct Contents {
  Preface preface;
  std::optional<std::string_view> foreign_kind;
  std::vector<Page> pages;
  bool is_swapped = false;
};

Contents read_directories(const os::InputFile& file) {
  Handle handle(file);
  Contents contents{.is_swapped = TIFFIsByteSwapped(handle.get()) != 0};
  bool has_preface = false;
  do {
    stop_if_cancelled();
    const std::int64_t number = std::ssize(contents.pages);
    handle.check(TIFFReadDirectory(handle.get()) != 0, fmt::format("page {}", number + 1));
    const Page& page = contents.pages.emplace_back(read_page(handle, number));
    if (page.is_accessory || std::exchange(has_preface, true)) continue;
    contents.preface = read_preface(handle, page);
    contents.foreign_kind = foreign_kind(handle, contents.preface);
  } while (TIFFLastDirectory(handle.get()) == 0);
  if (!has_preface) bad_file(file.path(), "has only thumbnails among its pages");
  return contents;
}

void take_resolution(const Preface& preface, Stack& stack) {
  if (preface.resolution_unit == RESUNIT_NONE) return;
  const double micrometres = preface.resolution_unit == RESUNIT_INCH ? 25400 : 10000;
  const Length down(micrometres / preface.resolution[0], Unit::um);
  const Length across(micrometres / preface.resolution[1], Unit::um);
  if (across.value < kCoarsestCalibration) stack.calibrate({Length(), down, across});
}

Stack find_stack(const Contents& contents, bool renames) {
  const Preface& preface = contents.preface;
  std::optional<Stack> stack = parse_ome(preface, std::ssize(contents.pages));
  if (stack) return *std::move(stack);
  stack = parse_imagej(preface);
  if (!stack) stack = parse_shaped(preface, renames);
  if (!stack && contents.foreign_kind) {
    bad_file(preface.path, fmt::format("is a {} stack, whose axes Voxmill cannot read; convert it "
                                       "to OME-TIFF",
                                       *contents.foreign_kind));
  }
  if (!stack) stack.emplace();
  // A description of one plane is that of the first of several files that were joined.
  const std::int64_t pages = std::ranges::count(contents.pages, false, &Page::is_accessory);
  if (stack->plane_count() == 1 && pages > 1) {
    stack = Stack();
    stack->add_axis(kZ, pages);
  }
  if (!stack->geometry.calibrated()) take_resolution(preface, *stack);
  return *std::move(stack);
}

std::vector<Page> pages_of_planes(const os::InputFile& file, const Stack& stack,
                                  std::vector<Page> all, const Page& first) {
  std::vector<Page> pages;
  for (const std::int64_t number : stack.pages) pages.push_back(all[number]);
  if (stack.pages.empty()) pages = std::move(all);
  std::erase_if(pages, [](const Page& page) { return page.is_accessory; });

  const auto describe = [](const Page& page) {
    return fmt::format("page {} is {} {}", page.number + 1,
                       to_text(page.shape, page.shape[kC] > 1 ? "yxc" : "yx"), name_of(page.type));
  };
  for (const Page& page : pages) {
    if (page.shape == first.shape && page.type == first.type) continue;
    bad_file(file.path(),
             fmt::format("is not one stack: {}, but {}", describe(first), describe(page)));
  }

  const std::int64_t planes = stack.plane_count();
  if (std::ssize(pages) == planes) return pages;
  if (pages.size() != 1 || !stack.may_lack_directories || !first.is_contiguous()) {
    bad_file(file.path(),
             fmt::format("has {} pages, but its description says {}", pages.size(), planes));
  }
  const std::int64_t present = (file.size() - first.plain_offsets[0]) / first.bytes();
  if (present < planes) {
    bad_file(file.path(),
             fmt::format("is truncated: it holds {} of its {} planes", present, planes));
  }
  return pages;
}

Image open(const fs::path& path, const ReadOptions& options) {
  const auto file = std::make_shared<os::InputFile>(path);
  Contents contents = read_directories(*file);
  const Page& first = contents.preface.page;
  Stack stack = find_stack(contents, options.axes.has_value());
  std::vector<Page> pages = pages_of_planes(*file, stack, std::move(contents.pages), first);

  ImageInfo info{first.type, first.shape, stack.axes, stack.geometry, false, path.string()};
  for (const Axis axis : kAllAxes) {
    info.shape[axis] *= stack.counts[axis];
    if (info.shape[axis] > 1) info.axes.set(axis, true);
  }
  if (!info.axes.has(kT)) info.geometry.time_step = 0;
  apply_note(contents.preface, info);
  const Order order = stack.has_early_channels ? Order{kT, kZ, kC, kY, kX} : kAllAxes;
  Image image = from_file(info, std::make_shared<Source>(file, std::move(stack), std::move(pages),
                                                         contents.is_swapped));
  if (order == kAllAxes) return image;
  info.shape = in_order(info.shape, order);
  return graph::viewed(std::move(info), image, {.from = order});
}

const Registered kTiff({"TIFF", {".tif", ".tiff", ".btf", ".tf2", ".tf8"}, &open, &create_file});

}  // namespace
}  // namespace voxmill::io::tiff
