// What the back ends of `Components` share. Both hold a row as bits: its members, and the starts of
// its *runs*, which are members connected along x. Runs are the nodes of the union-find.
#pragma once

#include <algorithm>
#include <vector>

#include "voxmill/graph/operators/components.hpp"

namespace voxmill {

/// A neighbour in another row. Two runs that it joins are united where the later one starts.
struct RowLink {
  expr::Offset offset{};
  /// Parts of the offset. A member there connects the two by shorter links.
  std::vector<expr::Offset> detours;
  /// Whether two runs are connected already where both have a member in the row before them.
  bool has_square = false;
};

inline bool has_runs(const pattern::Components& components) {
  return components.joins({0, 0, 0, 1, 0});
}

inline std::vector<RowLink> links_of(const pattern::Components& components) {
  std::vector<RowLink> links;
  for (const expr::Offset& offset : components.neighbours) {
    if (offset == expr::Offset{0, 0, 0, -1, 0}) continue;
    RowLink& link = links.emplace_back(RowLink{offset});
    if (components.has_keys()) continue;
    for (int axes = 1; axes < 15; ++axes) {
      expr::Offset part{};
      expr::Offset rest{};
      for (const Axis axis : {kT, kZ, kY, kX})
        (axes >> axis & 1 ? part : rest)[axis] = offset[axis];
      if (components.joins(part) && components.joins(rest) &&
          std::ranges::count(link.detours, part) == 0)
        link.detours.push_back(part);
    }
    link.has_square = link.detours.empty() && offset[kY] == 0 && offset[kX] == 0 &&
                      has_runs(components) && components.joins({0, 0, 1, 0, 0});
  }
  return links;
}

}  // namespace voxmill
