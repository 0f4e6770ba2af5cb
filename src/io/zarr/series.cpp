#include "io/zarr/series.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "filters/declare.hpp"

namespace voxmill::io::zarr {
namespace {

constexpr std::size_t kMostListed = 20;

bool is_number(std::string_view name) {
  return !name.empty() && name.find_first_not_of("0123456789") == std::string_view::npos;
}

Series series_of(const Node& node, std::string name, std::size_t number = 0) {
  Series series{std::move(name), "", node.folder, number, node.is_array};
  if (multiscale_count(node) == 0) return series;
  parsing(node, [&] {
    const Json& title = member(ome_attributes(node).at("multiscales").at(number), "name");
    if (title.is_string()) series.title = title;
  });
  return series;
}

/// `seen` keeps links from leading in circles.
void collect(const Store& store, const fs::path& folder, const std::string& name,
             std::set<fs::path>& seen, std::vector<Series>& found) {
  std::error_code ignored;
  if (!node_file(folder) || !seen.insert(fs::canonical(folder, ignored)).second) return;
  const Node node = store.node(folder);
  if (node.is_array || multiscale_count(node) > 0) return found.push_back(series_of(node, name));
  std::vector<std::string> members = os::names_in(folder);
  std::ranges::stable_sort(members, {}, [](const std::string& member) {
    return is_number(member) ? member.size() : std::string::npos;
  });
  for (const std::string& member : members) {
    collect(store, folder / member, (fs::path(name) / member).generic_string(), seen, found);
  }
}

std::string listing(const std::vector<Series>& all) {
  std::vector<std::string> entries;
  for (const Series& series : std::span(all).first(std::min(all.size(), kMostListed))) {
    const bool has_title = !series.title.empty() && !series.name.ends_with(series.title);
    entries.push_back(os::in_quotes(series.name) +
                      (has_title ? " (" + excerpt(series.title) + ")" : ""));
  }
  const std::size_t rest = all.size() - entries.size();
  return fmt::format("{}{}", fmt::join(entries, ", "),
                     rest > 0 ? fmt::format(" and {} more", rest) : "");
}

/// By its name, by that of a label, by a title that it alone has, or by its place in the list.
const Series* find_series(const std::vector<Series>& all, const std::string& wanted) {
  for (const std::string& name : {wanted, "labels/" + wanted}) {
    if (const auto found = std::ranges::find(all, name, &Series::name); found != all.end())
      return &*found;
  }
  if (!wanted.empty() && std::ranges::count(all, wanted, &Series::title) == 1) {
    return &*std::ranges::find(all, wanted, &Series::title);
  }
  if (std::ranges::any_of(all, is_number, &Series::name)) return nullptr;
  for (std::size_t k = 0; k < all.size(); ++k) {
    if (wanted == std::to_string(k)) return &all[k];
  }
  return nullptr;
}

}  // namespace

std::vector<Series> series_in(const Store& store, const Node& node) {
  if (node.is_array) return {series_of(node, "0")};
  std::vector<Series> found;
  for (std::size_t k = 0; k < multiscale_count(node); ++k) {
    found.push_back(series_of(node, std::to_string(k), k));
  }
  std::set<fs::path> seen;
  const std::string name = found.empty() ? "" : "labels";
  collect(store, without_slash(node.folder / name), name, seen, found);
  if (!std::ranges::all_of(found, &Series::is_array)) {
    std::erase_if(found, [](const Series& series) { return series.is_array; });
  }
  return found;
}

Series choose_series(const Store& store, const Node& node,
                     const std::optional<std::string>& wanted) {
  const bool is_one = node.is_array || multiscale_count(node) > 0;
  if (is_one && !wanted) return series_of(node, "0");
  // A path is followed without a look at the rest, which in a plate is thousands of images.
  if (const fs::path path = without_slash(fs::path(wanted.value_or("")).lexically_normal());
      !is_one && !path.empty() && path.is_relative() && *path.begin() != ".." &&
      node_file(node.folder / path)) {
    return choose_series(store, store.node(without_slash(node.folder / path)), std::nullopt);
  }
  const std::vector<Series> all = series_in(store, node);
  if (all.empty()) bad_file(node.folder, "is a group with no image or array in it");
  if (!wanted) {
    if (all.size() == 1) return all[0];
    throw ValueError(fmt::format("read: {} holds {} images; choose one with series: {}",
                                 os::in_quotes(node.folder), all.size(), listing(all)));
  }
  if (const Series* series = find_series(all, *wanted)) return *series;
  refuse("read", "series", os::in_quotes(*wanted),
         fmt::format("one of {} for {}", listing(all), os::in_quotes(node.folder)));
}

}  // namespace voxmill::io::zarr
