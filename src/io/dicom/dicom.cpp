// DICOM files and folders. `scan` reads the headers into frames, `series` chooses those of one
// image, `stack` puts them in place, and `source` reads their pixels.
#include <fmt/format.h>

#include <algorithm>

#include "io/dicom/series.hpp"
#include "io/dicom/source.hpp"
#include "io/dicom/values.hpp"
#include "io/format.hpp"
#include "io/origin.hpp"
#include "voxmill/graph/build.hpp"

namespace voxmill::io::dicom {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostFiles = 1'000'000;
constexpr std::size_t kMostSniffed = 2000;

bool is_folder(const fs::path& path) {
  std::error_code unknown;
  return fs::is_directory(path, unknown);
}

bool is_dicom(const fs::path& path) {
  try {
    return looks_like_dicom(os::InputFile(path));
  } catch (const FileError&) {
    return false;
  }
}

bool recognises(const fs::path& path) {
  if (!is_folder(path)) return is_dicom(path);
  int pictures = 0;
  for (const Member& member : members_of(path, kMostSniffed)) {
    const bool is_top = member.path == path / member.path.filename();
    // A stack of pictures is not to be taken for a series that lies below it.
    if (!is_top && pictures > 2) return false;
    const Format* format = find_format(member.path.filename());
    if (format != nullptr && format->name != "DICOM" && !has_extension(member.path, ".img")) {
      pictures += is_top ? 1 : 0;
    } else if (is_dicom(member.path)) {
      return true;
    }
  }
  return false;
}

/// An index stands for its folder, which is searched. So the paths in it are never followed.
std::vector<Member> members_at(const fs::path& path) {
  const bool is_index = !is_folder(path) && has_extension(path, "dicomdir") && is_dicom(path);
  if (!is_index && !is_folder(path)) return {{path, os::in_quotes(path)}};
  const fs::path folder = !is_index ? path : path.has_parent_path() ? path.parent_path() : ".";
  std::vector<Member> members = members_of(folder, kMostFiles + 1);
  if (members.size() > kMostFiles) {
    bad_file(folder, fmt::format("holds more than {} files, which is the limit", kMostFiles));
  }
  return members;
}

Image open(const fs::path& path, const ReadOptions& options) {
  const std::vector<Scanned> files = scan(members_at(path));
  const Series series = choose_series(files, options.series, path);
  if (os::Identity* identity = os::Witness::identity()) {
    for (const Scanned* file : series.files)
      identity->files.push_back(file->identity.files.front());
  }
  Stack stack = arrange(series.frames, options.resample, path);
  mirror_inverted(stack.frames);

  const Frame& first = *series.frames.front();
  ImageInfo info{.type = value_type(stack.frames),
                 .shape = {stack.volumes, stack.depth, first.box.shape[kY], first.box.shape[kX],
                           first.image->channels()},
                 .axes = kSpatialAxes,
                 .geometry = stack.geometry,
                 .labels = options.labels.value_or(first.has_labels),
                 .name = path.string()};
  info.axes.set(kT, stack.volumes > 1);
  info.axes.set(kZ, !first.is_film);
  info.axes.set(kC, info.shape[kC] > 1);

  std::vector<double> depths = stack.depths;
  auto source = stack_source(std::move(stack), info.type);
  if (!depths.empty()) source = resampled(std::move(source), std::move(depths), info);
  const auto file = std::make_shared<FileSource>(std::move(source));
  if (options.series) file->origin.options.series = series.name;
  Image image = graph::sourced(info, file);
  if (!first.segment || !info.axes.has(kT) || info.axes.has(kC)) return image;
  // Segments may overlap, so each is a channel.
  std::swap(info.shape[kT], info.shape[kC]);
  info.axes = {kZ, kY, kX, kC};
  return graph::viewed(info, image, {.from = {kC, kZ, kY, kX, kT}});
}

Contents contents(const fs::path& path, const ReadOptions& /*options*/) {
  return list_series(scan(members_at(path)), path);
}

const Registered kDicom({.name = "DICOM",
                         .extensions = {".dcm", ".dicom", ".dic", ".ima"},
                         .open = &open,
                         .options = {"series", "resample"},
                         .recognises = &recognises,
                         .contents = &contents});

}  // namespace

}  // namespace voxmill::io::dicom
