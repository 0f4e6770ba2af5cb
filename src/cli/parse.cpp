#include "cli/parse.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "voxmill/core/error.hpp"
#include "voxmill/io/files.hpp"

namespace voxmill::cli {
namespace {

using Kind = Parameter::Kind;
using Words = std::span<const std::string>;

template <class... T>
[[noreturn]] void fail(const Step& step, fmt::format_string<T...> format, T&&... arguments) {
  throw ValueError(step.name + ": " + fmt::format(format, std::forward<T>(arguments)...));
}

// Every option has two hyphens, so that a word with one is a value, such as -300 or "-a".
bool is_option(std::string_view word) { return word.starts_with("--"); }

bool is_global(std::string_view name) {
  return name == "--device" || name == "--memory" || name == "--trace" || name == "--quiet" ||
         name == "--explain" || name == "--json";
}

bool has_operands(const Step& step) {
  return std::ranges::count(step.parameters, Kind::operands, &Parameter::kind) > 0;
}

bool takes_list(const Step& step) {
  return !step.parameters.empty() && step.parameters[0].kind == Kind::images;
}

/// The positions of the parameters that the user types.
std::vector<std::size_t> typed_parameters(const Step& step) {
  std::vector<std::size_t> typed;
  for (std::size_t i = pipes_first(step) || takes_list(step) ? 1 : 0; i < step.parameters.size();
       ++i) {
    if (step.parameters[i].kind != Kind::operands) typed.push_back(i);
  }
  return typed;
}

std::optional<std::size_t> find_option(const Step& step, std::string name) {
  std::ranges::replace(name, '_', '-');
  for (const std::size_t i : typed_parameters(step)) {
    if (option_name(step.parameters[i]) == name) return i;
  }
  return std::nullopt;
}

[[noreturn]] void refuse_option(const Step& step, const std::string& name) {
  if (is_global(name)) fail(step, "{} goes before the first step", name);
  std::vector<std::string> known;
  for (const std::size_t i : typed_parameters(step))
    known.push_back(option_name(step.parameters[i]));
  if (known.empty()) fail(step, "there is no option {:?}; it takes none", name);
  fail(step, "there is no option {:?}; it takes {}", name, fmt::join(known, ", "));
}

/// Takes "--name value", "--name=value" or a flag from the front of `words`.
void take_option(Call& call, Words& words) {
  const Step& step = *call.step;
  const std::string& word = words.front();
  words = words.subspan(1);
  const std::size_t equals = word.find('=');
  const std::string name = word.substr(0, equals);
  const std::optional<std::size_t> position = find_option(step, name);
  if (!position && (!has_operands(step) || is_global(name))) refuse_option(step, name);

  std::string value = "true";
  if (equals != std::string::npos) {
    value = word.substr(equals + 1);
  } else if (!position || step.parameters[*position].kind != Kind::flag) {
    if (words.empty() || is_option(words.front())) fail(step, "{} needs a value", name);
    value = words.front();
    words = words.subspan(1);
  }

  const auto has_name = [&](const auto& operand) { return operand.first == name.substr(2); };
  if (position ? call.values[*position].has_value()
               : std::ranges::any_of(call.operands, has_name)) {
    fail(step, "{} is given twice", name);
  }
  if (position) {
    call.values[*position] = std::move(value);
  } else {
    call.operands.emplace_back(name.substr(2), std::move(value));
  }
}

}  // namespace

Call parse_call(Words words) {
  if (words.empty()) throw ValueError("a step is missing before or after a \"!\"");
  const Step& step = find_step(words.front());
  Call call{&step, std::vector<std::optional<std::string>>(step.parameters.size())};
  std::vector<std::string> bare;
  for (words = words.subspan(1); !words.empty();) {
    if (is_option(words.front())) {
      take_option(call, words);
    } else {
      bare.push_back(words.front());
      words = words.subspan(1);
    }
  }

  if (takes_list(step)) call.files = std::exchange(bare, {});
  auto next = bare.begin();
  for (const std::size_t i : typed_parameters(step)) {
    const Parameter& parameter = step.parameters[i];
    if (call.values[i]) continue;
    if (parameter.positional && next != bare.end()) {
      call.values[i] = *next++;
    } else if (parameter.required) {
      fail(step, "{} is missing; it must be {}",
           parameter.positional ? parameter.name : option_name(parameter), parameter.takes);
    }
  }
  // A step's name is more likely to lack its "!" than to be a file.
  if (step.name == "read") {
    const std::vector<const Step*> all = steps();
    for (; next != bare.end() && std::ranges::count(all, *next, &Step::name) == 0; ++next)
      call.files.push_back(*next);
  }
  if (next != bare.end()) {
    fail(step, "{:?} was not expected; a value follows its --option, and a step follows a \"!\"",
         *next);
  }
  return call;
}

std::optional<std::size_t> Call::position(std::string_view name) const {
  const auto found = std::ranges::find(step->parameters, name, &Parameter::name);
  if (found == step->parameters.end()) return std::nullopt;
  return found - step->parameters.begin();
}

std::optional<std::string> Call::value(std::string_view name) const {
  const std::optional<std::size_t> found = position(name);
  return found ? values[*found] : std::nullopt;
}

bool pipes_first(const Step& step) {
  if (step.parameters.empty()) return false;
  return step.parameters[0].kind == Kind::image || step.parameters[0].kind == Kind::operand;
}

bool takes_image(const Step& step) {
  return pipes_first(step) || has_operands(step) || takes_list(step);
}

bool writes_file(const Step& step) { return step.name == "write" || step.name == "preview"; }

bool names_file(const std::string& operand) {
  // Rows of numbers have slashes too.
  const bool is_numbers = operand.find_first_not_of("0123456789+-.eE,/ ") == std::string::npos &&
                          !operand.starts_with("./") && !operand.starts_with("../") &&
                          !operand.starts_with('/');
  return format_name(operand) || (operand.find('/') != std::string::npos && !is_numbers);
}

std::string option_name(const Parameter& parameter) {
  std::string name = "--" + parameter.name;
  std::ranges::replace(name, '_', '-');
  return name;
}

std::vector<Call> parse_pipeline(Words words) {
  std::vector<Call> calls;
  for (auto start = words.begin();;) {
    const auto end = std::find(start, words.end(), "!");
    calls.push_back(parse_call({start, end}));
    if (end == words.end()) return calls;
    start = end + 1;
  }
}

}  // namespace voxmill::cli
