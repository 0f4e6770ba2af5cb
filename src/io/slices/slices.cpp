// A folder or a pattern of files, of any format, as one image.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <exception>

#include "io/format.hpp"
#include "io/slices/depth.hpp"
#include "io/slices/sequence.hpp"
#include "io/slices/source.hpp"

namespace voxmill::io::slices {
namespace {

namespace fs = std::filesystem;

// In voxels. Files round their positions, and a missing slice is off by far more.
constexpr double kMostOffGrid = 0.02;

bool recognises(const fs::path& path) {
  return is_folder(path) || (is_pattern(path) && !exists_at(path));
}

std::string summary(const ImageInfo& info) {
  return fmt::format("{} ({}) {}", to_text(info.shape, info.axes), info.axes.letters(),
                     name_of(info.type));
}

bool are_alike(const ImageInfo& a, const ImageInfo& b) {
  return a.shape == b.shape && a.type == b.type;
}

/// Whether the first file's image takes in the other files of its format, as a part of an OME-TIFF
/// does. Refuses one that takes in only some, since stacking would repeat it.
bool spans_files(const fs::path& path, const Member& first, const Paths& files) {
  const std::vector<os::Stamp>& stamps = first.identity.files;
  const Format* const format = find_format(first.path.filename());
  if (stamps.size() < 2 || format == nullptr || format->is_folder) return false;
  os::Identity alike;
  const os::Witness witness(alike);
  for (const fs::path& file : files) {
    if (find_format(file.filename()) == format) const os::InputFile stamped(file);
  }
  const auto taken = std::ranges::count_if(alike.files, [&](const os::Stamp& stamp) {
    return std::ranges::any_of(stamps, [&](const os::Stamp& own) { return own.matches(stamp); });
  });
  if (taken > 1 && taken < std::ssize(alike.files)) {
    bad_file(path, fmt::format("has the parts of the image {} among other files; name one part",
                               os::in_quotes(first.path.filename())));
  }
  return taken > 1;
}

/// Those of a folder may be previews and the like, but one that could be a slice is in doubt.
void check_strays(const fs::path& path, const Sequence& sequence, const ImageInfo& first,
                  const ReadOptions& options) {
  for (const fs::path& stray : sequence.strays) {
    if (is_folder(path)) {
      if (find_format(stray.filename()) != find_format(sequence.files[0].filename())) continue;
      try {
        if (!are_alike(Member{stray}.open(options).info(), first)) continue;
      } catch (const FileError&) {
        continue;
      } catch (const ValueError&) {
        continue;
      }
    }
    bad_file(path, fmt::format("has {}, which is not named like {} and the other slices; leave it "
                               "out with a pattern",
                               os::in_quotes(stray.filename()),
                               os::in_quotes(sequence.files[0].filename())));
  }
}

/// Reads each header, on all cores. The fault that is thrown is that of the first file with one.
std::vector<Geometry> check_members(std::vector<Member>& members, const ImageInfo& first,
                                    const ReadOptions& options) {
  std::vector<Geometry> geometries(members.size());
  std::vector<std::exception_ptr> faults(members.size());
  in_parallel(std::ssize(members), [&](std::int64_t k) {
    try {
      const ImageInfo info = k == 0 ? first : members[k].open(options).info();
      if (!are_alike(info, first)) {
        bad_file(members[k].path, fmt::format("is {}, but {} is {}", summary(info),
                                              os::in_quotes(members[0].path), summary(first)));
      }
      geometries[k] = info.geometry;
    } catch (const Error&) {
      faults[k] = std::current_exception();
    }
  });
  for (const std::exception_ptr& fault : faults) {
    if (fault) std::rethrow_exception(fault);
  }
  return geometries;
}

Shape counts_of(const fs::path& path, const Sequence& sequence, const ImageInfo& first) {
  Shape counts = kOneSample;
  const auto is_free = [&](const Shape& wanted) {
    return std::ranges::all_of(
        kAllAxes, [&](Axis axis) { return wanted[axis] == 1 || first.shape[axis] == 1; });
  };
  if (sequence.counts && is_free(*sequence.counts)) return *sequence.counts;
  counts[first.shape[kZ] == 1 ? kZ : kT] = std::ssize(sequence.files);
  if (sequence.counts || !is_free(counts)) {
    bad_file(path, fmt::format("has files of {}, which leaves no axis to stack them along",
                               summary(first)));
  }
  return counts;
}

/// Takes the step from slice to slice from their positions. False if they have none of their own.
bool place_slices(const std::vector<Geometry>& geometries, const Shape& counts,
                  Geometry& geometry) {
  const Geometry& last = geometries[(counts[kZ] - 1) * counts[kC]];
  if (counts[kZ] == 1 || !geometry.calibrated() || !last.calibrated()) return false;
  Affine moved = geometry.affine;
  for (int row = 0; row < 3; ++row) {
    const double end = last.affine[row][3] * unit_ratio(last.unit, geometry.unit);
    moved[row][2] = (end - moved[row][3]) / (counts[kZ] - 1);
  }
  double volume = 0;
  for (int i = 0; i < 3; ++i) {
    const int j = (i + 1) % 3;
    const int k = (i + 2) % 3;
    volume += moved[i][2] * (moved[j][0] * moved[k][1] - moved[k][0] * moved[j][1]);
  }
  const double side = geometry.spacing(kX);
  if (std::abs(volume) <= 1e-6 * side * side * geometry.spacing(kY)) return false;
  geometry.affine = moved;
  return true;
}

void check_grids(const std::vector<Member>& members, const std::vector<Geometry>& geometries,
                 const Shape& counts, const Geometry& whole, bool are_placed, const Shape& shape) {
  for (std::size_t k = 1; k < members.size(); ++k) {
    Geometry expected = whole;
    const std::int64_t z = are_placed ? k / counts[kC] % counts[kZ] : 0;
    for (auto& row : expected.affine) row[3] += z * row[2];
    if (geometries[k].calibrated() == whole.calibrated() &&
        (!whole.calibrated() || grid_distance(expected, geometries[k], shape) <= kMostOffGrid)) {
      continue;
    }
    bad_file(members[k].path,
             fmt::format("has a spacing or position that does not follow from that of {}; pass "
                         "spacing or affine to stack them all the same",
                         os::in_quotes(members[0].path)));
  }
}

void bear_witness(const std::vector<Member>& members) {
  os::Identity* const identity = os::Witness::identity();
  if (identity == nullptr) return;
  for (const Member& member : members) {
    const std::vector<os::Stamp>& stamps = member.identity.files;
    identity->files.insert(identity->files.end(), stamps.begin(), stamps.end());
  }
  if (!identity->since) identity->since = members[0].identity.since;
}

Image open(const fs::path& path, const ReadOptions& given) {
  // What describes the whole stack is not for its files.
  ReadOptions options = given;
  options.like.reset();
  options.axes.reset();
  const os::Identity* const outer = os::Witness::identity();
  const auto member_at = [&](const fs::path& file) {
    return Member{file, {.since = outer != nullptr ? outer->since : std::nullopt}};
  };
  const Paths files = find_files(path, options.shape.has_value());
  // The names of an OME-TIFF's parts need not form a sequence.
  if (files.size() == 1 || has_extension(files[0].stem(), ".ome")) {
    Member whole = member_at(files[0]);
    Image image = whole.open(options);
    if (files.size() == 1 || spans_files(path, whole, files)) return bear_witness({whole}), image;
  }

  const Sequence sequence = arrange(path, files);
  std::vector<Member> members{member_at(sequence.files[0])};
  Image first = members[0].open(options);
  if (spans_files(path, members[0], files)) return bear_witness(members), first;
  for (const fs::path& file : std::span(sequence.files).subspan(1)) {
    members.push_back({file, {.since = members[0].identity.since}});
  }
  // The first has said what there is to say of a missing spacing.
  options.spacing = 1;
  check_strays(path, sequence, first.info(), options);
  const std::vector<Geometry> geometries = check_members(members, first.info(), options);
  const Shape counts = counts_of(path, sequence, first.info());

  ImageInfo info = first.info();
  info.name = path.string();
  const bool are_placed = place_slices(geometries, counts, info.geometry);
  if (!given.spacing && !given.affine && !given.like) {
    check_grids(members, geometries, counts, info.geometry, are_placed, info.shape);
  }
  for (const Axis axis : kAllAxes) {
    info.shape[axis] *= counts[axis];
    if (counts[axis] > 1) info.axes.set(axis, true);
  }
  if (counts[kZ] > 1 && !are_placed && info.geometry.spacing(kZ) == 1) warn_of_depth(info, given);
  bear_witness(members);
  return from_file(std::move(info),
                   std::make_shared<Source>(std::move(members), counts, first, std::move(options)));
}

const Registered kSlices({.name = "slices",
                          .open = &open,
                          .options = {"series", "level", "shape", "dtype", "offset", "byte_order"},
                          .recognises = &recognises});

}  // namespace
}  // namespace voxmill::io::slices
