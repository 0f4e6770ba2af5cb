// An array's metadata, in Zarr v2 and v3.
#include <blosc.h>
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>

#include "io/zarr/layout.hpp"

namespace voxmill::io::zarr {
namespace {

constexpr std::size_t kMostDimensions = 32;
constexpr std::int64_t kMostBytes = std::int64_t{1} << 60;
constexpr std::int64_t kMostChunksInShard = 1 << 22;

[[noreturn]] void unsupported(const Node& node, std::string_view what, const Json& value) {
  bad_file(node.folder, fmt::format("has the {} {}, which is not supported", what, excerpt(value)));
}

Extents lengths(const Node& node, std::string_view what, const Json& list, std::int64_t least,
                std::optional<std::size_t> rank) {
  const auto is_length = [&](const Json& item) {
    return item.is_number_unsigned() && item.get<std::uint64_t>() <= kMostBytes && item >= least;
  };
  if (!list.is_array() || list.size() != rank.value_or(std::min(list.size(), kMostDimensions)) ||
      !std::all_of(list.begin(), list.end(), is_length)) {
    bad_file(node.folder, fmt::format("is damaged: its {} is {}", what, excerpt(list)));
  }
  return list.get<Extents>();
}

/// An extension is its name alone, or an object of a name and a configuration.
const Json& name_in(const Json& extension) {
  return extension.is_string() ? extension : extension.at("name");
}

const Json& setting(const Json& extension, std::string_view name) {
  return member(member(extension, "configuration"), name);
}

template <class Namer>
PixelType find_type(const Node& node, const Json& given, std::string_view name, Namer namer) {
  for (std::size_t k = 0; k < names_of(PixelType{}).size(); ++k) {
    if (namer(static_cast<PixelType>(k)) == name) return static_cast<PixelType>(k);
  }
  unsupported(node, "data type", given);
}

/// Some writers put any number in quotes, as all do "NaN". Zarr v3 may give a float's bits.
template <class T>
std::optional<T> sample_of(const Json& value) {
  if (value.is_null() || value.is_boolean()) return T(value == true);
  std::string text = value.is_string() ? value.get<std::string>() : value.dump();
  const auto parse = [&]<class U>(U number, int skipped, auto... base) -> std::optional<U> {
    const char* const end = text.data() + text.size();
    const auto [rest, fault] = std::from_chars(text.data() + skipped, end, number, base...);
    return fault == std::errc{} && rest == end ? std::optional(number) : std::nullopt;
  };
  if constexpr (std::is_floating_point_v<T>) {
    if (!text.starts_with("0x")) return parse(0.0, 0);
    using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
    const std::optional<Bits> bits = parse(Bits{}, 2, 16);
    return bits ? std::optional(std::bit_cast<T>(*bits)) : std::nullopt;
  } else {
    if (text.ends_with(".0")) text.resize(text.size() - 2);
    const auto number = parse(std::conditional_t<std::is_same_v<T, bool>, int, T>{}, 0);
    return number ? std::optional<T>(*number) : std::nullopt;
  }
}

void read_fill(const Node& node, Layout& layout) {
  const Json& fill = member(node.metadata, "fill_value");
  with_sample(layout.type, [&]<class T>(T /*zero*/) {
    const std::optional<T> sample = sample_of<T>(fill);
    if (!sample) unsupported(node, fmt::format("{} fill value", name_of(layout.type)), fill);
    std::memcpy(layout.fill.data(), &*sample, sizeof(T));
  });
}

char separator_of(const Node& node, const Json& given, char otherwise) {
  if (given.is_null()) return otherwise;
  if (given != "/" && given != ".") unsupported(node, "separator", given);
  return given == "/" ? '/' : '.';
}

Codec codec_of(const Node& node, const Json& name, const Json& settings) {
  const auto is = [&](const std::string& own) { return name == own || name == "numcodecs." + own; };
  if (is("zstd")) return Codec::zstd;
  if (is("gzip") || is("zlib")) return Codec::gzip;
  if (name == "crc32c") return Codec::crc32c;
  if (!is("blosc")) unsupported(node, "codec", name);
  const Json& inner = member(settings, "cname");
  if (inner.is_string() && blosc_compname_to_compcode(inner.get<std::string>().c_str()) < 0) {
    unsupported(node, "Blosc compressor", inner);
  }
  return Codec::blosc;
}

Coding read_coding(const Node& node, const Json& codecs, std::size_t rank) {
  Coding coding{ascending(rank)};
  bool has_bytes = false;
  bool is_compressed = false;
  for (const Json& codec : codecs.get_ref<const Json::array_t&>()) {
    const Json& name = name_in(codec);
    if (name == "transpose" && !has_bytes) {
      const Extents order = lengths(node, "transposition", setting(codec, "order"), 0, rank);
      if (!std::ranges::is_permutation(Extents(coding.order.begin(), coding.order.end()), order)) {
        unsupported(node, "transposition", order);
      }
      const std::vector<std::size_t> before = coding.order;
      for (std::size_t k = 0; k < rank; ++k) coding.order[k] = before[order[k]];
    } else if (name == "bytes" && !std::exchange(has_bytes, true)) {
      const Json& endian = setting(codec, "endian");
      coding.is_big_endian = endian == "big";
      if (!endian.is_null() && endian != "big" && endian != "little") {
        unsupported(node, "byte order", endian);
      }
    } else {
      if (name == "sharding_indexed") unsupported(node, "nested or wrapped codec", name);
      coding.codecs.push_back(codec_of(node, name, member(codec, "configuration")));
      if (coding.codecs.back() != Codec::crc32c && std::exchange(is_compressed, true)) {
        unsupported(node, "second compressor", name);
      }
      if (!has_bytes) break;
    }
  }
  if (!has_bytes) bad_file(node.folder, "is damaged: its codecs do not begin with \"bytes\"");
  return coding;
}

/// `layout.chunk` comes as the shape of a shard.
void read_sharding(const Node& node, const Json& settings, Layout& layout) {
  const std::size_t rank = layout.shape.size();
  Sharding sharding{layout.chunk, read_coding(node, settings.at("index_codecs"), rank + 1)};
  if (!std::ranges::all_of(sharding.index.codecs, [](Codec c) { return c == Codec::crc32c; })) {
    unsupported(node, "index codecs", settings.at("index_codecs"));
  }
  sharding.has_index_first = member(settings, "index_location") == "start";
  layout.coding = read_coding(node, settings.at("codecs"), rank);
  layout.chunk = lengths(node, "inner chunk shape", settings.at("chunk_shape"), 1, rank);
  for (std::size_t d = 0; d < rank; ++d) {
    if (sharding.counts[d] % layout.chunk[d] != 0) {
      bad_file(node.folder, "is damaged: its shards are not made of whole chunks");
    }
    sharding.counts[d] /= layout.chunk[d];
  }
  if (product(sharding.counts) > kMostChunksInShard) {
    bad_file(node.folder, fmt::format("has {} chunks in a shard, but may have {}",
                                      fmt::join(sharding.counts, "x"), kMostChunksInShard));
  }
  layout.sharding = std::move(sharding);
}

void read_v3(const Node& node, Layout& layout) {
  const Json& metadata = node.metadata;
  for (const auto& item : metadata.items()) {
    constexpr std::array<std::string_view, 9> kKnown{
        "zarr_format", "node_type", "shape",           "data_type",         "chunk_grid",
        "fill_value",  "codecs",    "dimension_names", "chunk_key_encoding"};
    if (std::ranges::count(kKnown, item.key()) == 0 && !item.value().empty() &&
        member(item.value(), "must_understand") != false) {
      unsupported(node, "extension", item.key());
    }
  }
  const Json& type = name_in(metadata.at("data_type"));
  layout.type = find_type(node, type, type.get<std::string>(), name_of<PixelType>);

  const Json& grid = metadata.at("chunk_grid");
  if (name_in(grid) != "regular") unsupported(node, "chunk grid", name_in(grid));
  layout.chunk = lengths(node, "chunk shape", setting(grid, "chunk_shape"), 1, layout.shape.size());

  const Json& keys = metadata.at("chunk_key_encoding");
  layout.has_key_prefix = name_in(keys) == "default";
  if (!layout.has_key_prefix && name_in(keys) != "v2") unsupported(node, "keys", name_in(keys));
  layout.separator =
      separator_of(node, setting(keys, "separator"), layout.has_key_prefix ? '/' : '.');

  const Json& codecs = metadata.at("codecs");
  if (codecs.size() == 1 && name_in(codecs.at(0)) == "sharding_indexed") {
    read_sharding(node, codecs.at(0).at("configuration"), layout);
  } else {
    layout.coding = read_coding(node, codecs, layout.shape.size());
  }
}

void read_v2(const Node& node, Layout& layout) {
  const Json& metadata = node.metadata;
  const Json& type = metadata.at("dtype");
  const std::string code = type.is_string() ? type.get<std::string>() : "";
  layout.type =
      find_type(node, type, code.find_first_of("<>|") == 0 ? code.substr(1) : "", type_code);
  layout.chunk = lengths(node, "chunk shape", metadata.at("chunks"), 1, layout.shape.size());
  layout.coding = {ascending(layout.shape.size()), code[0] == '>'};
  if (const Json& order = metadata.at("order"); order == "F") {
    std::ranges::reverse(layout.coding.order);
  } else if (order != "C") {
    unsupported(node, "order", order);
  }
  if (const Json& filters = member(metadata, "filters"); !filters.empty()) {
    unsupported(node, "filter", filters.at(0).at("id"));
  }
  if (const Json& compressor = member(metadata, "compressor"); !compressor.is_null()) {
    layout.coding.codecs = {codec_of(node, compressor.at("id"), compressor)};
  }
  // Early OME-Zarr nests its chunks in folders without saying so.
  std::error_code ignored;
  const bool is_nested = fs::is_directory(node.folder / "0", ignored);
  layout.has_key_prefix = false;
  layout.separator =
      separator_of(node, member(metadata, "dimension_separator"), is_nested ? '/' : '.');
}

}  // namespace

Layout read_layout(const Node& array) {
  if (!array.is_array) bad_file(array.folder, "is a group where an array should be");
  Layout layout;
  parsing(array, [&] {
    layout.shape = lengths(array, "shape", array.metadata.at("shape"), 0, std::nullopt);
    array.format == 3 ? read_v3(array, layout) : read_v2(array, layout);
    read_fill(array, layout);
  });
  Extents occupied = layout.shape;
  std::ranges::replace(occupied, 0, 1);
  if (product(occupied, size_of(layout.type)) > kMostBytes) {
    bad_file(array.folder, fmt::format("has the shape {}, but an array may have 2^60 bytes",
                                       fmt::join(layout.shape, "x")));
  }
  if (layout.chunk_bytes() > kMostChunkBytes) {
    bad_file(array.folder, fmt::format("has chunks of {} {}, but a chunk may have 2 GB",
                                       fmt::join(layout.chunk, "x"), name_of(layout.type)));
  }
  return layout;
}

}  // namespace voxmill::io::zarr
