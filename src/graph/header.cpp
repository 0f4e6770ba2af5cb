#include "graph/header.hpp"

namespace voxmill {
namespace {

SharedHeader changed(const SharedHeader& header, const auto& change) {
  if (!header) return nullptr;
  auto copy = std::make_shared<Header>(*header);
  change(*copy);
  return copy;
}

Track followed(const ImageInfo& before, Axis axis, std::int64_t count, double start, double step) {
  const Track& old = before.header->tracks[axis];
  return {old.number, old.length == before.shape[axis] ? count : Track::kLost,
          old.start + start * old.step, old.step * step};
}

}  // namespace

Tracks tracks_of(const Shape& shape) {
  Tracks tracks;
  for (const Axis axis : kAllAxes) tracks[axis].length = shape[axis];
  return tracks;
}

SharedHeader header_after(const ImageInfo& before, Axis axis, std::int64_t count, double start,
                          double step) {
  return changed(before.header, [&](Header& header) {
    header.tracks[axis] = followed(before, axis, count, start, step);
  });
}

SharedHeader header_after(const ImageInfo& before, const graph::View& view, const Shape& shape) {
  return changed(before.header, [&](Header& header) {
    for (const Axis axis : kAllAxes) {
      header.tracks[axis] =
          followed(before, view.from[axis], shape[axis], static_cast<double>(view.start[axis]),
                   static_cast<double>(view.step[axis]));
    }
  });
}

SharedHeader displaced(const SharedHeader& header, Axes axes) {
  return changed(header, [&](Header& copy) {
    for (const Axis axis : axes.list()) copy.tracks[axis].length = Track::kLost;
  });
}

SharedHeader renumbered(const SharedHeader& header) {
  return changed(header, [](Header& copy) { copy.is_renumbered = true; });
}

}  // namespace voxmill
