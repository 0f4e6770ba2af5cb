#include "io/zarr/chain.hpp"

#include <blosc.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace voxmill::io::zarr {
namespace {

constexpr std::size_t kMostStages = 32;

constexpr auto kByteCodecs =
    std::to_array<std::pair<std::string_view, Codec>>({{"blosc", Codec::blosc},
                                                       {"zstd", Codec::zstd},
                                                       {"gzip", Codec::gzip},
                                                       {"zlib", Codec::gzip},
                                                       {"lz4", Codec::lz4},
                                                       {"bz2", Codec::bz2},
                                                       {"lzma", Codec::lzma},
                                                       {"crc32c", Codec::crc32c},
                                                       {"crc32", Codec::crc32},
                                                       {"adler32", Codec::adler32},
                                                       {"fletcher32", Codec::fletcher32},
                                                       {"shuffle", Codec::shuffle}});

}  // namespace

std::string type_code(PixelType type) {
  return fmt::format("{}{}", name_of(type)[0], size_of(type));
}

Stored stored_type(const Node& array, const Json& name) {
  std::string text = name.is_string() ? name.get<std::string>() : "";
  const bool is_big_endian = text.starts_with('>');
  if (text.find_first_of("<>|=") == 0) text.erase(0, 1);
  if (text == "f2" || text == "float16") return {PixelType::float32, true, is_big_endian};
  for (std::size_t k = 0; k < names_of(PixelType{}).size(); ++k) {
    const auto type = static_cast<PixelType>(k);
    if (text == name_of(type) || text == type_code(type)) return {type, false, is_big_endian};
  }
  unsupported(array, "data type", name);
}

bool Chain::add_sample_filter(const std::string& name, const Json& settings) {
  if (name == "bitround") return true;
  if (name == "packbits" && samples_.type == PixelType::boolean) {
    stages_.push_back({Codec::bits});
    serialize(false);
    return true;
  }
  const bool is_astype = name == "astype";
  const bool is_scaled = name == "fixedscaleoffset";
  if (!is_astype && !is_scaled && name != "delta" && name != "quantize") return false;

  const Json& plain_name = member(settings, is_astype ? "decode_dtype" : "dtype");
  const Json& coded_name = member(settings, is_astype ? "encode_dtype" : "astype");
  const Stored plain = plain_name.is_null() ? samples_ : stored_type(array_, plain_name);
  const Stored coded = coded_name.is_null() ? plain : stored_type(array_, coded_name);
  // A filter may take the samples for another type of the same size.
  if (plain.is_half || samples_.is_half || size_of(plain.type) != size_of(samples_.type)) {
    unsupported(array_, fmt::format("filter \"{}\" for the type", name), plain_name);
  }
  // In Zarr v3, samples have no byte order until they become bytes.
  if (array_.format == 2 && plain.is_big_endian != samples_.is_big_endian) {
    stages_.push_back({Codec::swap, size_of(plain.type)});
  }
  Stage stage{.codec = Codec::delta, .plain = plain.type, .coded = plain.type};
  if (name == "delta") stages_.push_back(stage);
  stage.codec = Codec::cast;
  stage.coded = coded.type;
  if (is_scaled) {
    stage.scale = settings.at("scale");
    stage.offset = settings.at("offset");
    if (!std::isnormal(stage.scale)) unsupported(array_, "filter's scale", stage.scale);
  }
  if (is_scaled || coded.type != plain.type) stages_.push_back(stage);
  samples_ = coded;
  return true;
}

Stage Chain::byte_stage(const std::string& name, const Json& given, const Json& settings) const {
  const auto* known = std::ranges::find(kByteCodecs, name, [](auto& pair) { return pair.first; });
  if (known == kByteCodecs.end()) unsupported(array_, "codec", given);
  Stage stage{known->second};
  const Json& location = member(settings, "location");
  stage.leads = location.is_null() ? name == "crc32" || name == "adler32" : location == "start";
  if (const Json& inner = member(settings, "cname");
      inner.is_string() && blosc_compname_to_compcode(inner.get<std::string>().c_str()) < 0) {
    unsupported(array_, "Blosc compressor", inner);
  }
  if (name == "lzma" && member(settings, "format") == 3) unsupported(array_, "LZMA format", "raw");
  if (name == "shuffle") {
    const Json& given_width = member(settings, "elementsize");
    const Json width = given_width.is_null() ? Json(4) : given_width;
    if (!width.is_number_integer()) unsupported(array_, "element size", width);
    stage.width = std::max<std::int64_t>(width.get<std::int64_t>(), 1);
  }
  return stage;
}

void Chain::add(const Json& name, const Json& settings) {
  std::string text = name;
  if (constexpr std::string_view kPrefix = "numcodecs."; text.starts_with(kPrefix)) {
    text.erase(0, kPrefix.size());
  }
  if (stages_.size() >= kMostStages) bad_file(array_.folder, "has more than 32 codecs");
  if (!has_bytes_ && add_sample_filter(text, settings)) return;
  const Stage stage = byte_stage(text, name, settings);
  serialize(samples_.is_big_endian);
  stages_.push_back(stage);
}

void Chain::serialize(bool is_big_endian) {
  if (std::exchange(has_bytes_, true)) return;
  if (samples_.is_half) stages_.push_back({Codec::half});
  if (is_big_endian)
    stages_.push_back({Codec::swap, samples_.is_half ? 2 : size_of(samples_.type)});
}

std::vector<Stage> Chain::finish() && {
  serialize(samples_.is_big_endian);
  return std::move(stages_);
}

}  // namespace voxmill::io::zarr
