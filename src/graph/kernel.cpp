#include "graph/kernel.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <utility>

#include "graph/node.hpp"

namespace voxmill {
namespace {

// A call's deleter knows the nodes, so that the call itself stays plain data.
struct Outputs {
  void operator()(const KernelCall* call) const { delete call; }

  std::vector<std::weak_ptr<const Node>> nodes;
};

}  // namespace

std::vector<Image> call_kernel(KernelCall call, std::span<const Image> inputs) {
  const std::shared_ptr<const KernelCall> shared(new KernelCall(std::move(call)), Outputs{});
  Node::Inputs nodes;
  nodes.reserve(inputs.size());
  for (const Image& input : inputs) nodes.push_back(input.node());
  std::vector<Image> images;
  images.reserve(shared->outputs.size());
  for (int number = 0; number < std::ssize(shared->outputs); ++number) {
    images.emplace_back(std::make_shared<const Node>(
        shared->outputs[number], KernelOutput{shared, number}, Node::State{.inputs = nodes}));
    std::get_deleter<Outputs>(shared)->nodes.emplace_back(images.back().node());
  }
  return images;
}

std::shared_ptr<const Node> living_output(const std::shared_ptr<const KernelCall>& call,
                                          int number) {
  const auto* outputs = std::get_deleter<Outputs>(call);
  return outputs != nullptr ? outputs->nodes[number].lock() : nullptr;
}

std::string kernel_digest(std::string_view text, std::string_view name,
                          std::string_view definitions) {
  const std::string all = fmt::format("{}\n{}\n{}", name, definitions, text);
  const XXH128_hash_t hash = XXH3_128bits(all.data(), all.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string definitions_text(const std::map<std::string, std::string>& definitions) {
  std::string text;
  for (const auto& [name, value] : definitions)
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, value);
  return text;
}

}  // namespace voxmill
