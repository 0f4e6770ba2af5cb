#include "python/settings.hpp"

#include <fmt/format.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <cerrno>
#include <memory>
#include <utility>
#include <vector>

#include "core/file.hpp"
#include "python/gil.hpp"
#include "voxmill/core/error.hpp"
#include "voxmill/runtime/devices.hpp"

namespace voxmill::python {
namespace {

using namespace nb::literals;
using Path = std::filesystem::path;

Imported progress_bar("voxmill._progress", "draw_bar");

[[noreturn]] void refuse_type(std::string_view name, nb::handle value, std::string_view takes) {
  throw TypeError(fmt::format("use: {} is of type {}, but must be {}", name,
                              nb::inst_name(value).c_str(), takes));
}

std::optional<std::int64_t> to_memory(nb::handle value) {
  if (value.is_none()) return std::nullopt;
  if (nb::isinstance<nb::str>(value)) return parse_bytes(nb::cast<std::string>(value));
  if (PyBool_Check(value.ptr()) || !(PyIndex_Check(value.ptr()) != 0 || PyFloat_Check(value.ptr())))
    refuse_type("memory", value, "a number of bytes or text such as \"2GB\"");
  if (std::int64_t bytes = 0; nb::try_cast(nb::int_(value), bytes)) return bytes;
  throw ValueError(fmt::format("use: memory is {}, but must be a positive size such as 2GB",
                               nb::str(value).c_str()));
}

std::function<void(const Progress&)> to_callback(nb::handle value) {
  if (value.is_none()) return nullptr;
  if (value.ptr() == Py_False) return [](const Progress& /*progress*/) {};
  if (value.ptr() == Py_True) value = *progress_bar;
  if (PyCallable_Check(value.ptr()) == 0) refuse_type("progress", value, "a function or a bool");
  return [function = share(value)](const Progress& progress) {
    with_gil([&] { call_back(function.get(), Progress(progress)); });
  };
}

/// A missing folder is refused before the work, rather than after it.
std::optional<Path> to_trace_path(const std::optional<Path>& given) {
  if (!given) return std::nullopt;
  const Path path = std::filesystem::current_path() / *given;
  if (std::error_code ignored; is_directory(path.parent_path(), ignored)) return path;
  throw FileError(
      fmt::format("use: trace is {}, but must be in a folder that exists", os::in_quotes(*given)),
      ENOENT);
}

/// A `with` block that has been entered.
struct Block {
  Settings settings;
  std::unique_ptr<Use> use;
};

std::vector<Block>& open_blocks() {
  thread_local std::vector<Block> blocks;
  return blocks;
}

/// Settings that `with` puts in force, in any thread and any number of times.
class Choice {
 public:
  Choice(std::optional<std::string> device, nb::handle memory, const std::optional<Path>& trace,
         nb::handle progress)
      : settings_{.device = std::move(device),
                  .memory = to_memory(memory),
                  .progress = to_callback(progress)},
        trace_path_(to_trace_path(trace)) {
    without_gil([&] { const Use trial(settings_); });
  }

  void enter() const {
    const GilReleased released;
    Block block{settings_, nullptr};
    if (trace_path_) block.settings.trace = std::make_shared<Trace>();
    block.use = std::make_unique<Use>(block.settings);
    open_blocks().push_back(std::move(block));
  }

  void leave(nb::handle error_type, const nb::args& /*rest*/) const {
    if (open_blocks().empty()) return;
    const Block block = std::move(open_blocks().back());
    open_blocks().pop_back();
    if (!trace_path_ || !block.settings.trace) return;
    const bool is_interrupted = error_type.is(PyExc_KeyboardInterrupt);
    const bool has_failed = !error_type.is_none();
    const GilReleased released;
    std::exception_ptr failure;
    try {
      if (!is_interrupted) synchronize();
    } catch (...) {
      failure = std::current_exception();
    }
    block.settings.trace->save(*trace_path_);
    if (failure && !has_failed) std::rethrow_exception(failure);
  }

 private:
  Settings settings_;
  std::optional<Path> trace_path_;
};

double rate_of(const Progress& progress) {
  return progress.seconds > 0 ? static_cast<double>(progress.done) / progress.seconds : 0;
}

void bind_progress(nb::module_& module) {
  nb::class_<Progress>(module, "Progress", "How far some work has come.")
      .def_ro("done", &Progress::done, "Voxels, counted again for each sweep over an image.")
      .def_ro("total", &Progress::total)
      .def_ro("seconds", &Progress::seconds, "Since the work began.")
      .def_prop_ro(
          "fraction",
          [](const Progress& self) {
            return self.total > 0 ? static_cast<double>(self.done) / static_cast<double>(self.total)
                                  : 1.0;
          },
          "From 0 to 1.")
      .def_prop_ro("rate", rate_of, "Voxels a second so far.")
      .def_prop_ro(
          "seconds_left",
          [](const Progress& self) -> std::optional<double> {
            if (self.done >= self.total) return 0;
            if (rate_of(self) == 0) return std::nullopt;
            return static_cast<double>(self.total - self.done) / rate_of(self);
          },
          "At that rate; None until there is one.")
      .def("__repr__", [](const Progress& self) {
        return fmt::format("<voxmill.Progress {} of {} voxels in {:.1f} s>", self.done, self.total,
                           self.seconds);
      });
}

}  // namespace

Settings settings_in_force() {
  Settings all;
  for (const Block& block : open_blocks()) {
    if (block.settings.device) all.device = block.settings.device;
    if (block.settings.memory) all.memory = block.settings.memory;
    if (block.settings.trace) all.trace = block.settings.trace;
  }
  return all;
}

void bind_settings(nb::module_& module) {
  bind_progress(module);
  nb::class_<Choice>(module, "use", R"(Puts settings in force for this thread within a `with` block.

They count when pixels are computed, not when a lazy image is built. None leaves one as it was.

Parameters
----------
device : text
    "cpu", "cuda:N", "opencl:N", a list of these with commas, "all" or "auto".
memory : a number of bytes, or text such as "2GB"
    The working memory on the host, and as much on each device.
trace : a path
    Gets a timeline that Perfetto opens. The end of the block waits for `compute`, and saves it.
progress : a function or a bool
    Is given a `Progress` ten times a second and at the end; if it raises, the work stops. True
    draws a bar if standard error is a terminal.)")
      .def(nb::init<std::optional<std::string>, nb::handle, const std::optional<Path>&,
                    nb::handle>(),
           "device"_a = nb::none(), nb::kw_only(), "memory"_a = nb::none(), "trace"_a = nb::none(),
           "progress"_a = nb::none())
      .def("__enter__", &Choice::enter)
      .def("__exit__", &Choice::leave, "error_type"_a.none(), "rest"_a);
}

}  // namespace voxmill::python
