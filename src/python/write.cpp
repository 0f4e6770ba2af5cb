#include "python/write.hpp"

#include <fmt/format.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "core/copy.hpp"
#include "io/table_file.hpp"
#include "python/arguments.hpp"
#include "python/regions.hpp"
#include "runtime/store.hpp"
#include "runtime/walk.hpp"
#include "voxmill/core/error.hpp"
#include "voxmill/runtime/compute.hpp"

namespace voxmill::python {
namespace {

Imported numpy_array("numpy", "ndarray");
Imported open_target("voxmill._targets", "open_target");
Imported write_on_cluster("voxmill._dask", "write");
Imported columns_of("voxmill._tables", "columns_of");
Imported may_share("voxmill._targets", "may_share");

class MemorySink final : public graph::Sink {
 public:
  explicit MemorySink(Buffer target) : target_(std::move(target)) {}
  void write(const Box& box, const Buffer& pixels) override {
    copy_samples(pixels, target_.crop(box));
  }

 private:
  Buffer target_;
};

class RegionSink final : public graph::Sink {
 public:
  RegionSink(nb::handle regions, std::vector<Axis> axes)
      : regions_(regions), axes_(std::move(axes)) {}
  std::optional<Shape> chunk() const override { return regions_.blocks(axes_); }
  void write(const Box& box, const Buffer& pixels) override {
    regions_.transfer(box, pixels, axes_, Access::read);
  }

 private:
  Regions regions_;
  std::vector<Axis> axes_;
};

std::shared_ptr<graph::Sink> sink_for(const Image& image, nb::handle target,
                                      const std::vector<Axis>& axes) {
  std::vector<std::int64_t> shape;
  shape.reserve(axes.size());
  for (const Axis axis : axes) shape.push_back(image.info().shape[axis]);
  const nb::object regions =
      (*open_target)(target, nb::tuple(nb::cast(shape)), to_dtype(image.dtype()));
  if (target.type().is(*numpy_array)) {
    if (const std::optional<Array> array = view_of(target); array && array->type == image.dtype()) {
      return std::make_shared<MemorySink>(to_buffer(*array, axes));
    }
  }
  return std::make_shared<RegionSink>(regions, axes);
}

/// Where a vertex's samples lie, as `may_share` takes it; null if no array could reach them.
nb::object origin_of(const runtime::Vertex& vertex) {
  if (vertex.pixels) {
    if (!vertex.pixels->place.is_host()) return {};
    return to_numpy(*vertex.pixels, {kAllAxes.begin(), kAllAxes.end()}, Access::read);
  }
  const graph::Source* any = vertex.source.get();
  if (any == nullptr || dynamic_cast<const runtime::Store*>(any) != nullptr) return {};
  const auto* source = dynamic_cast<const RegionSource*>(any);
  return source != nullptr ? source->regions().data() : decoded(vertex.info().name);
}

bool may_read(const Image& image, nb::handle target) {
  const runtime::Walk graph = without_gil([&] { return runtime::walk({&image, 1}); });
  return std::ranges::any_of(graph.vertices, [&](const runtime::Vertex& vertex) {
    const nb::object origin = origin_of(vertex);
    return origin && nb::cast<bool>((*may_share)(origin, target));
  });
}

void write_into(nb::handle value, nb::handle target, nb::handle letters) {
  std::optional<std::string_view> order;
  if (letters && !letters.is_none() && !nb::try_cast(letters, order.emplace())) {
    throw TypeError(fmt::format("write: axes is of type {}, but must be text such as \"czyx\"",
                                nb::inst_name(letters).c_str()));
  }
  const std::variant<Image, Borrowed> given = borrow(value, {"write", "image"});
  const auto* array = std::get_if<Borrowed>(&given);
  const Image image = array != nullptr ? to_image(*array, {}, Copy::no) : std::get<Image>(given);
  const std::shared_ptr<graph::Sink> sink =
      sink_for(image, target, order_of("write", image.info(), order));
  // A tile that has been written would otherwise be read again, as its neighbour's halo.
  const bool is_input = may_read(image, target);
  without_gil([&] { compute_into(std::array{Output{is_input ? detached(image) : image, sink}}); });
}

/// A dict or a data frame; some arrays have `items` too.
bool is_table(nb::handle value) {
  return nb::hasattr(value, "items") && !nb::hasattr(value, "dtype");
}

void write_table(const Step& step, std::span<const nb::handle> values) {
  for (std::size_t i = 2; i < values.size(); ++i) {
    if (!values[i] || values[i].is_none()) continue;
    throw TypeError(
        fmt::format("write: {} was given, but is not for tables", step.parameters[i].name));
  }
  const Argument path = to_argument(values[1], find_step("write").parameters[1], step.name);
  if (!std::holds_alternative<std::string>(path.value))
    throw TypeError(fmt::format("write: path is {}, but must be a file's name", to_text(path)));
  Columns table;
  for (const nb::handle item : (*columns_of)(values[0])) {
    table.columns.push_back(
        {nb::cast<std::string>(item[0]), to_buffer(view_of(item[1]).value(), {kX})});
  }
  without_gil([&] { write(table, std::get<std::string>(path.value)); });
}

}  // namespace

const Step& write_step() {
  static const Step step = [] {
    Step own = find_step("write");
    Parameter& image = own.parameters[0];
    image.takes += ", or a table";
    image.help += " A dict of columns or a DataFrame goes to a .csv or .json file.";
    image.python_type += " | Table";
    Parameter& path = own.parameters[1];
    path.takes += ", or an array";
    path.help +=
        " An ndarray, memmap, h5py dataset or zarr array of the image's shape is filled in place.";
    path.python_type += " | Target";
    own.parameters.push_back({.name = "axes",
                              .help = "The order of an array's axes, if it is not the image's.",
                              .takes = "letters of \"tzyxc\"",
                              .python_type = "str"});
    own.parameters.push_back({.name = "client",
                              .help = "Its workers compute and write the chunks of an OME-Zarr.",
                              .takes = "a dask.distributed.Client",
                              .python_type = "Any"});
    return own;
  }();
  return step;
}

nb::object call_write(const Step& step, std::span<const nb::handle> values,
                      std::span<const Keyword> keywords) {
  if (is_table(values[0])) {
    write_table(step, values);
    return nb::none();
  }
  const nb::handle target = values[1];
  const bool is_array = nb::hasattr(target, "shape") && nb::hasattr(target, "dtype") &&
                        !nb::isinstance<nb::str>(target);
  const std::size_t axes = values.size() - 2;
  const auto is_given = [&](std::size_t i) { return values[i] && !values[i].is_none(); };
  for (std::size_t i = 2; i < values.size(); ++i) {
    if (!is_given(i) || (i == axes) == is_array) continue;
    throw TypeError(fmt::format("write: {} was given, but is only for {}", step.parameters[i].name,
                                i == axes ? "arrays" : "files"));
  }
  if (is_given(axes + 1)) {
    nb::dict arguments;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (i < 2 || is_given(i)) arguments[step.parameters[i].name.c_str()] = values[i];
    }
    return (*write_on_cluster)(**arguments);
  }
  if (!is_array) return call(find_step("write"), values.first(axes), keywords);
  write_into(values[0], target, values[axes]);
  return nb::none();
}

}  // namespace voxmill::python
