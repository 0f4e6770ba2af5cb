#include "io/holds.hpp"

#include <fmt/format.h>

#include <atomic>
#include <cmath>
#include <cstdio>
#include <vector>

#include "core/file.hpp"
#include "graph/header.hpp"
#include "io/directions.hpp"
#include "io/format.hpp"

namespace voxmill {
namespace {

void print_warning(const std::string& message) {
  std::fputs(fmt::format("voxmill: warning: {}\n", message).c_str(), stderr);
}

std::atomic<WarningHandler> handler = &print_warning;

}  // namespace

void set_warning_handler(WarningHandler function) { handler = function; }

namespace io {
namespace {

Placement placement_of(const ImageInfo& info) {
  const Geometry& geometry = info.geometry;
  // The second is what files without geometry read as.
  if (!geometry.calibrated() || (geometry.unit == Unit::mm && geometry.affine == kIdentity))
    return Placement::none;
  if (is_sheared(info)) return Placement::affine;
  return is_upright(geometry, info.axes) ? Placement::spacing : Placement::rigid;
}

std::string listed(std::vector<std::string> items, std::string_view last_word) {
  const std::string last = items.back();
  items.pop_back();
  return items.empty() ? last : fmt::format("{} {} {}", fmt::join(items, ", "), last_word, last);
}

/// What a format without a note leaves out.
std::vector<std::string> left_out(const Holds& holds, const ImageInfo& info) {
  std::vector<std::string> parts;
  if (holds.placement < placement_of(info))
    parts.emplace_back(holds.placement == Placement::none ? "geometry" : "direction");
  if (holds.has_axes) return parts;
  if (info.axes.has(kT) || info.axes.has(kC))
    parts.push_back(fmt::format("names of the axes ({})", info.axes.letters()));
  if (info.axes.has(kT) && info.geometry.time_step > 0) parts.emplace_back("time step");
  return parts;
}

}  // namespace

bool is_sheared(const ImageInfo& info) {
  for (const auto& [a, b] : {std::pair{kZ, kY}, {kZ, kX}, {kY, kX}}) {
    double product = 0;
    for (int row = 0; row < 3; ++row)
      product += cosine(info.geometry, a, row) * cosine(info.geometry, b, row);
    if (info.shape[a] > 1 && info.shape[b] > 1 && std::abs(product) > kCosineRounding) return true;
  }
  return false;
}

std::string holders(const ImageInfo& info, const Format* refusing) {
  std::vector<std::string> extensions;
  for (const Format* format : formats()) {
    const Holds& holds = format->holds;
    if (format == refusing || format->create == nullptr || holds.is_lossy || !holds.has_note ||
        holds.placement < placement_of(info) || (holds.samples != nullptr && !holds.samples(info)))
      continue;
    extensions.emplace_back(format->extensions.front());
  }
  return extensions.empty() ? "another format" : listed(std::move(extensions), "or");
}

std::string cannot_hold_text(const ImageInfo& info, const std::filesystem::path& path,
                             std::string_view what, std::string_view remedy) {
  return fmt::format("write: {} cannot hold {}; write {}{}{}", os::in_quotes(path), what,
                     holders(info, find_format(path)), remedy.empty() ? "" : ", or ", remedy);
}

// The warnings name no file, so that one stands for all the files of a loop.
void check_losses(const Format& format, const ImageInfo& info, const std::filesystem::path& path) {
  const Holds& holds = format.holds;
  const Placement needed = placement_of(info);
  const bool is_short = holds.placement < needed;
  if (is_short && needed == Placement::affine && holds.placement != Placement::none)
    refuse_to_hold(info, path, "the shear of this image's grid", "resample it onto another grid");

  if (is_short && holds.has_note) {
    warn(fmt::format("write: only Voxmill reads an image's {} from {}; for other programs write {}",
                     holds.placement == Placement::none ? "geometry" : "direction", format.name,
                     holders(info, &format)));
  }
  if (const auto parts = left_out(holds, info); !holds.has_note && !parts.empty()) {
    warn(fmt::format("write: {} has no place for the {}; to lose nothing write {}", format.name,
                     listed(parts, "and"), holders(info, &format)));
  }
  if (info.header && info.header->format != format.name) {
    warn(fmt::format("write: {0} has no place for the header of a {1} file; only {1} keeps it",
                     format.name, info.header->format));
  }
}

void warn(const std::string& message) { handler.load()(message); }

}  // namespace io
}  // namespace voxmill
