#include "io/nrrd/extras.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "graph/header.hpp"
#include "io/text/dimensions.hpp"

namespace voxmill::io::nrrd {
namespace {

constexpr std::string_view kFormat = "NRRD";

/// ITK copies DICOM's tags, patient and all, to keys such as "0010|0010". Its own keys and
/// Voxmill's restate the geometry.
bool is_left_behind(std::string_view key) {
  return (key.size() == 9 && key[4] == '|') || key.starts_with("DICOM") ||
         key.starts_with("ITK_") || key == text::kNoteKey;
}

// A header's text has one line for each member of `Extras` and then the pairs. A value never holds
// a line end.
Extras unpack(std::string_view lines) {
  const auto next = [&] {
    const std::string_view line = lines.substr(0, lines.find('\n'));
    lines.remove_prefix(std::min(line.size() + 1, lines.size()));
    return std::string(line);
  };
  Extras extras{.kind = next()};
  const std::string frame = next();
  if (const auto numbers = text::split(frame); numbers.size() == 9) {
    extras.frame = kIdentity;
    for (int i = 0; i < 9; ++i) {
      (*extras.frame)[i / 3][i % 3] = text::parse<double>(numbers[i]).value_or(0);
    }
  }
  extras.sequence = text::parse<int>(next()).value_or(-1);
  extras.label = next();
  extras.unit = next();
  while (!lines.empty()) extras.pairs.push_back({next(), next()});
  return extras;
}

/// Whether an axis still has the file's samples, in their order.
bool is_whole(const ImageInfo& info, Axis axis) {
  const Track& track = info.header->tracks[axis];
  return track.number == axis && track.start == 0 && track.step == 1 &&
         track.length == info.shape[axis] && track.length == info.header->shape[axis];
}

/// Whether the contents lie in the world as they did: each axis steps the way that its track says.
bool is_unturned(const ImageInfo& info) {
  const Header& old = *info.header;
  return std::ranges::all_of(text::kColumnAxes, [&](Axis axis) {
    const Track& track = old.tracks[axis];
    const auto from = static_cast<Axis>(track.number);
    if (track.is_lost() || !kSpatialAxes.has(from)) return false;
    double cosine = 0;
    for (int row = 0; row < 3; ++row) {
      cosine += info.geometry.affine[row][column_of(axis)] / info.geometry.spacing(axis) *
                old.geometry.affine[row][column_of(from)] / old.geometry.spacing(from);
    }
    return (track.step < 0 ? -cosine : cosine) > 1 - 1e-9;
  });
}

}  // namespace

std::shared_ptr<const Header> carry(const Extras& extras, const ImageInfo& info) {
  std::string frame;
  for (int i = 0; extras.frame && i < 9; ++i) {
    frame += fmt::format("{} ", (*extras.frame)[i / 3][i % 3]);
  }
  std::string pairs;
  for (const Pair& pair : extras.pairs) {
    if (!is_left_behind(pair.key)) pairs += fmt::format("{}\n{}\n", pair.key, pair.value);
  }
  const bool is_plain = extras.kind.empty() || extras.kind == "list" || extras.kind == "vector" ||
                        extras.kind.starts_with("RGB");
  if (is_plain && extras.frame.value_or(kIdentity) == kIdentity && pairs.empty()) return nullptr;
  Tracks tracks = tracks_of(info.shape);
  for (const Axis axis : kAllAxes) tracks[axis].number = axis;
  return std::make_shared<const Header>(
      Header{std::string(kFormat),
             fmt::format("{}\n{}\n{}\n{}\n{}\n{}", extras.kind, frame, extras.sequence,
                         extras.label, extras.unit, pairs),
             info.shape, info.geometry, tracks});
}

Extras still_true(const ImageInfo& info) {
  if (!info.header || info.header->format != kFormat) return {};
  const Header& old = *info.header;
  const bool same_channels = is_whole(info, kC);
  const bool same_times = is_whole(info, kT);
  const bool same_voxels = is_whole(info, kZ) && is_whole(info, kY) && is_whole(info, kX) &&
                           old.geometry.affine == info.geometry.affine &&
                           old.geometry.unit == info.geometry.unit;
  const bool same_series = same_channels && same_times;
  const bool same_directions = same_series && is_unturned(info);

  Extras extras = unpack(old.text);
  if (!same_channels) extras.kind.clear();
  if (!same_directions) extras.frame.reset();
  if (!same_times || !info.axes.has(kT)) extras.sequence = -1;
  const auto holds = [&](const Pair& pair) {
    const std::string_view key = pair.key;
    if (key.starts_with("DWMRI_") || pair.value == "DWMRI") return same_directions;
    if (key.starts_with("Segment")) {
      return info.labels && !old.is_renumbered && same_channels &&
             (same_voxels || !key.ends_with("ExtentOffset"));
    }
    if (key.starts_with("axis ") || key == "DataNodeClassName") return extras.sequence >= 0;
    if (key.starts_with("MultiVolume.") || key == "intent_code") return same_series;
    return same_series && same_voxels && !old.is_renumbered;
  };
  std::erase_if(extras.pairs, [&](const Pair& pair) { return !holds(pair); });
  for (Pair& pair : extras.pairs) {
    // Slicer reads a segment only within its extent, and a filter may have grown it.
    if (!pair.key.starts_with("Segment") || !pair.key.ends_with("_Extent")) continue;
    pair.value =
        fmt::format("0 {} 0 {} 0 {}", info.shape[kX] - 1, info.shape[kY] - 1, info.shape[kZ] - 1);
  }
  return extras;
}

}  // namespace voxmill::io::nrrd
