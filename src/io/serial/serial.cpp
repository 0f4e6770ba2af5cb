// The bytes are a header {version, outputs}, then one `Record` for each vertex. Each is CBOR after
// its length, so only one is held as JSON at a time. A CRC-32 of all that comes last.
#include "io/serial/serial.hpp"

#include <zlib.h>

#include <bit>
#include <cstring>

#include "io/serial/coding.hpp"

namespace voxmill::io {
namespace {

using namespace serial;
using Bytes = std::span<const std::uint8_t>;
using Word = std::uint64_t;

static_assert(std::endian::native == std::endian::little);

/// Rises only where old bytes would get another meaning.
constexpr int kVersion = 1;

const FileSource* file_of(const runtime::Vertex& vertex) {
  return dynamic_cast<const FileSource*>(vertex.source.get());
}

Word checksum(Bytes bytes) { return crc32_z(0, bytes.data(), bytes.size()); }

void append_word(std::vector<std::uint8_t>& bytes, Word word) {
  bytes.resize(bytes.size() + sizeof word);
  std::memcpy(bytes.data() + bytes.size() - sizeof word, &word, sizeof word);
}

void append(std::vector<std::uint8_t>& bytes, const Json& json) {
  const std::vector<std::uint8_t> item = Json::to_cbor(json);
  append_word(bytes, item.size());
  bytes.insert(bytes.end(), item.begin(), item.end());
}

Bytes take(Bytes& bytes, std::size_t count) {
  require(count <= bytes.size(), "it is truncated");
  return std::exchange(bytes, bytes.subspan(count)).first(count);
}

Word take_word(Bytes& bytes) {
  Word word = 0;
  std::memcpy(&word, take(bytes, sizeof word).data(), sizeof word);
  return word;
}

Json take_json(Bytes& bytes) {
  const Bytes item = take(bytes, take_word(bytes));
  return Json::from_cbor(item.data(), item.data() + item.size());
}

Node::State leaf_state(const Record& record, std::span<const Image>& attached) {
  const ImageInfo& info = record.info;
  if (record.file) return {.source = reopen(*record.file, info.type, info.shape)};
  require(!attached.empty(), "pixels are missing");
  const Image& image = std::exchange(attached, attached.subspan(1)).front();
  Node::State state = image.node()->state();
  require(image.dtype() == info.type && image.info().shape == info.shape &&
              (state.pixels || state.source),
          "pixels have the wrong type or shape");
  return state;
}

void add_vertex(runtime::Walk& graph, Record record, std::span<const Image>& attached) {
  Node::State state;
  for (const int input : record.inputs) {
    require(input >= 0 && input < std::ssize(graph.vertices), "an input is missing");
    state.inputs.push_back(graph.vertices[input].node);
  }
  if (auto* output = std::get_if<KernelOutput>(&record.recipe); output && record.sibling) {
    const int first = *record.sibling;
    require(first >= 0 && first < std::ssize(graph.vertices) &&
                graph.vertices[first].kernel() != nullptr,
            "a kernel is missing");
    output->call = graph.vertices[first].kernel()->call;
  }
  check(record.info, record.recipe, state.inputs);
  if (std::holds_alternative<std::monostate>(record.recipe)) state = leaf_state(record, attached);
  graph.vertices.push_back(
      {std::make_shared<const Node>(std::move(record.info), std::move(record.recipe), state),
       state.pixels, state.source, std::move(record.inputs)});
}

}  // namespace

bool is_attached(const runtime::Vertex& vertex) {
  return vertex.is_leaf() && file_of(vertex) == nullptr;
}

std::vector<std::uint8_t> serialise(const runtime::Walk& graph) {
  std::vector<std::uint8_t> bytes;
  std::map<const KernelCall*, int> launches;
  append(bytes, {{"version", kVersion}, {"outputs", graph.outputs}});
  for (const runtime::Vertex& vertex : graph.vertices) {
    Record record{.info = vertex.info(), .inputs = vertex.inputs};
    // A header may be long, and only a result's can be written.
    if (std::ranges::count(graph.outputs, &vertex - graph.vertices.data()) == 0) {
      record.info.header.reset();
    }
    if (!vertex.is_leaf()) record.recipe = vertex.node->recipe;
    if (auto* output = std::get_if<KernelOutput>(&record.recipe)) {
      const auto [first, is_new] =
          launches.emplace(output->call.get(), &vertex - graph.vertices.data());
      if (!is_new) std::tie(output->call, record.sibling) = std::pair(nullptr, first->second);
    }
    if (const FileSource* file = file_of(vertex)) record.file = file->origin;
    append(bytes, encode(record));
  }
  append_word(bytes, checksum(bytes));
  return bytes;
}

runtime::Walk deserialise(Bytes bytes, std::span<const Image> attached) {
  Bytes body = take(bytes, bytes.size() - sizeof(Word));
  require(take_word(bytes) == checksum(body), "its checksum is wrong");
  runtime::Walk graph;
  try {
    const Json header = take_json(body);
    const int version = header.at("version");
    require(version == kVersion, fmt::format("its format is {}, not {}", version, kVersion));
    decode(header.at("outputs"), graph.outputs);
    while (!body.empty()) {
      Record record;
      decode(take_json(body), record);
      add_vertex(graph, std::move(record), attached);
    }
  } catch (const Json::exception& error) {
    require(false, error.what());
  }
  const auto exists = [&](int number) {
    return number >= 0 && number < std::ssize(graph.vertices);
  };
  require(!graph.outputs.empty() && std::ranges::all_of(graph.outputs, exists),
          "an output is missing");
  return graph;
}

}  // namespace voxmill::io
