// A graph in parts that other processes can compute, each reading its own regions.
#pragma once

#include <map>
#include <utility>
#include <vector>

#include "runtime/walk.hpp"

namespace voxmill::io {

/// A vertex that every part after it would compute again, so that it is done once, before them.
struct Global {
  int number = 0;
  /// The nearest such vertices before it.
  std::vector<int> needs;
  /// What its parts must cover.
  Box domain;
  /// Whether it is a reduction, so that the tables of its parts merge.
  bool merges = false;
};

/// The axes that an operator needs all of, if it is computed once, in boxes that span them, for
/// later parts to take their pieces from. Else none.
Axes spanned_by(const runtime::Vertex& vertex);

/// The reductions, global kernels, global operators and those that span axes, each after those that
/// it needs, and last the graph's first output.
std::vector<Global> globals_of(const runtime::Walk& graph);

/// The image of `box` of a vertex or, for a reduction, the table of that box of its domain. The
/// images in `known` stand for the vertices of their numbers.
Image part_of(const runtime::Walk& graph, int number, const Box& box,
              const std::map<int, Image>& known);

/// Computes what a global operator takes in, in `box`.
std::vector<Buffer> loaded_in(const runtime::Walk& graph, int number, const Box& box,
                              const std::map<int, Image>& known);

/// The tables of parts of a reduction's domain as one, with its box in the whole table.
std::pair<Box, Buffer> merge_tables(const runtime::Vertex& reduction,
                                    std::vector<std::pair<Box, Buffer>> tables);

/// What `part_of` or `loaded_in` reads of each of the `known` vertices, if anything.
std::map<int, Box> boxes_needed(const runtime::Walk& graph, int number, const Box& box,
                                const std::vector<int>& known);

/// Roughly the operations that computing the first output takes, reading included.
double cost_of(const runtime::Walk& graph);

}  // namespace voxmill::io
