#include "io/nrrd/write.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "io/format.hpp"
#include "io/nrrd/extras.hpp"
#include "io/nrrd/grid.hpp"
#include "io/options.hpp"
#include "io/text/dimensions.hpp"
#include "io/text/pair.hpp"

namespace voxmill::io::nrrd {
namespace {

namespace fs = std::filesystem;

std::string_view type_name(PixelType type) {
  if (type == PixelType::boolean) return "uint8";
  if (type == PixelType::float32) return "float";
  return type == PixelType::float64 ? "double" : name_of(type);
}

std::string_view channel_kind(const ImageInfo& info) {
  if (info.labels || info.type == PixelType::boolean) return "list";
  if (info.type != PixelType::uint8) return "vector";
  return info.shape[kC] == 3 ? "RGB-color" : info.shape[kC] == 4 ? "RGBA-color" : "vector";
}

std::string point_text(const Affine& matrix, int column, int rank) {
  std::vector<double> point(rank);
  for (int row = 0; row < std::min(rank, 3); ++row) point[row] = matrix[row][column];
  return fmt::format("({})", fmt::join(point, ","));
}

class HeaderWriter {
 public:
  HeaderWriter(const ImageInfo& info, const fs::path& path)
      : info_(info), extras_(still_true(info)), spatial_(text::spatial_rank(info)) {
    is_sequence_ = info.axes.has(kT) && (extras_.sequence >= 0 || is_named_as(path, ".seq"));
    if (extras_.frame || is_named_as(path, ".seg")) spatial_ = 3;
    if (info.shape[kC] > 1) axes_.push_back(kC);
    axes_.insert(axes_.end(), text::kColumnAxes.begin(), text::kColumnAxes.begin() + spatial_);
    if (info.axes.has(kT)) axes_.push_back(kT);
  }

  /// All but the lines on how the samples are stored, and the pairs.
  std::string fields() const {
    const std::string_view kind = extras_.kind.empty() ? channel_kind(info_) : extras_.kind;
    std::vector<std::int64_t> lengths;
    for (const Axis axis : axes_) lengths.push_back(info_.shape[axis]);
    std::string lines = fmt::format("NRRD000{}\ntype: {}\ndimension: {}\nsizes: {}\nkinds: {}\n",
                                    extras_.frame ? 5 : 4, type_name(info_.type), axes_.size(),
                                    fmt::join(lengths, " "),
                                    per_axis(kind, "domain", is_sequence_ ? "list" : "time"));
    if (info_.geometry.calibrated()) lines += space();
    const bool is_timed = info_.axes.has(kT) && info_.geometry.time_step > 0;
    if (extras_.sequence >= 0) {
      lines += time_word("labels", extras_.label) + time_word("units", extras_.unit);
    } else if (is_sequence_) {
      lines += time_word("labels", "time") + time_word("units", is_timed ? "s" : "");
    } else if (is_timed && !info_.geometry.calibrated()) {
      const std::string step = fmt::to_string(info_.geometry.time_step);
      lines +=
          fmt::format("spacings: {}\n", per_axis("nan", "nan", step)) + time_word("units", "s");
    }
    return lines;
  }

  std::string pairs() const {
    const int last = static_cast<int>(axes_.size()) - 1;
    const std::string old_prefix = fmt::format("axis {} ", extras_.sequence);
    std::string lines;
    for (const Pair& pair : extras_.pairs) {
      const std::string key =
          pair.key.starts_with(old_prefix)
              ? fmt::format("axis {} {}", last, pair.key.substr(old_prefix.size()))
              : pair.key;
      lines += fmt::format("{}:={}\n", key, pair.value);
    }
    if (is_sequence_ && extras_.sequence < 0) {
      std::vector<double> times(info_.shape[kT]);
      for (std::size_t i = 0; i < times.size(); ++i) times[i] = i * info_.geometry.spacing(kT);
      lines += fmt::format("axis {} index type:=numeric\n{}:={}\n", last, index_values_key(last),
                           fmt::join(times, " "));
    }
    const std::string note = text::make_note(info_, spatial_);
    return note.empty() ? lines : fmt::format("{}{}:={}\n", lines, text::kNoteKey, note);
  }

 private:
  std::string per_axis(std::string_view channels, std::string_view space,
                       std::string_view time) const {
    std::vector<std::string_view> words;
    for (const Axis axis : axes_)
      words.push_back(axis == kC ? channels : axis == kT ? time : space);
    return fmt::format("{}", fmt::join(words, " "));
  }

  std::string time_word(std::string_view field, std::string_view word) const {
    if (word.empty()) return "";
    return fmt::format("{}: {}\n", field, per_axis("\"\"", "\"\"", fmt::format("\"{}\"", word)));
  }

  // ITK wants a coordinate for each dimension that is no list, and so one for time.
  std::string space() const {
    const Geometry& geometry = info_.geometry;
    const int rank = info_.axes.has(kT) && !is_sequence_ ? 4 : spatial_;
    std::vector<std::string> directions;
    for (const Axis axis : axes_) {
      if (kSpatialAxes.has(axis)) {
        directions.push_back(point_text(geometry.affine, column_of(axis), rank));
      } else {
        const bool is_time = axis == kT && rank == 4;
        directions.push_back(is_time ? fmt::format("(0,0,0,{})", geometry.spacing(kT)) : "none");
      }
    }
    std::vector<std::string_view> units(spatial_, name_of(geometry.unit));
    if (rank == 4) units.emplace_back(geometry.time_step > 0 ? "s" : "");

    std::string lines =
        rank < 3 ? fmt::format("space dimension: {}", rank) : "space: left-posterior-superior";
    lines += fmt::format("{}\nspace directions: {}\nspace origin: {}\nspace units: \"{}\"\n",
                         rank == 4 ? "-time" : "", fmt::join(directions, " "),
                         point_text(geometry.affine, 3, rank), fmt::join(units, "\" \""));
    if (!extras_.frame) return lines;
    lines += "measurement frame:";
    for (int column = 0; column < 3; ++column) {
      lines += " " + point_text(*extras_.frame, column, rank);
    }
    return lines + (rank == 4 ? " (0,0,0,1)\n" : "\n");
  }

  const ImageInfo& info_;
  Extras extras_;
  int spatial_;
  /// Whether time is a list, as Slicer wants it.
  bool is_sequence_ = false;
  /// Fastest first.
  std::vector<Axis> axes_;
};

}  // namespace

bool is_named_as(const fs::path& path, std::string_view sort) {
  return has_extension(path.stem(), sort);
}

std::shared_ptr<graph::Sink> create(const ImageInfo& info, const fs::path& path,
                                    const WriteOptions& options) {
  const bool is_packed =
      choose_compression(options, path, {Compression::none, Compression::deflate}) !=
      Compression::none;
  const Packing packing = is_packed ? Packing::gzip : Packing::none;
  const HeaderWriter writer(info, path);
  const std::string fields =
      fmt::format("{}endian: little\nencoding: {}\n", writer.fields(), is_packed ? "gzip" : "raw");
  const std::string pairs = writer.pairs();
  if (has_extension(path, ".nhdr")) {
    return text::write_pair(info, packing, path, is_packed ? ".raw.gz" : ".raw",
                            [=](std::string_view name, std::int64_t /*bytes*/) {
                              return fmt::format("{}data file: {}\n{}", fields, name, pairs);
                            });
  }
  return write_samples(info, {.packing = packing}, path,
                       {.header = [=](std::int64_t /*bytes*/) { return fields + pairs + "\n"; }});
}

}  // namespace voxmill::io::nrrd
