// The stored fields of each struct, for writing and for reading. Each takes its struct apart, so a
// member that is added and not listed here does not compile.
#pragma once

#include "graph/header.hpp"
#include "graph/node.hpp"
#include "io/origin.hpp"

namespace voxmill::io::serial {

/// A node. Without a recipe it is a file or, with no file either, the next attachment.
struct Record {
  ImageInfo info;
  Node::Recipe recipe;
  std::vector<int> inputs;
  std::optional<Origin> file;
  /// For a kernel's output, which then has no call: an earlier one of the same launch.
  std::optional<int> sibling;
};

/// The names of a variant's alternatives.
constexpr std::string_view tag_of(const std::monostate& /*tag*/) { return "leaf"; }
constexpr std::string_view tag_of(const graph::View& /*tag*/) { return "view"; }
constexpr std::string_view tag_of(const Apply& /*tag*/) { return "apply"; }
constexpr std::string_view tag_of(const KernelOutput& /*tag*/) { return "kernel"; }
constexpr std::string_view tag_of(const pattern::Stencil& /*tag*/) { return "stencil"; }
constexpr std::string_view tag_of(const pattern::Lines& /*tag*/) { return "lines"; }
constexpr std::string_view tag_of(const pattern::Rank& /*tag*/) { return "rank"; }
constexpr std::string_view tag_of(const pattern::Scan& /*tag*/) { return "scan"; }
constexpr std::string_view tag_of(const pattern::Fold& /*tag*/) { return "fold"; }
constexpr std::string_view tag_of(const pattern::Histogram& /*tag*/) { return "histogram"; }
constexpr std::string_view tag_of(const pattern::SharedOperator& /*tag*/) { return "operator"; }

// Defines `fields(value, visit)`, which calls `visit` with the names, as one text, and the members.
// A name in the list is the stored one, whatever the member is called.
#define VOXMILL_FIELDS(Type, ...)                       \
  template <class T>                                    \
  requires std::is_same_v<std::remove_const_t<T>, Type> \
  void fields(T& value, const auto& visit) {            \
    auto& [__VA_ARGS__] = value;                        \
    visit(std::string_view(#__VA_ARGS__), __VA_ARGS__); \
  }

VOXMILL_FIELDS(Record, info, recipe, inputs, file, sibling)
VOXMILL_FIELDS(ImageInfo, type, shape, axes, geometry, labels, name, header)
VOXMILL_FIELDS(Header, format, text, shape, geometry, tracks, is_renumbered)
VOXMILL_FIELDS(Track, number, length, start, step)
VOXMILL_FIELDS(Geometry, affine, unit, frame, time_step)
VOXMILL_FIELDS(Origin, path, options, identity)
VOXMILL_FIELDS(PerAxis<std::int64_t>, values)
VOXMILL_FIELDS(os::Identity, files, since)
VOXMILL_FIELDS(os::Stamp, size, written, inode)
VOXMILL_FIELDS(graph::View, start, step, from)
VOXMILL_FIELDS(Apply, pattern, program, domain, tables)
VOXMILL_FIELDS(expr::Program, code, outputs)
VOXMILL_FIELDS(expr::Instruction, op, type, operands, offset, immediate)
VOXMILL_FIELDS(pattern::Stencil, border, steps)
VOXMILL_FIELDS(pattern::Window, radius, weights)
VOXMILL_FIELDS(pattern::Lines, kind, type, terms, border, outside)
VOXMILL_FIELDS(pattern::Rank, type, radius, rank, border, outside, footprint)
VOXMILL_FIELDS(pattern::Fold, over, kinds)
VOXMILL_FIELDS(pattern::Histogram, over, bins)
VOXMILL_FIELDS(KernelOutput, call, number)
VOXMILL_FIELDS(KernelCall, code, scalars, outputs, halo, items, cost)
VOXMILL_FIELDS(KernelCode, name, file, line, text, definitions, parameters, threads, block, digest)
VOXMILL_FIELDS(KernelParameter, role, type, name)

/// The geometry that a user gave is in the node.
template <class T>
requires std::is_same_v<std::remove_const_t<T>, ReadOptions>
void fields(T& value, const auto& visit) {
  auto& [axes, spacing, unit, affine, like, labels, series, level, resample, allow_outside, shape,
         dtype, offset, byte_order] = value;
  visit(std::string_view(
            "axes, series, level, resample, allow_outside, shape, dtype, offset, byte_order"),
        axes, series, level, resample, allow_outside, shape, dtype, offset, byte_order);
}

}  // namespace voxmill::io::serial
