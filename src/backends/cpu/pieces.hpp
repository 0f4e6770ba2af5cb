// The components of one block on its own: its *pieces*, numbered from 0 in raster order.
#pragma once

#include "backends/blockwise.hpp"
#include "backends/cpu/interpreter.hpp"
#include "backends/cpu/simd/components.hpp"

namespace voxmill::cpu {

class Pieces {
 public:
  /// The pieces that begin in one stretch of the frame's raster order.
  struct Group {
    /// The stretch's place in that order.
    std::int64_t position = 0;
    /// One past its last piece.
    std::int64_t end = 0;
  };

  /// Labels `block` of the frame, whose values `load` gives from `origin` of its domain on.
  Pieces(const pattern::Components& components, const Box& block, Interpreter& load,
         const Index& origin);
  /// From `arrays()`.
  Pieces(const Shape& shape, Arrays arrays) : shape_(shape), arrays_(std::move(arrays)) {}

  const Arrays& arrays() const { return arrays_; }
  /// Those that are not empty.
  std::span<const Group> groups() const { return items<Group>(kGroups); }
  std::int64_t count() const { return groups().empty() ? 0 : groups().back().end; }
  /// By piece, where the answer needs them: how many members it has, or how many marks.
  std::span<const std::uint32_t> weights() const { return items<std::uint32_t>(kWeights); }
  /// By piece, unless they are a mask's.
  std::span<const std::uint64_t> keys() const { return items<std::uint64_t>(kKeys); }

  /// Fills `output`, which has any strides, from `start` of the block on. `values` are by piece;
  /// without them, pieces get their numbers plus one.
  void paint(const Index& start, const Buffer& output, const std::uint32_t* values = nullptr,
             std::uint32_t outside = 0, bool streamed = false) const;

 private:
  enum Array : std::uint8_t { kMembers, kStarts, kFirsts, kPieces, kGroups, kWeights, kKeys, kEnd };

  template <class T>
  std::span<T> items(Array which) const {
    return items_in<T>(arrays_[which]);
  }
  BitRows rows() const;
  /// Gives the key of each run, unless they are a mask's.
  std::vector<std::uint64_t> pack(const pattern::Components& components, Interpreter& load,
                                  const Index& origin, std::uint64_t* marks);
  /// Turns the runs' parents into their pieces.
  void number(const Box& block, const Shape& frame);

  Shape shape_;
  Arrays arrays_;
};

}  // namespace voxmill::cpu
