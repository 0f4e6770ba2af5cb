#include "io/zarr/layout_write.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/grid.hpp"
#include "filters/declare.hpp"
#include "io/zarr/chain.hpp"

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

[[noreturn]] void refuse_lengths(std::string_view name, const PerAxis<int>& given,
                                 std::string_view requirement) {
  refuse("write", name, fmt::to_string(fmt::join(given.values, ",")), requirement);
}

/// `shape` with the lengths that the option `name` gives, but no longer than the image.
Shape given_shape(const ImageInfo& info, std::string_view name, const PerAxis<int>& given,
                  Shape shape) {
  const std::vector<int>& lengths = given.values;
  const Axes spatial = info.axes & kSpatialAxes;
  const std::vector<Axis> axes =
      (lengths.size() == info.axes.list().size() ? info.axes : spatial).list();
  if (lengths.size() != 1 && lengths.size() != axes.size()) {
    refuse_lengths(
        name, given,
        fmt::format("one length, or one for each of \"{}\"{}", spatial.letters(),
                    spatial == info.axes ? "" : fmt::format(" or \"{}\"", info.axes.letters())));
  }
  for (std::size_t k = 0; k < axes.size(); ++k) {
    shape[axes[k]] =
        std::min<std::int64_t>(lengths[lengths.size() == 1 ? 0 : k], info.shape[axes[k]]);
  }
  return shape;
}

/// A `chunk` that the user has not chosen shrinks until it fits.
Shape count_chunks(const ImageInfo& info, const PerAxis<int>& shards, bool may_shrink,
                   Shape& chunk) {
  const Shape shard = given_shape(info, "shards", shards, chunk);
  Shape counts{};
  for (const Axis axis : kAllAxes) {
    const auto fits = [&] {
      return shard[axis] == info.shape[axis] || shard[axis] % chunk[axis] == 0;
    };
    while (may_shrink && !fits()) --chunk[axis];
    if (!fits()) refuse_lengths("shards", shards, "whole chunks of " + to_text(chunk, info.axes));
    counts[axis] = divide_up(shard[axis], chunk[axis]);
  }
  if (sample_count(counts) > kMostChunksInShard) {
    refuse_lengths("shards", shards, fmt::format("at most {} chunks", kMostChunksInShard));
  }
  return counts;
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

Json codecs_v3(const std::vector<Codec>& codecs, PixelType type) {
  Json list = Json::array({extension("bytes", {{"endian", "little"}})});
  for (const Codec codec : codecs) list.push_back(describe_v3(codec, type));
  return list;
}

Json array_v2(const Packing& packing, const Layout& layout) {
  return {{"zarr_format", 2},
          {"shape", layout.shape},
          {"chunks", layout.chunk},
          {"dtype", (size_of(layout.type) == 1 ? "|" : "<") + type_code(layout.type)},
          {"compressor", packing.codecs.empty() ? Json() : describe_v2(packing.codecs[0])},
          {"fill_value", 0},
          {"order", "C"},
          {"filters", nullptr},
          {"dimension_separator", "/"}};
}

Json array_v3(const Packing& packing, const Layout& layout) {
  Json codecs = codecs_v3(packing.codecs, layout.type);
  Extents in_file = layout.chunk;
  for (const Sharding& sharding : layout.shardings) {
    codecs = Json::array({extension(
        "sharding_indexed", {{"chunk_shape", in_file},
                             {"codecs", codecs},
                             {"index_codecs", codecs_v3({Codec::crc32c}, PixelType::uint64)},
                             {"index_location", "end"}})});
    for (std::size_t d = 0; d < in_file.size(); ++d) in_file[d] *= sharding.counts[d];
  }
  Json array{{"zarr_format", 3},
             {"node_type", "array"},
             {"shape", layout.shape},
             {"data_type", name_of(layout.type)},
             {"chunk_grid", extension("regular", {{"chunk_shape", in_file}})},
             {"chunk_key_encoding", extension("default", {{"separator", "/"}})},
             {"fill_value", 0},
             {"codecs", codecs}};
  for (const std::optional<Axis> axis : packing.axes) {
    array["dimension_names"].push_back(kAxisLetters.substr(axis.value(), 1));
  }
  return array;
}

}  // namespace

Packing::Packing(const ImageInfo& info, AxisOrder axes, const WriteOptions& options,
                 OmeVersion version)
    : format(version == OmeVersion::v0_4 ? 2 : 3),
      type(info.type == PixelType::boolean ? PixelType::uint8 : info.type),
      axes(std::move(axes)),
      chunk(options.chunks ? given_shape(info, "chunks", *options.chunks, kOneSample)
                           : default_chunk(info.shape, info.type)),
      codecs(codecs_for(options.compression.value_or(Compression::blosc), version)) {
  if (options.chunks && checked_bytes(type, chunk) > kMostChunkBytes) {
    refuse_lengths("chunks", *options.chunks, "a shape of at most 2 GB");
  }
  if (!options.shards) return;
  if (format == 2)
    refuse_lengths("shards", *options.shards, "left out for version 0.4, which has none");
  chunks_in_shard = count_chunks(info, *options.shards, !options.chunks, chunk);
}

Layout Packing::layout(const Shape& shape) const {
  Layout layout{type};
  if (chunks_in_shard) layout.shardings.emplace_back();
  for (const std::optional<Axis> stored : axes) {
    const Axis axis = stored.value();
    layout.shape.push_back(shape[axis]);
    layout.chunk.push_back(std::min(chunk[axis], shape[axis]));
    if (chunks_in_shard) {
      layout.shardings[0].counts.push_back(
          std::min((*chunks_in_shard)[axis], divide_up(shape[axis], chunk[axis])));
    }
  }
  layout.coding.order = ascending(axes.size());
  layout.has_key_prefix = format == 3;
  return layout;
}

void Packing::describe(const Shape& shape, const fs::path& folder, Documents& documents) const {
  documents[folder / (format == 2 ? ".zarray" : "zarr.json")] =
      format == 2 ? array_v2(*this, layout(shape)) : array_v3(*this, layout(shape));
}

void describe_group(int format, const Json& attributes, const fs::path& folder,
                    Documents& documents) {
  if (format == 2) {
    documents[folder / ".zattrs"] = attributes;
    documents[folder / ".zgroup"] = {{"zarr_format", 2}};
  } else {
    documents[folder / "zarr.json"] = {
        {"zarr_format", 3}, {"node_type", "group"}, {"attributes", attributes}};
  }
}

std::string text_of(const Json& document) { return document.dump(2) + "\n"; }

}  // namespace voxmill::io::zarr
