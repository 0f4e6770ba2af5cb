// The steps of the tasks of `voxmill._dask`: a global operator's vertex in blocks, a vertex in
// pieces, and the merge of a reduction's tables. Boxes have all five axes, and rows are bytes.
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstring>

#include "core/copy.hpp"
#include "io/parts.hpp"
#include "python/arrays.hpp"
#include "python/bindings.hpp"
#include "python/gil.hpp"
#include "runtime/round_store.hpp"
#include "runtime/settings.hpp"
#include "voxmill/runtime/compute.hpp"

namespace voxmill::python {
namespace {

using runtime::Blocks;
using runtime::Rounds;
using runtime::Seams;
using runtime::Walk;
using std::int64_t;
using Corners = std::pair<Index, Shape>;
using Pieces = std::vector<std::pair<Box, Buffer>>;
using Placed = std::vector<std::pair<Corners, Image>>;
using Known = std::map<int, Image>;

Box box_of(const Corners& corners) { return {corners.first, corners.second}; }
Corners corners_of(const Box& box) { return {box.start, box.shape}; }

Arrays rows_of(nb::handle list) {
  Arrays rows;
  for (const nb::handle item : list) {
    const auto bytes = nb::cast<nb::bytes>(item);
    rows.push_back(array_for<std::byte>(static_cast<int64_t>(bytes.size())));
    std::memcpy(rows.back().address(), bytes.data(), bytes.size());
  }
  return rows;
}

std::map<int64_t, Arrays> rows_by_block(const nb::dict& given) {
  std::map<int64_t, Arrays> rows;
  for (const auto& [block, list] : given) rows[nb::cast<int64_t>(block)] = rows_of(list);
  return rows;
}

nb::list list_of(const Arrays& rows) {
  nb::list list;
  for (const Buffer& row : rows) list.append(nb::bytes(row.address(), row.bytes()));
  return list;
}

class Served final : public graph::Source {
 public:
  Served(std::shared_ptr<const Blocks> blocks, Blocks::Serve serve)
      : blocks_(std::move(blocks)), serve_(std::move(serve)) {}

  Buffer read(const Box& box) const override { return blocks_->read(box, serve_); }

 private:
  std::shared_ptr<const Blocks> blocks_;
  Blocks::Serve serve_;
};

/// Zeros lie between the pieces.
class Pieced final : public graph::Source {
 public:
  Pieced(PixelType type, Pieces pieces) : type_(type), pieces_(std::move(pieces)) {}

  Buffer read(const Box& box) const override {
    Buffer pixels = allocate_host(type_, box.shape);
    std::memset(pixels.address(), 0, pixels.bytes());
    for (const auto& [place, piece] : pieces_) {
      const Box part = overlap(place, box);
      if (sample_count(part.shape) == 0) continue;
      copy_samples(piece.crop(relative(part, place.start)), pixels.crop(relative(part, box.start)));
    }
    return pixels;
  }

 private:
  PixelType type_;
  Pieces pieces_;
};

/// Python keeps its graph alive.
struct Vertex {
  const runtime::Vertex& own() const { return graph.vertices[number]; }
  Arrays loaded(int64_t block, const Known& known) const {
    return io::loaded_in(graph, number, (*blocks)[block], known);
  }
  Image image(Blocks::Serve serve) const {
    return graph::sourced(own().info(), std::make_shared<Served>(blocks, std::move(serve)));
  }

  const Walk& graph;
  int number;
  std::shared_ptr<const Blocks> blocks;
};

template <class Steps>
struct With : Vertex {
  With(const Walk& walk, int vertex, const Corners& domain, const Shape& block)
      : Vertex{walk, vertex,
               std::make_shared<Steps>(*walk.vertices.at(vertex).node, box_of(domain), block)} {}

  const Steps* operator->() const { return static_cast<const Steps*>(blocks.get()); }
};

template <class Steps>
auto bind_steps(nb::module_& module, const char* name) {
  return nb::class_<With<Steps>, Vertex>(module, name)
      .def(nb::init<const Walk&, int, const Corners&, const Shape&>(), nb::keep_alive<1, 2>())
      .def_static("are_needed",
                  [](const Walk& graph, int number) {
                    const runtime::Vertex& vertex = graph.vertices.at(number);
                    return runtime::global_of(vertex) != nullptr &&
                           runtime::is_iterative(vertex) == std::is_same_v<Steps, Rounds>;
                  })
      .def("near", [](const With<Steps>& self, int64_t block) { return self->near(block); });
}

nb::list digest(const With<Seams>& self, int64_t block, const Known& known) {
  return list_of(without_gil([&] { return self->digest(block, self.loaded(block, known)[0]); }));
}

nb::list summarise(const With<Seams>& self, int64_t block, const nb::dict& digests) {
  const Blockwise::Fetch fetch = [rows = rows_by_block(digests)](int64_t k) { return rows.at(k); };
  return list_of(without_gil([&] { return self->summarise(block, fetch); }));
}

nb::list merge(const With<Seams>& self, const nb::sequence& summaries) {
  std::vector<Arrays> all;
  for (const nb::handle summary : summaries) all.push_back(rows_of(summary));
  nb::list patches;
  for (const Arrays& patch : without_gil([&] { return self->merge(std::move(all)); }))
    patches.append(list_of(patch));
  return patches;
}

Image patched(const With<Seams>& self, const nb::dict& digests, const nb::dict& patches) {
  return self.image(
      [steps = self.operator->(), digest = rows_by_block(digests), patch = rows_by_block(patches)](
          int64_t k, const Index& at, const Buffer& room) {
        if (digest.contains(k)) steps->serve(k, digest.at(k), patch.at(k), at, room);
        return digest.contains(k);
      });
}

// Each rim under the number of the block that it is for, which is their order too.
nb::dict rims_of(const With<Rounds>& self, int64_t block, const Rounds::State& state) {
  const nb::list rows = list_of(state.rims);
  nb::dict rims;
  for (const int64_t taker : self->near(block)) rims[nb::int_(taker)] = rows[rims.size()];
  return rims;
}

Rounds::State state_of(nb::handle layers, nb::handle rims) {
  return {rows_of(layers), rows_of(nb::cast<nb::dict>(rims).values())};
}

nb::tuple begin(const With<Rounds>& self, int64_t block, const Known& known) {
  const Rounds::State state =
      without_gil([&] { return self->begin(block, self.loaded(block, known)); });
  return nb::make_tuple(list_of(state.layers), rims_of(self, block, state));
}

nb::tuple advance(const With<Rounds>& self, int64_t block, int phase, bool is_first,
                  nb::handle given, nb::handle layers, nb::handle rims) {
  const Arrays around = rows_of(given);
  Rounds::State state = state_of(layers, rims);
  const std::vector<int64_t> woken = without_gil([&] {
    return self->advance(block, {phase, is_first}, around, state);
  });
  return nb::make_tuple(list_of(state.layers), rims_of(self, block, state), woken);
}

nb::list finish(const With<Rounds>& self, int64_t block, nb::handle layers) {
  const Arrays rows = rows_of(layers);
  return list_of(without_gil([&] { return self->finish(block, rows); }));
}

nb::list settle(const With<Rounds>& self, const nb::sequence& states) {
  runtime::RoundStore store(Rounds(*self.own().node, self->domain(), self->block_shape()));
  const auto put = [&](int64_t block) {
    Rounds::State state;
    with_gil([&] { state = state_of(states[block][0], states[block][1]); });
    store.put(block, state);
  };
  without_gil([&] {
    runtime::run_job([&] {
      for (int64_t block = 0; block < self->count(); ++block) put(block);
      store.settle();
    });
  });
  nb::list results;
  for (int64_t block = 0; block < self->count(); ++block)
    results.append(list_of(store.sheets(block)));
  return results;
}

Image settled(const With<Rounds>& self, const nb::dict& sheets) {
  return self.image([steps = self.operator->(), rows = rows_by_block(sheets)](
                        int64_t k, const Index& at, const Buffer& room) {
    const auto sheet = [&](std::size_t number) { return rows.at(k).at(number); };
    if (rows.contains(k)) steps->serve(k, sheet, at, room);
    return rows.contains(k);
  });
}

Pieces pieces_of(const Placed& given, Buffer (*pixels_of)(const Image&, Place)) {
  Pieces pieces;
  pieces.reserve(given.size());
  for (const auto& [box, image] : given) pieces.emplace_back(box_of(box), pixels_of(image, {}));
  return pieces;
}

Image pieced(const Walk& graph, int number, const Placed& given) {
  const ImageInfo& info = graph.vertices.at(number).info();
  Pieces pieces = without_gil([&] { return pieces_of(given, read_pixels); });
  return graph::sourced(info, std::make_shared<Pieced>(info.type, std::move(pieces)));
}

nb::tuple merge_tables(const Walk& graph, int number, const Placed& given) {
  const auto [box, merged] = without_gil(
      [&] { return io::merge_tables(graph.vertices.at(number), pieces_of(given, copy_pixels)); });
  return nb::make_tuple(corners_of(box),
                        to_numpy(merged, {kAllAxes.begin(), kAllAxes.end()}, Access::read));
}

void bind_blocks(nb::module_& module) {
  nb::class_<Vertex>(module, "Blocks")
      .def("__len__", [](const Vertex& self) { return self.blocks->count(); })
      .def_prop_ro("in_a_frame", [](const Vertex& self) { return self.blocks->in_a_frame(); })
      .def("box",
           [](const Vertex& self, int64_t block) { return corners_of((*self.blocks)[block]); })
      .def("meeting", [](const Vertex& self, const Corners& box) {
        return self.blocks->meeting(box_of(box));
      });
  bind_steps<Seams>(module, "Seams")
      .def("digest", digest)
      .def("summarise", summarise)
      .def("merge", merge)
      .def("image", patched);
  bind_steps<Rounds>(module, "Rounds")
      .def_prop_ro("phases", [](const With<Rounds>& self) { return self->terms().phases; })
      .def("begin", begin)
      .def("advance", advance)
      .def("finish", finish)
      .def("settle", settle)
      .def("image", settled);
  module.def("block_within", [](const Walk& graph, int number, int64_t samples) {
    return runtime::block_within(runtime::global_of(graph.vertices.at(number))->frame_shape(),
                                 samples);
  });
  module.def("boxes_needed", [](const Walk& graph, int number, const Corners& box,
                                const std::vector<int>& known) {
    std::map<int, Corners> boxes;
    for (const auto& [vertex, part] : io::boxes_needed(graph, number, box_of(box), known))
      boxes[vertex] = corners_of(part);
    return boxes;
  });
  module.def("spanned_by", [](const Walk& graph, int number) {
    return io::spanned_by(graph.vertices.at(number)).letters();
  });
  module.def("pieced", pieced);
  module.def("merge_tables", merge_tables);
}

const Binding kBlocks(bind_blocks);

}  // namespace
}  // namespace voxmill::python
