// The words of one step, a line each, through the command line's parser and the registry's
// conversions into a graph.
#include <sstream>

#include "cli/parse.hpp"
#include "voxmill/voxmill.hpp"

namespace vm = voxmill;

namespace {

void build(const vm::cli::Call& call, const vm::Image& image) {
  std::vector<vm::Argument> arguments;
  for (std::size_t i = 0; i < call.values.size(); ++i) {
    // A made-up name must not reach the file system.
    if (call.step->parameters[i].kind == vm::Parameter::Kind::path) return;
    arguments.push_back(call.values[i] ? vm::Argument{*call.values[i]} : vm::Argument{});
  }
  if (vm::cli::pipes_first(*call.step)) arguments[0] = {image};
  call.step->call(arguments);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const std::array<std::int16_t, 24> kSamples{};
  static const vm::Image kImage = vm::asimage(
      {.data = kSamples.data(), .type = vm::PixelType::int16, .shape = {2, 3, 4}}, {.spacing = 2});

  std::istringstream lines(std::string(data, data + size));
  std::vector<std::string> words;
  for (std::string word; std::getline(lines, word);) words.push_back(word);
  try {
    for (const vm::cli::Call& call : vm::cli::parse_pipeline(words)) build(call, kImage);
  } catch (const vm::Error&) {
    return 0;
  }
  return 0;
}
