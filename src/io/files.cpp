#include "voxmill/io/files.hpp"

#include <fmt/format.h>

#include "core/file.hpp"
#include "filters/declare.hpp"
#include "io/format.hpp"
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

const Declaration kRead(
    "read", "Files",
    "Opens a NIfTI, PNG, TIFF or YUV4MPEG2 file, or an OME-Zarr store.\n"
    "The header is read at once and the pixels when they are needed. The options override "
    "what the file says.",
    &read,
    {input("path", "The file; its extension names the format. It may lead into a Zarr store.")},
    {option("axes", &Description::axes, "New names for the image's axes, in order, from tzyxc."),
     option("spacing", &Description::spacing, "The distance between voxels along z, y and x."),
     option("unit", &Description::unit, "The unit of the spacing and of world coordinates."),
     option("affine", &Description::affine, "The matrix from (x, y, z) to LPS world coordinates."),
     option("like", &Description::like, "An image of the same shape whose geometry is taken."),
     option("labels", &Description::labels, "Whether the values name objects.")});

const Declaration kWrite(
    "write", "Files",
    "Saves an image as a NIfTI, PNG, TIFF or YUV4MPEG2 file, or an OME-Zarr store.\n"
    "Values, type and geometry are kept, or the format is refused. The old file stays whole until "
    "the new one is complete, so the output may be the input.",
    &write,
    {input("image", "What to save."), input("path", "The file; its extension names the format.")},
    {option("compression", &WriteOptions::compression, "How the pixels are packed."),
     option("version", &WriteOptions::version, "The version of OME-Zarr; 0.5 if not given."),
     option("chunks", &WriteOptions::chunks,
            "The shape of OME-Zarr's chunks; up to 1 MiB if not given.")
         .at_least(1)});

// Each format checks `compression` for itself.
void refuse_options_of_stores(const io::Format& format, const WriteOptions& options) {
  const auto refuse_given = [&]<class T>(std::string_view name, const std::optional<T>& value) {
    if (!value || format.is_folder) return;
    refuse("write", name, to_text(Converter<T>::to_argument(*value)),
           fmt::format("left out for {}; it is for OME-Zarr", format.name));
  };
  refuse_given("version", options.version);
  refuse_given("chunks", options.chunks);
}

const io::Format& format_for(std::string_view step, const std::filesystem::path& path) {
  if (const io::Format* format = io::find_format(path)) return *format;
  std::vector<std::string_view> known;
  for (const io::Format* format : io::formats()) {
    known.insert(known.end(), format->extensions.begin(), format->extensions.end());
  }
  refuse(step, "path", os::in_quotes(path),
         fmt::format("a name that ends in one of {}", fmt::join(known, ", ")));
}

struct Opened {
  Image image;
  /// The image's one leaf.
  Image leaf;
  std::shared_ptr<const io::FileSource> source;
};

Opened open(const std::filesystem::path& path, const Description& description,
            os::Identity identity) {
  const Image image = io::in_step("read", [&] {
    // That a file is missing says more than that its extension is unknown.
    if (io::find_format(path) == nullptr) const os::InputFile exists(path);
    const io::Format& format = format_for("read", path);
    const os::Witness witness(identity);
    return format.open != nullptr ? format.open(path) : format.open_described(path, description);
  });
  const runtime::Vertex leaf = runtime::walk({&image, 1}).vertices.front();
  const auto source = std::dynamic_pointer_cast<const io::FileSource>(leaf.source);
  source->origin = {std::filesystem::absolute(path), description.axes, std::move(identity)};
  return {image, Image(leaf.node), source};
}

}  // namespace

Image read(const std::filesystem::path& path, const Description& description) {
  kRead.check(description);
  return describe("read", open(path, description, {}).image, description);
}

std::shared_ptr<const io::FileSource> io::reopen(const Origin& origin, PixelType type,
                                                 const Shape& shape) {
  const Opened now = open(origin.path, {.axes = origin.axes}, {.since = origin.identity.since});
  if (!std::ranges::equal(now.source->origin.identity.files, origin.identity.files,
                          &os::Stamp::matches) ||
      now.leaf.dtype() != type || now.leaf.info().shape != shape) {
    throw FileError(
        fmt::format("read: {} has changed since it was opened", os::in_quotes(origin.path)));
  }
  return now.source;
}

void io::check_write_options(const WriteOptions& options) { kWrite.check(options); }

void write(const Image& image, const std::filesystem::path& path, const WriteOptions& options) {
  kWrite.check(options);
  const io::Format& format = format_for("write", path);
  refuse_options_of_stores(format, options);
  WriteBatch::submit({path, io::create("write", format, image.info(), path, options), image});
}

std::optional<std::string_view> format_name(const std::filesystem::path& path) {
  const io::Format* format = io::find_format(path);
  return format != nullptr ? std::optional(format->name) : std::nullopt;
}

}  // namespace voxmill
