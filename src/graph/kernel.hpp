// A call of a user's raw kernel, as plain data.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "voxmill/graph/image.hpp"

namespace voxmill {

struct KernelParameter {
  /// As the dialect's IN, TABLE, INOUT, OUT, RAW_OUT and SCALAR.
  enum class Role : std::uint8_t { in, table, inout, out, raw_out, scalar };

  Role role = Role::in;
  PixelType type = PixelType::uint8;
  std::string name;

  bool is_input() const { return role <= Role::inout; }
  bool is_output() const { return role >= Role::inout && role != Role::scalar; }
};

/// One kernel of a file, with all its types and definitions settled.
struct KernelCode {
  std::string name;
  /// Where the text begins, for the compiler's messages.
  std::string file;
  int line = 1;
  /// The file without its other kernels, and with VM_RUN for the signature and its brace.
  std::string text;
  std::map<std::string, std::string> definitions;
  std::vector<KernelParameter> parameters;
  int threads = 256;
  /// The samples that a block takes along z, y and x; zeros if blocks count items instead.
  Shape block{};
  /// `kernel_digest` of the original text. Compiled forms are found by it.
  std::string digest;
};

struct KernelCall {
  std::shared_ptr<const KernelCode> code;
  /// The bits of each scalar parameter.
  std::vector<std::uint64_t> scalars;
  std::vector<ImageInfo> outputs;
  /// None for a global kernel.
  std::optional<Index> halo;
  /// How many threads have work; by default one for each sample of the first output.
  std::optional<std::int64_t> items;
  /// Roughly, the operations for an item.
  double cost = 0;
};

/// The recipe of one output. Nodes that share a call and their inputs are made by one launch.
struct KernelOutput {
  std::shared_ptr<const KernelCall> call;
  int number = 0;
};

/// A node for each output, of one image for each input parameter.
std::vector<Image> call_kernel(KernelCall call, std::span<const Image> inputs);

/// The node that `call_kernel` made for an output, if it still lives.
std::shared_ptr<const Node> living_output(const std::shared_ptr<const KernelCall>& call,
                                          int number);

/// `definitions` are as `definitions_text` gives them.
std::string kernel_digest(std::string_view text, std::string_view name,
                          std::string_view definitions);

/// As in "T=f32 THREADS=256".
std::string definitions_text(const std::map<std::string, std::string>& definitions);

}  // namespace voxmill
