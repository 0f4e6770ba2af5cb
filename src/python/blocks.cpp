// A global operator's vertex in blocks, for the tasks of `voxmill._dask`. Digests, summaries and
// patches are bytes.
#include "runtime/blocks.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstring>

#include "io/parts.hpp"
#include "python/bindings.hpp"
#include "python/gil.hpp"
#include "voxmill/runtime/compute.hpp"

namespace voxmill::python {
namespace {

using runtime::Blocks;
using runtime::Walk;
using Corners = std::pair<Index, Shape>;
using Rows = std::map<std::int64_t, nb::bytes>;

Buffer row_of(const nb::bytes& bytes) {
  Buffer row = array_for<std::byte>(static_cast<std::int64_t>(bytes.size()));
  std::memcpy(row.address(), bytes.data(), bytes.size());
  return row;
}

nb::bytes bytes_of(const Buffer& row) { return nb::bytes(row.address(), row.bytes()); }

Blocks::Fetch fetch_from(const Rows& given) {
  std::map<std::int64_t, Buffer> rows;
  for (const auto& [block, bytes] : given) rows[block] = row_of(bytes);
  return [rows = std::move(rows)](std::int64_t block) {
    return rows.contains(block) ? std::optional(rows.at(block)) : std::nullopt;
  };
}

struct Vertex {
  ImageInfo info;
  std::shared_ptr<const Blocks> blocks;
};

class Served final : public graph::Source {
 public:
  Served(std::shared_ptr<const Blocks> blocks, const Rows& digests, const Rows& patches)
      : blocks_(std::move(blocks)), digests_(fetch_from(digests)), patches_(fetch_from(patches)) {}

  Buffer read(const Box& box) const override { return blocks_->read(box, digests_, patches_); }

 private:
  std::shared_ptr<const Blocks> blocks_;
  Blocks::Fetch digests_;
  Blocks::Fetch patches_;
};

std::vector<nb::bytes> merge(const Vertex& self, const std::vector<nb::bytes>& summaries) {
  std::vector<Buffer> rows(summaries.size());
  std::ranges::transform(summaries, rows.begin(), row_of);
  rows = without_gil([&] { return self.blocks->merge(std::move(rows)); });
  std::vector<nb::bytes> patches;
  std::ranges::transform(rows, std::back_inserter(patches), bytes_of);
  return patches;
}

void bind_blocks(nb::module_& module) {
  nb::class_<Vertex>(module, "Blocks")
      .def("__init__",
           [](Vertex* self, const Walk& graph, int number, const Corners& domain,
              std::int64_t samples) {
             const runtime::Vertex& vertex = graph.vertices.at(number);
             const Shape block =
                 runtime::block_within(runtime::global_of(vertex)->frame_shape(), samples);
             new (self) Vertex{
                 vertex.info(),
                 std::make_shared<Blocks>(*vertex.node, Box{domain.first, domain.second}, block)};
           })
      .def_static("are_needed",
                  [](const Walk& graph, int number) {
                    return runtime::global_of(graph.vertices.at(number)) != nullptr;
                  })
      .def("__len__", [](const Vertex& self) { return self.blocks->count(); })
      .def_prop_ro("in_a_frame", [](const Vertex& self) { return self.blocks->in_a_frame(); })
      .def("box",
           [](const Vertex& self, std::int64_t block) {
             const Box box = (*self.blocks)[block];
             return Corners{box.start, box.shape};
           })
      .def("near", [](const Vertex& self, std::int64_t block) { return self.blocks->near(block); })
      .def("meeting",
           [](const Vertex& self, const Corners& box) {
             return self.blocks->meeting({box.first, box.second});
           })
      .def("digest",
           [](const Vertex& self, std::int64_t block, const Image& part) {
             return bytes_of(
                 without_gil([&] { return self.blocks->digest(block, read_pixels(part)); }));
           })
      .def("summarise",
           [](const Vertex& self, std::int64_t block, const Rows& digests) {
             const Blocks::Fetch fetch = fetch_from(digests);
             return bytes_of(without_gil([&] { return self.blocks->summarise(block, fetch); }));
           })
      .def("merge", merge)
      .def("image", [](const Vertex& self, const Rows& digests, const Rows& patches) {
        return graph::sourced(self.info, std::make_shared<Served>(self.blocks, digests, patches));
      });
  module.def("boxes_needed",
             [](const Walk& graph, int number, const Corners& box, const std::vector<int>& known) {
               std::map<int, Corners> boxes;
               for (const auto& [vertex, part] :
                    io::boxes_needed(graph, number, {box.first, box.second}, known))
                 boxes[vertex] = {part.start, part.shape};
               return boxes;
             });
}

const Binding kBlocks(bind_blocks);

}  // namespace
}  // namespace voxmill::python
