// Where pixels come from and go to, a box at a time. Members may be called from several threads.
#pragma once

#include <optional>

#include "voxmill/core/buffer.hpp"

namespace voxmill::graph {

class Source {
 public:
  virtual ~Source() = default;

  /// The shape of the blocks that can only be decoded whole, if there are such. `read` is then
  /// asked for one at a time, cut off at the image's edge; the runtime does so in parallel and
  /// keeps some.
  virtual std::optional<Shape> chunk() const { return std::nullopt; }
  /// The samples in `box`, on the host, with any strides. Nobody writes to them afterwards.
  virtual Buffer read(const Box& box) const = 0;
};

/// A sink that is dropped without `finish` leaves no trace.
class Sink {
 public:
  virtual ~Sink() = default;

  /// As for a source: `write` is then given one chunk at a time, in parallel.
  virtual std::optional<Shape> chunk() const { return std::nullopt; }
  /// Whether `write` must be given one box at a time, each the next stretch in the order tzyxc.
  /// Such a sink has no chunks.
  virtual bool is_sequential() const { return false; }
  /// Takes each sample once. `pixels` are on the host and have any strides; they never change, but
  /// to hold on to them costs memory that no budget knows of.
  virtual void write(const Box& box, const Buffer& pixels) = 0;
  /// Comes once, after every sink of the job has had all its samples.
  virtual void finish() {}
};

}  // namespace voxmill::graph
