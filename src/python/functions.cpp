// A Python function for each step in the registry. They are built-in functions that take their
// arguments straight from the interpreter's stack, since a small GPU job lasts only microseconds.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <deque>

#include "python/arguments.hpp"
#include "python/call.hpp"
#include "python/errors.hpp"
#include "python/measure.hpp"
#include "python/write.hpp"
#include "voxmill/core/error.hpp"

namespace voxmill::python {
namespace {

bool takes_rest(const Parameter& parameter) { return parameter.kind == Parameter::Kind::operands; }

/// Inputs and options that need no name, then required options and the first other option, may be
/// given by position.
std::size_t count_positional(const Step& step) {
  std::size_t count = 0;
  bool option_seen = false;
  for (const Parameter& parameter : step.parameters) {
    if (takes_rest(parameter) || (option_seen && !parameter.required)) break;
    option_seen = !parameter.positional;
    ++count;
    if (!parameter.required && !parameter.positional) break;
  }
  return count;
}

/// The signature in the form that `inspect` reads, then the help in NumPy's style.
std::string docstring(const Step& step) {
  const std::size_t positional = count_positional(step);
  std::vector<std::string> signature;
  std::string rest;
  std::string details;
  for (const Parameter& parameter : step.parameters) {
    details += fmt::format("\n{} : {}\n    {}", parameter.name, parameter.takes, parameter.help);
    if (takes_rest(parameter)) {
      rest = ", **" + parameter.name;
      continue;
    }
    if (signature.size() == positional) signature.emplace_back("*");
    signature.push_back(parameter.name);
    if (parameter.required) continue;
    signature.back() +=
        fmt::format("={}", nb::repr(from_argument(parameter.default_value)).c_str());
  }
  return fmt::format("{}({}{})\n--\n\n{}\n\nParameters\n----------{}", step.name,
                     fmt::join(signature, ", "), rest, step.help, details);
}

struct Function {
  const Step* step;
  decltype(&call) run;
  std::size_t positional;
  std::string doc;
  PyMethodDef method;
};

nb::object bind_and_call(const Function& function, std::span<PyObject* const> stack,
                         std::size_t by_position, PyObject* names) {
  const Step& step = *function.step;
  const std::vector<Parameter>& parameters = step.parameters;
  if (by_position > function.positional) {
    throw TypeError(fmt::format("{}: {} arguments were given by position, but at most {} may be",
                                step.name, by_position, function.positional));
  }
  std::vector<nb::handle> values(parameters.size());
  std::ranges::copy(stack.first(by_position), values.begin());
  std::vector<Keyword> rest;
  for (std::size_t i = by_position; i < stack.size(); ++i) {
    const auto name =
        nb::cast<std::string_view>(nb::handle(PyTuple_GET_ITEM(names, i - by_position)));
    const auto found = std::ranges::find(parameters, name, &Parameter::name);
    if (found != parameters.end() && !takes_rest(*found)) {
      nb::handle& value = values[found - parameters.begin()];
      if (value) throw TypeError(fmt::format("{}: {} was given twice", step.name, name));
      value = stack[i];
    } else if (std::ranges::any_of(parameters, takes_rest)) {
      rest.push_back({name, stack[i]});
    } else {
      std::vector<std::string_view> known;
      known.reserve(parameters.size());
      for (const Parameter& parameter : parameters) known.emplace_back(parameter.name);
      throw TypeError(fmt::format("{}: there is no parameter \"{}\"; it takes {}", step.name, name,
                                  fmt::join(known, ", ")));
    }
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i] || !parameters[i].required || takes_rest(parameters[i])) continue;
    throw TypeError(fmt::format("{}: {} is missing, and must be {}", step.name, parameters[i].name,
                                parameters[i].takes));
  }
  return function.run(step, values, rest);
}

const Function*& function_in(PyObject* holder) {
  return *static_cast<const Function**>(PyModule_GetState(holder));
}

PyObject* entry(PyObject* holder, PyObject* const* stack, Py_ssize_t by_position, PyObject* names) {
  try {
    const std::size_t count = by_position + (names == nullptr ? 0 : PyTuple_GET_SIZE(names));
    return bind_and_call(*function_in(holder), {stack, count}, by_position, names).release().ptr();
  } catch (...) {
    set_python_error(std::current_exception());
    return nullptr;
  }
}

const Step& own_step(std::string_view name) {
  if (name == measure_step().name) return measure_step();
  return name == write_step().name ? write_step() : find_step(name);
}

nb::object make_function(const Step& step) {
  static std::deque<Function> functions;
  const auto run = &step == &write_step()     ? call_write
                   : &step == &measure_step() ? call_measure
                                              : call;
  Function& function =
      functions.emplace_back(Function{&step, run, count_positional(step), docstring(step)});
  function.method = {step.name.c_str(),
                     reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(entry)),
                     METH_FASTCALL | METH_KEYWORDS, function.doc.c_str()};
  // Python prints and pickles a built-in as a plain function only if its `self` is a module, so
  // each gets a module of its own, whose state says which step it is.
  static PyModuleDef definition{PyModuleDef_HEAD_INIT, "voxmill", nullptr, sizeof(void*)};
  const nb::object holder = checked(PyModule_Create(&definition));
  function_in(holder.ptr()) = &function;
  return checked(PyCFunction_NewEx(&function.method, holder.ptr(), nb::str("voxmill").ptr()));
}

}  // namespace

void bind_functions(nb::module_& module) {
  nb::dict functions;
  for (const Step* step : steps())
    functions[step->name.c_str()] = make_function(own_step(step->name));
  module.attr("functions") = functions;

  module.def("annotations", [](std::string_view name) {
    const Step& step = own_step(name);
    nb::dict types;
    for (const Parameter& parameter : step.parameters) {
      types[parameter.name.c_str()] = takes_dtype(parameter) ? "DTypeLike" : parameter.python_type;
    }
    types["return"] = step.python_type;
    return types;
  });
}

}  // namespace voxmill::python
