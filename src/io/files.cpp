#include "voxmill/io/files.hpp"

#include <fmt/format.h>

#include "core/file.hpp"
#include "filters/declare.hpp"
#include "io/format.hpp"
#include "io/narrow_labels.hpp"
#include "io/options.hpp"
#include "io/origin.hpp"
#include "runtime/walk.hpp"
#include "voxmill/io/batch.hpp"

namespace voxmill {

template <>
OmeVersion Converter<OmeVersion>::from_argument(const Argument& given) {
  const bool is_number = std::holds_alternative<double>(given.value);
  return OmeVersion(choose(is_number ? Argument{to_text(given)} : given, names_of(OmeVersion{})));
}

namespace {

// A series is as likely to be given by its number as by its name.
Field series_option() {
  Field field = option("series", &ReadOptions::series,
                       "Which of several images to read, as \"voxmill info\" lists them.");
  field.parameter.takes = "a name or a number";
  field.parameter.python_type.insert(0, "int | ");
  field.write = [write = field.write](void* options, const Argument& given) {
    const bool is_number = std::holds_alternative<std::int64_t>(given.value);
    write(options, is_number ? Argument{to_text(given)} : given);
  };
  return field;
}

std::vector<Field> read_fields() {
  return {
      option("axes", &ReadOptions::axes, "New names for the image's axes, in order, from tzyxc."),
      option("spacing", &ReadOptions::spacing, "The distance between voxels along z, y and x."),
      option("unit", &ReadOptions::unit, "The unit of the spacing and of world coordinates."),
      option("affine", &ReadOptions::affine, "The matrix from (x, y, z) to LPS world coordinates."),
      option("like", &ReadOptions::like, "An image of the same shape whose geometry is taken."),
      option("labels", &ReadOptions::labels, "Whether the values name objects."),
      series_option(),
      option("level", &ReadOptions::level, "Which level of a pyramid; 0 is the finest.")
          .at_least(0),
      option("resample", &ReadOptions::resample,
             "Whether to interpolate slices that are unevenly spaced onto an even grid."),
      option("allow_outside", &ReadOptions::allow_outside,
             "Whether a header may name a file outside its own folder."),
      option("shape", &ReadOptions::shape,
             "Reads any file as raw samples of this shape, slowest axis first.")
          .at_least(1),
      option("dtype", &ReadOptions::dtype, "The type of a raw file's samples."),
      option("offset", &ReadOptions::offset, "The bytes before a raw file's samples.").at_least(0),
      option("byte_order", &ReadOptions::byte_order, "That of a raw file; little if not given.")};
}

const Declaration kRead(
    "read", "Files",
    "Opens an image file, a DICOM series, a Zarr store, or a folder or pattern of slices.\n"
    "The formats are DICOM, FITS, JPEG, MetaImage, NIfTI, NRRD, NumPy, OME-Zarr, PNG, raw, TIFF "
    "and "
    "YUV4MPEG2. The header is read at once and the pixels when they are needed. The options from "
    "axes to labels override what the file says.",
    &read,
    {input("path",
           "The file or folder. It may lead into a Zarr store, or be a pattern of slices.")},
    read_fields());

const Declaration kWrite(
    "write", "Files",
    "Saves an image as FITS, JPEG, MetaImage, NIfTI, NRRD, NumPy, OME-Zarr, PNG, raw, TIFF or "
    "YUV4MPEG2.\n"
    "A type, an axis or a shear that the format cannot hold is refused, and other geometry that it "
    "lacks is warned of. Masks become uint8, and in TIFF and PNG labels become uint16 if they fit. "
    "The old file stays whole until the new one is complete, so the output may be the input.",
    &write,
    {input("image", "What to save."), input("path", "The file; its extension names the format.")},
    {option("compression", &WriteOptions::compression, "How the pixels are packed."),
     option("version", &WriteOptions::version,
            "The version of OME-Zarr; if not given 0.5, or 0.6 for an image that is sheared."),
     option("chunks", &WriteOptions::chunks,
            "The shape of OME-Zarr's chunks; up to 1 MiB if not given.")
         .at_least(1),
     option("levels", &WriteOptions::levels, "How many levels the pyramid has; 1 if not given.")
         .between(1, 32),
     option(
         "blend", &WriteOptions::blend,
         "Whether a pyramid averages values or picks them; if not given, it averages only floats."),
     option("quality", &WriteOptions::quality, "The quality of a JPEG file.").between(1, 100),
     option("byte_order", &WriteOptions::byte_order, "That of the samples; little if not given."),
     option("shards", &WriteOptions::shards,
            "The shape of OME-Zarr's shards, which are files of many chunks; none if not given.")
         .at_least(1)});

using Given = std::initializer_list<std::pair<std::string_view, bool>>;

// Each format checks `compression` for itself.
void refuse_foreign(std::string_view step, const io::Format& format, Given options) {
  for (const auto& option : options) {
    const auto has_it = [&](const io::Format* each) {
      return std::ranges::count(each->options, option.first) > 0;
    };
    if (!option.second || has_it(&format)) continue;
    std::vector<std::string_view> owners;
    for (const io::Format* each : io::formats()) {
      if (has_it(each) && !each->extensions.empty()) owners.push_back(each->name);
    }
    refuse(step, option.first, "given",
           fmt::format("left out for {}; it is for {}", format.name, fmt::join(owners, ", ")));
  }
}

[[noreturn]] void refuse_name(std::string_view step, const std::filesystem::path& path) {
  const bool is_read = step == "read";
  std::vector<std::string_view> known;
  for (const io::Format* format : io::formats()) {
    if (is_read || format->create != nullptr)
      known.insert(known.end(), format->extensions.begin(), format->extensions.end());
  }
  refuse(step, "path", os::in_quotes(path),
         fmt::format("a name that ends in one of {}{}", fmt::join(known, ", "),
                     is_read ? "; a file without a header needs shape and dtype" : ""));
}

/// Scanners call their DICOM files .img too.
bool lacks_its_header(std::filesystem::path path) {
  std::error_code ignored;
  return io::has_extension(path, ".img") && !exists(path.replace_extension(".hdr"), ignored) &&
         !exists(path.replace_extension(".HDR"), ignored);
}

const io::Format* choose_format(const std::filesystem::path& path, const ReadOptions& options) {
  std::error_code ignored;
  const std::filesystem::file_status status = std::filesystem::status(path, ignored);
  const bool is_file = exists(status) && !is_directory(status);
  for (const io::Format* format : io::formats()) {
    if (is_file && options.shape && !format->extensions.empty() &&
        std::ranges::count(format->options, "shape") > 0)
      return format;
  }
  const io::Format* named = io::find_format(path);
  if (named != nullptr && !lacks_its_header(path) &&
      (is_file || (named->is_folder && exists(status))))
    return named;
  for (const io::Format* format : io::formats()) {
    if (format->recognises != nullptr && format->recognises(path)) return format;
  }
  return named;
}

struct Opened {
  Image image;
  /// The image's one leaf.
  Image leaf;
  std::shared_ptr<const io::FileSource> source;
};

Opened open(const std::filesystem::path& path, ReadOptions options, os::Identity identity) {
  const Image image = io::in_step("read", [&] {
    const io::Format& format = io::format_to_read(path, options);
    const os::Witness witness(identity);
    return format.open(path, options);
  });
  const runtime::Vertex leaf = runtime::walk({&image, 1}).vertices.front();
  const auto source = std::dynamic_pointer_cast<const io::FileSource>(leaf.source);
  options.like.reset();
  // A format may have a name for the series that, unlike the user's, tells nothing private.
  if (source->origin.options.series) options.series = source->origin.options.series;
  source->origin = {std::filesystem::absolute(path), std::move(options), std::move(identity)};
  return {image, Image(leaf.node), source};
}

}  // namespace

const io::Format& io::format_to_read(const std::filesystem::path& path,
                                     const ReadOptions& options) {
  const Format* format = choose_format(path, options);
  if (format == nullptr) {
    // That a file is missing says more than that its extension is unknown.
    const os::InputFile exists(path);
    refuse_name("read", path);
  }
  refuse_foreign("read", *format,
                 {{"series", options.series.has_value()},
                  {"level", options.level.has_value()},
                  {"shape", options.shape.has_value()},
                  {"dtype", options.dtype.has_value()},
                  {"offset", options.offset.has_value()},
                  {"byte_order", options.byte_order.has_value()}});
  return *format;
}

Image read(const std::filesystem::path& path, const ReadOptions& options) {
  kRead.check(options);
  return describe(
      "read", open(path, options, {}).image,
      {options.axes, options.spacing, options.unit, options.affine, options.like, options.labels});
}

std::shared_ptr<const io::FileSource> io::reopen(const Origin& origin, PixelType type,
                                                 const Shape& shape) {
  // The geometry is in the node, and some files open only when they are given one.
  ReadOptions options = origin.options;
  options.affine = kIdentity;
  const Opened now = open(origin.path, std::move(options), {.since = origin.identity.since});
  if (!std::ranges::equal(now.source->origin.identity.files, origin.identity.files,
                          &os::Stamp::matches) ||
      now.leaf.dtype() != type || now.leaf.info().shape != shape) {
    throw FileError(
        fmt::format("read: {} has changed since it was opened", os::in_quotes(origin.path)));
  }
  return now.source;
}

ReadOptions io::to_read_options(std::span<const Argument> arguments) {
  ReadOptions options;
  for (const Field& field : read_fields()) {
    arguments = arguments.subspan(1);
    if (!std::holds_alternative<std::monostate>(arguments[0].value))
      field.write(&options, arguments[0]);
  }
  return options;
}

void io::check_write_options(const WriteOptions& options) { kWrite.check(options); }

void write(const Image& image, const std::filesystem::path& path, const WriteOptions& options) {
  kWrite.check(options);
  const io::Format* format = io::find_format(path);
  if (format == nullptr) refuse_name("write", path);
  if (format->create == nullptr) {
    io::refuse_to_hold(image.info(), path,
                       fmt::format("a result, since Voxmill only reads {}", format->name));
  }
  refuse_foreign("write", *format,
                 {{"version", options.version.has_value()},
                  {"chunks", options.chunks.has_value()},
                  {"levels", options.levels.has_value()},
                  {"blend", options.blend.has_value()},
                  {"quality", options.quality.has_value()},
                  {"byte_order", options.byte_order.has_value()},
                  {"shards", options.shards.has_value()}});
  std::shared_ptr<graph::Sink> sink = io::create_narrowest(*format, image.info(), path, options);
  io::check_losses(*format, image.info(), path);
  WriteBatch::submit({path, std::move(sink), image});
}

std::optional<std::string_view> format_name(const std::filesystem::path& path) {
  const io::Format* format = io::find_format(path);
  return format != nullptr ? std::optional(format->name) : std::nullopt;
}

}  // namespace voxmill
