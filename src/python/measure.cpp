// Rows of totals travel between the tasks of `voxmill._dask` as bytes.
#include "python/measure.hpp"

#include <nanobind/stl/vector.h>

#include <cstring>

#include "python/gil.hpp"
#include "runtime/listing.hpp"

namespace voxmill::python {
namespace {

Imported list_on_cluster("voxmill._dask", "rows_of");

nb::bytes bytes_of(const Buffer& rows) { return nb::bytes(rows.address(), rows.bytes()); }

Buffer rows_of(const label_rows::Fields& fields, const nb::bytes& bytes) {
  Buffer rows = fields.allocate(static_cast<std::int64_t>(bytes.size() / 8) / fields.words());
  std::memcpy(rows.address(), bytes.data(), rows.bytes());
  return rows;
}

/// `part` is a crop of the reduction, as `Graph.part` gives it.
nb::bytes list_part(const Image& part) {
  const Box box{std::get<graph::View>(part.node()->recipe).start, part.info().shape};
  const Image reduction(part.node()->state().inputs.at(0));
  return bytes_of(without_gil([&] { return runtime::list_rows(reduction, box); }));
}

nb::bytes merge_parts(const Image& reduction, const std::vector<nb::bytes>& given) {
  const label_rows::Fields fields = runtime::fields_of(reduction);
  std::vector<Buffer> parts;
  parts.reserve(given.size());
  for (const nb::bytes& bytes : given) parts.push_back(rows_of(fields, bytes));
  return bytes_of(without_gil([&] { return runtime::merge_rows(fields, parts); }));
}

const Binding kRows([](nb::module_& module) {
  module.def("list_rows", list_part);
  module.def("merge_rows", merge_parts);
});

}  // namespace

const Step& measure_step() {
  static const Step step = [] {
    Step own = find_step("measure");
    own.parameters.push_back({.name = "client",
                              .help = "Its workers each measure parts of the image.",
                              .takes = "a dask.distributed.Client",
                              .python_type = "Any"});
    return own;
  }();
  return step;
}

nb::object call_measure(const Step& /*step*/, std::span<const nb::handle> values,
                        std::span<const Keyword> keywords) {
  static const Step& plain = find_step("measure");
  const nb::handle client = values.back();
  std::optional<runtime::Delegation> delegation;
  if (client && !client.is_none()) {
    delegation.emplace([client](const Image& reduction) {
      Buffer rows;
      with_gil([&] {
        rows = rows_of(runtime::fields_of(reduction),
                       nb::cast<nb::bytes>(call_back(*list_on_cluster, reduction, client)));
      });
      return rows;
    });
  }
  return call(plain, values.first(values.size() - 1), keywords);
}

}  // namespace voxmill::python
