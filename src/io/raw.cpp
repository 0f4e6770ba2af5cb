// Files of samples alone, whose shape and type the user gives.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "io/arrays.hpp"
#include "io/format.hpp"
#include "io/options.hpp"
#include "io/samples.hpp"

namespace voxmill::io {
namespace {

namespace fs = std::filesystem;

Image open(const fs::path& path, const ReadOptions& options) {
  const auto file = std::make_shared<os::InputFile>(path);
  if (!options.shape || !options.dtype) {
    throw ValueError(fmt::format(
        "read: {} is {} bytes without a header, so it needs both shape and dtype; if an .mhd or "
        ".nhdr file describes it, read that",
        os::in_quotes(path), file->size()));
  }
  const ImageInfo info = array_info(path, *options.dtype, options.shape->values, options);
  const std::int64_t offset = options.offset.value_or(0);
  const double needed = claimed_bytes(info.type, info.shape) + static_cast<double>(offset);
  if (needed != static_cast<double>(file->size())) {
    bad_file(path, fmt::format("has {} bytes, but an offset of {} and {} {} pixels make {:.0f}",
                               file->size(), offset, to_text(info.shape, info.axes),
                               name_of(info.type), needed));
  }
  return read_samples(info, {.byte_order = options.byte_order.value_or(ByteOrder::little)},
                      {{file, offset}});
}

std::shared_ptr<graph::Sink> create_file(const ImageInfo& info, const fs::path& path,
                                         const WriteOptions& options) {
  choose_compression(options, path, {Compression::none});
  return write_samples(info, {.byte_order = options.byte_order.value_or(ByteOrder::little)}, path,
                       {});
}

const Registered kRaw({.name = "raw",
                       .extensions = {".raw"},
                       .open = &open,
                       .create = &create_file,
                       .options = {"shape", "dtype", "offset", "byte_order"},
                       .holds = {.placement = Placement::none, .has_note = false}});

}  // namespace

ImageInfo array_info(const fs::path& path, PixelType type, std::span<const std::int64_t> lengths,
                     const ReadOptions& options, std::optional<Axes> axes) {
  const std::size_t rank = lengths.size();
  if (rank > kAxisCount) {
    bad_file(path, fmt::format("has {} axes, but an image has at most t, z, y, x and c", rank));
  }
  if (rank > 3 && !axes && !options.axes) {
    bad_file(path,
             fmt::format("does not name its axes of {}; give axes, one letter of \"{}\" for "
                         "each, such as \"{}\"",
                         fmt::join(lengths, "x"), kAxisLetters, kAxisLetters.substr(0, rank)));
  }
  constexpr std::array<std::string_view, 6> kUnnamed{"", "x", "yx", "zyx", "tzyx", "tzyxc"};
  ImageInfo info{.type = type, .axes = axes.value_or(kUnnamed[rank]), .name = path.string()};
  const std::vector<Axis> listed = info.axes.list();
  for (std::size_t i = 0; i < rank; ++i) info.shape[listed[i]] = lengths[i];
  return info;
}

}  // namespace voxmill::io
