// A graph in parts that other processes can compute, each reading its own regions.
#pragma once

#include <map>
#include <string_view>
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
  /// How the tables of a reduction's parts merge: "sum", "min" or "max", for all the results or for
  /// each. Empty for any other vertex.
  std::vector<std::string_view> merges;
};

/// The reductions, global kernels and global operators, each after those that it needs, and last
/// the graph's first output.
std::vector<Global> globals_of(const runtime::Walk& graph);

/// The image of `box` of a vertex or, for a reduction, the table of that box of its domain. The
/// images in `known` stand for the vertices of their numbers. For a global operator that
/// `globals_of` lists and that is not known, it is what the operator takes in.
Image part_of(const runtime::Walk& graph, int number, const Box& box,
              const std::map<int, Image>& known);

/// What `part_of` reads of each of the `known` vertices, if anything.
std::map<int, Box> boxes_needed(const runtime::Walk& graph, int number, const Box& box,
                                const std::vector<int>& known);

/// Roughly the operations that computing the first output takes, reading included.
double cost_of(const runtime::Walk& graph);

}  // namespace voxmill::io
