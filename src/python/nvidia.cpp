// Tells the engine where pip puts packages, so that it finds the wheels of `voxmill[cuda]`.
#include <nanobind/stl/string.h>

#include "backends/gpu/cuda/libraries.hpp"
#include "python/bindings.hpp"

namespace voxmill::python {
namespace {

void bind(nb::module_& module) {
  std::vector<std::string> folders;
  for (const nb::handle entry : nb::getattr(nb::module_::import_("sys"), "path")) {
    if (!nb::isinstance<nb::str>(entry)) continue;
    const nb::object name = checked(PyUnicode_EncodeFSDefault(entry.ptr()));
    folders.emplace_back(nb::borrow<nb::bytes>(name).c_str());
  }
  gpu::cuda::set_site_packages(std::move(folders));
  module.def("nvidia_libraries", &gpu::cuda::library_versions);
}

const Binding kBinding(bind);

}  // namespace
}  // namespace voxmill::python
