#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "core/file.hpp"
#include "voxmill/graph/io.hpp"

namespace voxmill::runtime {

/// A result that the runtime holds, as against a file or another library's array.
class Held : public graph::Source {};

/// Holds a box of an image: in memory if the budget of the job that first writes has room, else in
/// a file without a name. Any part that has been written may be read; what lies outside the box
/// reads as zeros, since a fused pass may ask for samples that it does not use.
class Store final : public Held, public graph::Sink {
 public:
  Store(PixelType type, const Box& box) : type_(type), box_(box) {}

  const Box& box() const { return box_; }
  std::optional<Shape> chunk() const override { return std::nullopt; }
  Buffer read(const Box& box) const override;
  void write(const Box& box, const Buffer& pixels) override;

  /// The whole box, dense, to be written in place; nothing if it is spilled.
  std::optional<Buffer> memory();

 private:
  void settle();

  PixelType type_;
  Box box_;
  std::mutex mutex_;
  std::optional<Buffer> pixels_;
  std::unique_ptr<os::ScratchFile> file_;
};

}  // namespace voxmill::runtime
