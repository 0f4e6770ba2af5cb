#include "voxmill/graph/operators/lookup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <limits>

namespace voxmill::pattern {
namespace {

/// `box` along the axes where the table follows the image, and all of the table along the others.
Box rows_for(Box box, const Shape& table, Axes own) {
  for (const Axis axis : kAllAxes) {
    if (!own.has(axis) && table[axis] > 1) continue;
    box.start[axis] = 0;
    box.shape[axis] = table[axis];
  }
  return box;
}

bool has_rows_for(const Shape& domain, std::span<const ImageInfo> tables, const Shape& table,
                  Axes own) {
  const auto suits = [&](Axis axis) {
    return own.has(axis) ? table[axis] >= 1 && table[axis] <= std::numeric_limits<int>::max()
                         : table[axis] == 1 || table[axis] == domain[axis];
  };
  return tables.size() == 1 && tables[0].shape == table && std::ranges::all_of(kAllAxes, suits);
}

bool gives(const expr::Program& load, PixelType type) {
  return load.outputs.size() == 1 && load.type() == type;
}

}  // namespace

std::string Lookup::describe() const {
  if (kind == Kind::hashed) return fmt::format("look-up in {} hashed slots", table[kX] / 2);
  return fmt::format("{} in {} entries", kind == Kind::entry ? "look-up" : "search", table[kX]);
}

Traits Lookup::traits() const {
  const auto steps = std::bit_width(static_cast<std::uint64_t>(table[kX]));
  const bool searches = kind == Kind::count || kind == Kind::match;
  return {.hooks = Traits::Hooks::load,
          .operations = searches ? 20 * static_cast<double>(steps) : 12};
}

std::optional<Box> Lookup::table_for(const Box& box, std::size_t /*k*/) const {
  return rows_for(box, table, {kX});
}

bool Lookup::fits(const expr::Program& load, const Shape& domain, std::span<const ImageInfo> tables,
                  const ImageInfo& result) const {
  if (result.shape != domain || !has_rows_for(domain, tables, table, {kX})) return false;
  if (kind == Kind::entry) return gives(load, PixelType::int32) && result.type == tables[0].type;
  if (kind == Kind::hashed) {
    return (gives(load, PixelType::uint32) || gives(load, PixelType::uint64)) &&
           tables[0].type == PixelType::int64 && result.type != PixelType::boolean &&
           table[kX] >= 4 && std::has_single_bit(static_cast<std::uint64_t>(table[kX]));
  }
  return gives(load, PixelType::int64) && tables[0].type == PixelType::int64 &&
         result.type == PixelType::int32;
}

float Blend::scale(Axis axis) const {
  return static_cast<float>(static_cast<double>(cells[axis]) / static_cast<double>(image[axis]));
}

Blend::Between Blend::between(Axis axis, std::int64_t position) const {
  const float place = std::max(static_cast<float>(position) * scale(axis) + origin(axis), 0.0F);
  const std::int64_t lower = std::min(static_cast<std::int64_t>(place), cells[axis] - 1);
  return {lower, std::min(lower + 1, cells[axis] - 1), place - static_cast<float>(lower)};
}

std::string Blend::describe() const {
  return fmt::format("blend of {} tables of {} entries", table[kY], table[kX]);
}

Traits Blend::traits() const { return {.operations = 30}; }

std::optional<Box> Blend::table_for(const Box& box, std::size_t /*k*/) const {
  return rows_for(box, table, {kY, kX});
}

bool Blend::fits(const expr::Program& load, const Shape& domain, std::span<const ImageInfo> tables,
                 const ImageInfo& result) const {
  std::int64_t count = 1;
  for (const std::int64_t along : cells) {
    if (along < 1 || along > kMostEntries / count) return false;
    count *= along;
  }
  return gives(load, PixelType::int32) && domain == image && result.shape == image &&
         has_rows_for(domain, tables, table, {kY, kX}) && cells[kC] == 1 && table[kY] == count &&
         table[kX] <= kLongestRow && count * table[kX] <= kMostEntries &&
         tables[0].type == PixelType::float32 && result.type == PixelType::float32;
}

}  // namespace voxmill::pattern
