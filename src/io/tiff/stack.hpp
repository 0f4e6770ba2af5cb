// How the pages of a file make images. TIFF itself does not say; programs describe it in the first
// page, each in its own way.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/format.hpp"
#include "io/order.hpp"
#include "io/tiff/file.hpp"
#include "io/units.hpp"

namespace voxmill::io::tiff {

/// What a page says of those that follow it.
struct Preface {
  Preface(File& file, const Page& page);

  const std::filesystem::path& path() const { return page.file->path(); }

  const Page& page;
  Directory tags;
  std::string description;
  std::string software;
  /// Pixels to the unit along y and x; 0 if absent.
  std::array<double, 2> resolution{};
  std::int64_t resolution_unit = RESUNIT_NONE;
};

/// What the user wants of a file.
struct Request {
  const ReadOptions& options;
  /// If there is one, the series are entered in it, and none need be chosen.
  Contents* survey = nullptr;
  mutable bool has_chosen = false;

  struct Series {
    /// May be empty.
    std::string name;
    std::string text;
  };
  /// The one that `series` gives by name or number; else `usual`, or the only one.
  std::size_t choose(const std::filesystem::path& path, const std::vector<Series>& series,
                     std::optional<std::size_t> usual = {}) const;
};

struct Stack {
  /// Pages along t, z and c. A page's own channels run faster than those of `counts`.
  Shape counts = kOneSample;
  /// From a position among `counts` to the number of a plane.
  Index strides{};
  /// The page of each plane; or the first alone, if it `may_lack_directories`.
  Pages pages;
  /// Whether the planes may follow the first without directories of their own.
  bool may_lack_directories = false;
  /// Which axis of the pages each axis of the image is. The members below are of the image.
  Order order = kAllAxes;
  /// Axes that are there even if their length is 1.
  Axes axes{kY, kX};
  Geometry geometry;
  /// Whether the file gives the size of a pixel, but no distance between slices.
  bool lacks_depth = false;

  std::int64_t plane_count() const { return sample_count(counts); }
  std::int64_t plane_at(const Index& position) const;
  /// Makes `axis` the slowest so far. False if the count is impossible.
  bool add_axis(Axis axis, std::int64_t count);
  /// Takes spacings along z, y and x, and calibrates the stack if those of y and x are known.
  void calibrate(const std::array<Length, 3>& spacings);
};

/// The series that `request` chooses, with its pages.
Stack find_stack(File& file, const Request& request);

/// Each of these gives nothing if the file is not of its kind. They choose a series and its pages.
std::optional<Stack> parse_ome(File& file, const Preface& preface, const Request& request);
std::optional<Stack> parse_lsm(File& file, const Preface& preface, const Request& request);
std::optional<Stack> parse_stk(File& file, const Preface& preface, const Request& request);
std::optional<Stack> parse_fluoview(File& file, const Preface& preface, const Request& request);
std::optional<Stack> parse_scanimage(File& file, const Preface& preface, const Request& request);
std::optional<Stack> parse_micromanager(File& file, const Preface& preface, const Request& request);
/// These leave the pages to the caller. If the user `renames` the axes, an array's are taken in
/// order where their names are of no use.
std::optional<Stack> parse_imagej(const Preface& preface);
std::optional<Stack> parse_shaped(const Preface& preface, bool renames);
/// How many pages tifffile's description gives its array; 0 for one plane, or another description.
std::int64_t pages_of_array(const Preface& preface);

/// For a maker's stack whose axes cannot be told. Throws unless the user names them; its pages are
/// then one axis.
std::nullopt_t unknown_axes(const Preface& preface, const Request& request, std::string_view maker,
                            std::string_view cause);
/// Gives `stack` the pages of one of the equal series that follow each other in `pages`.
void choose_position(const Pages& pages, std::int64_t positions, const Request& request,
                     Stack& stack);

/// Descriptions of an image whose pages are in the order tzc, and have `samples` channels each.
std::string imagej_description(const ImageInfo& info, std::int64_t samples);
std::string ome_description(const ImageInfo& info, std::int64_t samples);
/// No description holds all of a geometry, the mark of labels, or axes of length 1. A note in the
/// Software field does, which other programs replace when they save the file.
struct Note {
  /// Whether a pixel of a coarser level lies at the first of those that it replaces, not amid them.
  bool picks = false;
};
std::string make_note(const ImageInfo& info, const Note& note);
std::optional<Note> apply_note(const Preface& preface, ImageInfo& info);

}  // namespace voxmill::io::tiff
