#include "backends/gpu/raw_source.hpp"

#include <fmt/format.h>

#include "backends/gpu/source.hpp"
#include "backends/kernel_launch.hpp"

namespace voxmill::gpu {
namespace {

// A file's name as a string literal, whatever it holds.
std::string quoted_name(std::string_view name) {
  std::string text = "\"";
  for (const char letter : name) {
    if (letter == '"' || letter == '\\' || letter == '?') text += '\\';
    text += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
  }
  return text + '"';
}

// Defines VM_RUN, which opens the kernel's body and gives each parameter its name.
std::string entry(const KernelCode& code) {
  std::string pointers;
  std::string names;
  int word = kLeadingWords;
  for (const KernelParameter& parameter : code.parameters) {
    const std::string_view type = type_name(parameter.type);
    if (parameter.role == KernelParameter::Role::scalar) {
      names += fmt::format(" {} {} = {};", type, parameter.name,
                           from_bits(parameter.type, fmt::format("vm_call.word[{}]", word++)));
      continue;
    }
    const std::string pointer =
        fmt::format("GLOBAL {}{}*", parameter.is_output() ? "" : "const ", type);
    pointers += fmt::format("{} RESTRICT vm_memory{}, ", pointer, word);
    names += fmt::format(
        " {0} {1} = vm_memory{2} + vm_call.word[{2}];"
        " const Extent vm_shape_{1} = VM_EXTENT({3});",
        pointer, parameter.name, word, word + 1);
    word += kArrayWords;
  }
  return fmt::format(
      "typedef struct {{ i64 word[{}]; }} vm_Call;\n"
      "#define VM_RUN ENTRY pass({}const vm_Call vm_call) {{{}\n",
      word, pointers, names);
}

}  // namespace

std::string raw_source(const KernelCode& code, std::string_view prelude) {
  std::string text = "#define RESIDENT_BLOCKS 1\n";
  const std::string own = fmt::format("raw{}", prelude.substr(prelude.find('_')));
  for (const std::string_view file : {prelude, {own}, {"dialect.inc"}})
    text += fmt::format("#line 1 \"{}\"\n{}", file, kernel_file(file));
  text += entry(code);
  for (const auto& [name, value] : code.definitions)
    text += fmt::format("#define {} {}\n", name, value);
  return text + fmt::format("#line {} {}\n{}\n", code.line, quoted_name(code.file), code.text);
}

}  // namespace voxmill::gpu
