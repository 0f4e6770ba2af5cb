// An OME-Zarr store that several processes fill, as `voxmill._dask` drives it.
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>

#include "io/options.hpp"
#include "io/zarr/sink.hpp"
#include "python/arguments.hpp"
#include "python/gil.hpp"
#include "voxmill/runtime/compute.hpp"

namespace voxmill::python {
namespace {

using namespace nb::literals;
namespace fs = std::filesystem;

/// Passes the chunks of a part on to where they lie in the whole.
class PartSink final : public graph::Sink {
 public:
  PartSink(graph::Sink& whole, const Index& start) : whole_(whole), start_(start) {}

  std::optional<Shape> chunk() const override { return whole_.chunk(); }
  void write(const Box& box, const Buffer& pixels) override {
    Box placed = box;
    for (const Axis axis : kAllAxes) placed.start[axis] += start_[axis];
    io::in_step("write", [&] { whole_.write(placed, pixels); });
  }

 private:
  graph::Sink& whole_;
  Index start_;
};

/// Without `work` it begins the store; with the `work` of that one, it joins in.
class SharedStore {
 public:
  SharedStore(const Image& image, const fs::path& path, nb::handle compression, nb::handle version,
              nb::handle chunks, nb::handle shards, nb::handle levels, nb::handle blend,
              nb::handle work) {
    const WriteOptions options{
        .compression = to_option<Compression>("write", "compression", compression),
        .version = to_option<OmeVersion>("write", "version", version),
        .chunks = to_option<PerAxis<int>>("write", "chunks", chunks),
        .levels = to_option<int>("write", "levels", levels),
        .blend = to_option<bool>("write", "blend", blend),
        .shards = to_option<PerAxis<int>>("write", "shards", shards)};
    const fs::path joined = work.is_none() ? fs::path() : nb::cast<fs::path>(work);
    store_ = without_gil([&] {
      io::check_write_options(options);
      io::require_samples("write", image.info());
      return io::in_step(
          "write", [&] { return io::zarr::share_store(image.info(), path, options, joined); });
    });
  }

  fs::path work() const { return store_.work; }
  Shape chunk() const { return store_.sink->chunk().value(); }
  /// `part` begins at `start`, where a chunk does.
  void fill(const Image& part, const Index& start) const {
    compute_into(std::array{Output{part, std::make_shared<PartSink>(*store_.sink, start)}});
  }
  void finish() const {
    io::in_step("write", [&] { store_.sink->finish(); });
  }
  /// Ends its use. A store that was begun and not finished leaves no trace.
  void close() { store_.sink.reset(); }

 private:
  io::zarr::SharedStore store_;
};

void bind_shared_store(nb::module_& module) {
  using Released = nb::call_guard<GilReleased>;
  nb::class_<SharedStore>(module, "SharedStore")
      .def(nb::init<const Image&, const fs::path&, nb::handle, nb::handle, nb::handle, nb::handle,
                    nb::handle, nb::handle, nb::handle>(),
           "image"_a, "path"_a, "compression"_a = nb::none(), "version"_a = nb::none(),
           "chunks"_a = nb::none(), "shards"_a = nb::none(), "levels"_a = nb::none(),
           "blend"_a = nb::none(), "work"_a = nb::none())
      .def_prop_ro("work", &SharedStore::work)
      .def_prop_ro("chunk", &SharedStore::chunk)
      .def("fill", &SharedStore::fill, Released())
      .def("finish", &SharedStore::finish, Released())
      .def("close", &SharedStore::close, Released());
}

const Binding kSharedStore(bind_shared_store);

}  // namespace
}  // namespace voxmill::python
