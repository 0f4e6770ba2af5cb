#include "io/zarr/sink.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "core/folder.hpp"
#include "filters/declare.hpp"
#include "io/zarr/ome.hpp"
#include "io/zarr/target.hpp"

namespace voxmill::io::zarr {
namespace {

/// 32x128x128 for types of up to two bytes, so that a scan and its mask have the same chunks.
Shape default_chunk(const Shape& shape, PixelType type) {
  const std::int64_t most = (1 << 20) / std::max(size_of(type), 2);
  Shape chunk = kOneSample;
  const auto grow = [&](Axis axis, std::int64_t limit) {
    Shape grown = chunk;
    grown[axis] = std::min(2 * chunk[axis], shape[axis]);
    if (sample_count(grown) > limit || grown == chunk) return false;
    chunk = grown;
    return true;
  };
  // Flatter than a cube, since viewers show planes and a tile is at least as deep as a chunk.
  for (std::int64_t side = 2; side <= most; side *= 2) {
    grow(kX, most);
    grow(kY, most);
    if (side > 4) grow(kZ, most);
  }
  // Small frames are gathered, or each would be a file.
  for (const Axis axis : {kC, kT}) {
    while (grow(axis, most / 4)) continue;
  }
  return chunk;
}

Shape given_chunk(const ImageInfo& info, const PerAxis<int>& chunks) {
  const std::vector<int>& lengths = chunks.values;
  const auto fail = [&](std::string_view requirement) {
    refuse("write", "chunks", fmt::to_string(fmt::join(lengths, ",")), requirement);
  };
  const Axes spatial = info.axes & kSpatialAxes;
  const std::vector<Axis> axes =
      (lengths.size() == info.axes.list().size() ? info.axes : spatial).list();
  if (lengths.size() != 1 && lengths.size() != axes.size()) {
    fail(fmt::format("one length, or one for each of \"{}\"{}", spatial.letters(),
                     spatial == info.axes ? "" : fmt::format(" or \"{}\"", info.axes.letters())));
  }
  Shape chunk = kOneSample;
  for (std::size_t k = 0; k < axes.size(); ++k) {
    chunk[axes[k]] =
        std::min<std::int64_t>(lengths[lengths.size() == 1 ? 0 : k], info.shape[axes[k]]);
  }
  if (checked_bytes(info.type, chunk) > kMostChunkBytes) fail("a shape of at most 2 GB");
  return chunk;
}

/// zstd and gzip carry checksums of their own, and Zarr v2 has no other that readers know.
std::vector<Codec> codecs_for(Compression compression, OmeVersion version) {
  if (compression == Compression::zstd) return {Codec::zstd};
  if (compression == Compression::deflate) return {Codec::gzip};
  std::vector<Codec> codecs;
  if (compression == Compression::blosc) codecs.push_back(Codec::blosc);
  if (version != OmeVersion::v0_4) codecs.push_back(Codec::crc32c);
  return codecs;
}

Layout choose_layout(const ImageInfo& info, const WriteOptions& options, OmeVersion version) {
  const Shape chunk =
      options.chunks ? given_chunk(info, *options.chunks) : default_chunk(info.shape, info.type);
  Layout layout{info.type == PixelType::boolean ? PixelType::uint8 : info.type};
  for (const std::optional<Axis> axis : stored_axes(info.axes)) {
    layout.shape.push_back(info.shape[*axis]);
    layout.chunk.push_back(chunk[*axis]);
  }
  layout.coding.order = ascending(layout.shape.size());
  layout.coding.codecs = codecs_for(options.compression.value_or(Compression::blosc), version);
  layout.has_key_prefix = version != OmeVersion::v0_4;
  return layout;
}

Json extension(std::string_view name, Json settings) {
  return {{"name", name}, {"configuration", std::move(settings)}};
}

Json describe_v3(Codec codec, PixelType type) {
  if (codec == Codec::crc32c) return {{"name", "crc32c"}};
  if (codec == Codec::gzip) return extension("gzip", {{"level", kGzipLevel}});
  if (codec == Codec::zstd) return extension("zstd", {{"level", kZstdLevel}, {"checksum", true}});
  return extension("blosc", {{"cname", kBloscCompressor},
                             {"clevel", kBloscLevel},
                             {"shuffle", "shuffle"},
                             {"typesize", size_of(type)},
                             {"blocksize", 0}});
}

Json describe_v2(Codec codec) {
  if (codec == Codec::gzip) return {{"id", "gzip"}, {"level", kGzipLevel}};
  if (codec == Codec::zstd) return {{"id", "zstd"}, {"level", kZstdLevel}};
  return {{"id", "blosc"},
          {"cname", kBloscCompressor},
          {"clevel", kBloscLevel},
          {"shuffle", 1},
          {"blocksize", 0}};
}

bool is_zero(std::span<const std::byte> bytes) {
  return bytes[0] == std::byte{0} &&
         std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0;
}

fs::path store_path(const fs::path& path) {
  fs::path target = without_slash(path);
  if (!has_extension(target, ".zarr")) {
    refuse("write", "path", os::in_quotes(path), "a whole store, whose name ends in .zarr");
  }
  return target;
}

class StoreSink final : public graph::Sink {
 public:
  StoreSink(const ImageInfo& info, const fs::path& path, const WriteOptions& options,
            const fs::path& work = {})
      : version_(options.version.value_or(OmeVersion::v0_5)),
        axes_(stored_axes(info.axes)),
        layout_(choose_layout(info, options, version_)),
        attributes_(image_attributes(info, version_, kLevelPath)),
        folder_(store_path(path), work) {
    if (work.empty()) kept_entries();
  }

  fs::path share() { return folder_.share(); }

  std::optional<Shape> chunk() const override { return along_axes(axes_, layout_.chunk); }

  void write(const Box& box, const Buffer& pixels) override {
    const Buffer bytes = allocate_bytes(layout_.chunk_bytes());
    const Buffer chunk = layout_.view(axes_, bytes);
    if (box.shape != chunk.shape) std::memset(bytes.address(), 0, bytes.bytes());
    copy_samples_serially(pixels, chunk.crop({{}, box.shape}));
    if (is_zero(bytes_of(bytes))) return;  // That is the fill value.
    folder_.write(fs::path(kLevelPath) / layout_.key(layout_.position(axes_, box.start)),
                  bytes_of(encode(layout_.coding.codecs, bytes, size_of(layout_.type))));
  }

  // The metadata comes last, so that what a killed run leaves cannot be taken for an image.
  void finish() override {
    version_ == OmeVersion::v0_4 ? write_v2_metadata() : write_v3_metadata();
    for (const std::string& name : kept_entries()) folder_.keep(name);
    folder_.commit();
  }

 private:
  std::vector<std::string> kept_entries() const {
    return entries_to_keep(folder_.target(), along_axes(axes_, layout_.shape), version_);
  }

  void write_json(const fs::path& name, const Json& json) {
    const std::string text = json.dump(2) + "\n";
    folder_.write(name, std::as_bytes(std::span(text)));
  }

  void write_v2_metadata() {
    const std::vector<Codec>& codecs = layout_.coding.codecs;
    write_json(fs::path(kLevelPath) / ".zarray",
               {{"zarr_format", 2},
                {"shape", layout_.shape},
                {"chunks", layout_.chunk},
                {"dtype", (size_of(layout_.type) == 1 ? "|" : "<") + type_code(layout_.type)},
                {"compressor", codecs.empty() ? Json() : describe_v2(codecs[0])},
                {"fill_value", 0},
                {"order", "C"},
                {"filters", nullptr},
                {"dimension_separator", "/"}});
    write_json(".zattrs", attributes_);
    write_json(".zgroup", {{"zarr_format", 2}});
  }

  void write_v3_metadata() {
    Json array{{"zarr_format", 3},
               {"node_type", "array"},
               {"shape", layout_.shape},
               {"data_type", name_of(layout_.type)},
               {"chunk_grid", extension("regular", {{"chunk_shape", layout_.chunk}})},
               {"chunk_key_encoding", extension("default", {{"separator", "/"}})},
               {"fill_value", 0}};
    array["codecs"].push_back(extension("bytes", {{"endian", "little"}}));
    for (const Codec codec : layout_.coding.codecs) {
      array["codecs"].push_back(describe_v3(codec, layout_.type));
    }
    for (const std::optional<Axis> axis : axes_) {
      array["dimension_names"].push_back(kAxisLetters.substr(*axis, 1));
    }
    write_json(fs::path(kLevelPath) / "zarr.json", array);
    write_json("zarr.json",
               {{"zarr_format", 3}, {"node_type", "group"}, {"attributes", attributes_}});
  }

  OmeVersion version_;
  AxisOrder axes_;
  Layout layout_;
  Json attributes_;
  os::OutputFolder folder_;
};

}  // namespace

std::shared_ptr<graph::Sink> create_store(const ImageInfo& info, const fs::path& path,
                                          const WriteOptions& options) {
  return std::make_shared<StoreSink>(info, path, options);
}

SharedStore share_store(const ImageInfo& info, const fs::path& path, const WriteOptions& options,
                        const fs::path& work) {
  const auto sink = std::make_shared<StoreSink>(info, path, options, work);
  return {sink, work.empty() ? sink->share() : work};
}

}  // namespace voxmill::io::zarr
