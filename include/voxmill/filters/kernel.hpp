// Raw kernels: users' own code for CUDA, OpenCL and the CPU. docs/kernels.md has the dialect.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "voxmill/filters/operand.hpp"
#include "voxmill/graph/image.hpp"

namespace voxmill {

struct KernelSource {
  std::string text;
  /// Where the text begins, for messages.
  std::string file = "kernel";
  int line = 1;
};

/// The file that CMake's `voxmill_add_kernel` built into this program, by its name without folders.
KernelSource embedded_kernel(std::string_view name);

struct KernelOptions {
  /// Which KERNEL of the source, if it has several.
  std::string name;
  /// Promises that an output pixel depends only on input pixels this near, so that the kernel may
  /// run on tiles. One radius for the spatial axes, one for each, or one for t and then for each.
  /// Without any the kernel is global.
  std::vector<std::int64_t> halo;
  /// Of one block.
  int threads = 256;
  /// The pixels that a block takes along x, along y and x, or along z, y and x. Without any, a
  /// block takes `threads` items.
  std::vector<std::int64_t> block;
  /// Macros. A value is one number or one name.
  std::map<std::string, std::string> define;
  /// Roughly, the operations for an item. It guides the choice of devices and tiles.
  double cost = 50;
};

struct LaunchOptions {
  /// For an OUT or a RAW_OUT by name: its shape, or an image whose grid it takes. By default it has
  /// the grid of the first IN or INOUT.
  std::map<std::string, std::vector<std::int64_t>> shapes;
  std::map<std::string, Image> like;
  /// For a global kernel, one of these. By default there is an item for each sample of the first
  /// output.
  std::optional<std::int64_t> items;
  std::optional<std::int64_t> blocks;
  /// In place of the kernel's own.
  std::vector<std::int64_t> halo;
};

/// A kernel that can be called on images. Copies are cheap, and any thread may call it. A device
/// compiles it on first use, and throws `DeviceError` with the file and line of any fault.
class Kernel {
 public:
  struct Parameter {
    std::string name;
    bool is_scalar = false;
  };

  explicit Kernel(KernelSource source, KernelOptions options = {});

  /// Takes an image for each IN, TABLE and INOUT and a number for each SCALAR, in the order of the
  /// signature. Gives a lazy image for each INOUT, OUT and RAW_OUT.
  std::vector<Image> operator()(const std::vector<Operand>& arguments,
                                const LaunchOptions& launch = {}) const;

  const std::string& name() const;
  const KernelSource& source() const;
  const KernelOptions& options() const;
  /// What a call takes.
  std::span<const Parameter> parameters() const;

 private:
  struct State;

  std::shared_ptr<State> state_;
};

}  // namespace voxmill
