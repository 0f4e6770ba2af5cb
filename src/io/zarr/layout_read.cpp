// An array's metadata, in Zarr v2 and v3.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>

#include "io/short_float.hpp"
#include "io/zarr/chain.hpp"
#include "io/zarr/layout.hpp"

namespace voxmill::io::zarr {
namespace {

constexpr std::size_t kMostDimensions = 32;
constexpr std::int64_t kMostBytes = std::int64_t{1} << 60;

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

void read_fill(const Node& node, const Stored& stored, Layout& layout) {
  const Json& fill = member(node.metadata, "fill_value");
  with_sample(layout.type, [&]<class T>(T /*zero*/) {
    std::optional<T> sample = sample_of<T>(fill);
    if constexpr (std::is_same_v<T, float>) {
      if (sample && stored.is_half && excerpt(fill).starts_with("\"0x")) {
        sample = from_half(std::bit_cast<std::uint32_t>(*sample));
      }
    }
    if (!sample) unsupported(node, fmt::format("{} fill value", name_of(layout.type)), fill);
    std::memcpy(layout.fill.data(), &*sample, sizeof(T));
  });
}

char separator_of(const Node& node, const Json& given, char otherwise) {
  if (given.is_null()) return otherwise;
  if (given != "/" && given != ".") unsupported(node, "separator", given);
  return given == "/" ? '/' : '.';
}

using Order = std::vector<std::size_t>;

/// Applies the transpositions with which `codecs` begin to `order`, and returns the rest.
std::span<const Json> transpose(const Node& node, const Json& codecs, Order& order) {
  std::span<const Json> rest = codecs.get_ref<const Json::array_t&>();
  for (; !rest.empty() && name_in(rest[0]) == "transpose"; rest = rest.subspan(1)) {
    const Json& given = setting(rest[0], "order");
    const Extents turn = lengths(node, "transposition", given, 0, order.size());
    if (!std::ranges::is_permutation(Extents(order.begin(), order.end()), turn)) {
      unsupported(node, "transposition", given);
    }
    const Order before = order;
    for (std::size_t k = 0; k < order.size(); ++k) order[k] = before[turn[k]];
  }
  return rest;
}

Coding read_coding(const Node& node, const Json& codecs, const Stored& stored, Order order) {
  Chain chain(node, stored);
  bool has_bytes = false;
  for (const Json& codec : transpose(node, codecs, order)) {
    if (name_in(codec) == "bytes" && !std::exchange(has_bytes, true)) {
      const Json& endian = setting(codec, "endian");
      if (!endian.is_null() && endian != "big" && endian != "little") {
        unsupported(node, "byte order", endian);
      }
      chain.serialize(endian == "big");
    } else {
      chain.add(name_in(codec), member(codec, "configuration"));
    }
  }
  if (!has_bytes) bad_file(node.folder, "is damaged: its codecs lack \"bytes\"");
  return {std::move(order), std::move(chain).finish()};
}

/// `layout.chunk` comes as the shape of a shard, whose dimensions `settings` list in `order`.
void read_sharding(const Node& node, const Json& settings, Order order, Layout& layout) {
  const Extents inner =
      lengths(node, "inner chunk shape", settings.at("chunk_shape"), 1, order.size());
  Sharding sharding{layout.chunk};
  for (std::size_t k = 0; k < order.size(); ++k) {
    if (std::exchange(layout.chunk[order[k]], inner[k]) % inner[k] != 0) {
      bad_file(node.folder, "is damaged: its shards are not made of whole chunks");
    }
    sharding.counts[order[k]] /= inner[k];
  }
  if (product(sharding.counts) > kMostChunksInShard) {
    bad_file(node.folder, fmt::format("has {} chunks in a shard, but may have {}",
                                      fmt::join(sharding.counts, "x"), kMostChunksInShard));
  }
  order.push_back(order.size());
  sharding.index = read_coding(node, settings.at("index_codecs"), {PixelType::uint64}, order);
  if (std::ranges::any_of(sharding.index.stages, is_compressor, &Stage::codec)) {
    unsupported(node, "index codecs", settings.at("index_codecs"));
  }
  sharding.has_index_first = member(settings, "index_location") == "start";
  layout.shardings.push_back(std::move(sharding));
}

void read_codecs(const Node& node, const Json& codecs, const Stored& stored, const Order& order,
                 Layout& layout) {
  Order turned = order;
  const std::span<const Json> rest = transpose(node, codecs, turned);
  if (rest.empty() || name_in(rest[0]) != "sharding_indexed") {
    layout.coding = read_coding(node, codecs, stored, order);
    return;
  }
  if (rest.size() > 1) unsupported(node, "codec of whole shards", name_in(rest[1]));
  const Json& settings = rest[0].at("configuration");
  read_sharding(node, settings, turned, layout);
  read_codecs(node, settings.at("codecs"), stored, turned, layout);
}

void read_v3(const Node& node, const Stored& stored, Layout& layout) {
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
  const Json& grid = metadata.at("chunk_grid");
  if (name_in(grid) != "regular") unsupported(node, "chunk grid", name_in(grid));
  layout.chunk = lengths(node, "chunk shape", setting(grid, "chunk_shape"), 1, layout.shape.size());

  const Json& keys = metadata.at("chunk_key_encoding");
  layout.has_key_prefix = name_in(keys) == "default";
  if (!layout.has_key_prefix && name_in(keys) != "v2") unsupported(node, "keys", name_in(keys));
  layout.separator =
      separator_of(node, setting(keys, "separator"), layout.has_key_prefix ? '/' : '.');

  read_codecs(node, metadata.at("codecs"), stored, ascending(layout.shape.size()), layout);
}

void read_v2(const Node& node, const Stored& stored, Layout& layout) {
  const Json& metadata = node.metadata;
  layout.chunk = lengths(node, "chunk shape", metadata.at("chunks"), 1, layout.shape.size());
  layout.coding.order = ascending(layout.shape.size());
  if (const Json& order = metadata.at("order"); order == "F") {
    std::ranges::reverse(layout.coding.order);
  } else if (order != "C") {
    unsupported(node, "order", order);
  }
  Chain chain(node, stored);
  for (const Json& filter : member(metadata, "filters")) chain.add(filter.at("id"), filter);
  if (const Json& compressor = member(metadata, "compressor"); !compressor.is_null()) {
    chain.add(compressor.at("id"), compressor);
  }
  layout.coding.stages = std::move(chain).finish();
  // Early OME-Zarr nests its chunks in folders without saying so.
  std::error_code ignored;
  const bool is_nested = fs::is_directory(node.folder / "0", ignored);
  layout.has_key_prefix = false;
  layout.separator =
      separator_of(node, member(metadata, "dimension_separator"), is_nested ? '/' : '.');
}

/// Whether a chunk stays within the limit all through its stages.
bool fits(const Coding& coding, std::int64_t size) {
  return size <= kMostChunkBytes && std::ranges::all_of(coding.stages, [&](const Stage& stage) {
           return (size = coded_size(stage, size)) <= std::numeric_limits<int>::max();
         });
}

}  // namespace

Layout read_layout(const Node& array) {
  if (!array.is_array) bad_file(array.folder, "is a group where an array should be");
  Layout layout;
  parsing(array, [&] {
    layout.shape = lengths(array, "shape", array.metadata.at("shape"), 0, std::nullopt);
    const Stored stored =
        stored_type(array, array.format == 3 ? name_in(array.metadata.at("data_type"))
                                             : array.metadata.at("dtype"));
    layout.type = stored.type;
    array.format == 3 ? read_v3(array, stored, layout) : read_v2(array, stored, layout);
    read_fill(array, stored, layout);
  });
  Extents occupied = layout.shape;
  std::ranges::replace(occupied, 0, 1);
  if (product(occupied, size_of(layout.type)) > kMostBytes) {
    bad_file(array.folder, fmt::format("has the shape {}, but an array may have 2^60 bytes",
                                       fmt::join(layout.shape, "x")));
  }
  if (!fits(layout.coding, layout.chunk_bytes())) {
    bad_file(array.folder, fmt::format("has chunks of {} {}, but a chunk may have 2 GB",
                                       fmt::join(layout.chunk, "x"), name_of(layout.type)));
  }
  return layout;
}

}  // namespace voxmill::io::zarr
