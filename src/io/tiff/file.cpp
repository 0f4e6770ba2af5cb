#include "io/tiff/file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_set>

#include "core/job.hpp"
#include "io/format.hpp"

namespace voxmill::io::tiff {
namespace {

constexpr std::size_t kMostSubDirectories = 64;
constexpr int kAperioYCbCr = 33003;

bool is_smaller_copy(const Page& page, const Page& whole) {
  return page.type == whole.type && page.shape[kC] == whole.shape[kC] &&
         page.shape != whole.shape && page.shape[kY] <= whole.shape[kY] &&
         page.shape[kX] <= whole.shape[kX];
}

/// Slide scanners do not mark their levels, which are tiled and have the shape of the first page.
/// There are as many of each as of that.
void mark_levels(const Pages& pages, bool is_aperio) {
  std::map<Shape, std::int64_t> counts;
  for (const auto& page : pages) counts[page->shape] += page->is_tiled ? 1 : 0;
  const Page& first = *pages.front();
  const double aspect = static_cast<double>(first.shape[kY]) / first.shape[kX];
  for (const auto& page : pages) {
    // Bio-Formats uses the same code for RGB.
    if (is_aperio && page->compression == kAperioYCbCr) page->ycbcr.emplace();
    if (is_aperio && !page->is_tiled) page->role = Role::other;
    const bool has_aspect = std::abs(page->shape[kY] - aspect * page->shape[kX]) <= 1 + aspect;
    if (page->role == Role::image && page->is_tiled && has_aspect &&
        counts[page->shape] == counts[first.shape] && is_smaller_copy(*page, first)) {
      page->role = Role::reduced;
    }
  }
}

/// A level follows each page, or all the pages of a stack.
void attach_levels(const Pages& pages) {
  Pages stack;
  std::map<Shape, Pages> levels;
  const auto attach = [&] {
    for (const auto& [shape, level] : levels) {
      if (level.size() != stack.size()) continue;
      for (std::size_t k = 0; k < level.size(); ++k) stack[k]->reduced.push_back(level[k]);
    }
    stack.clear();
    levels.clear();
  };
  for (const auto& page : pages) {
    if (page->role == Role::image) {
      if (!stack.empty() && !(levels.empty() && page->is_like(*stack[0]))) attach();
      stack.push_back(page);
    } else if (page->role == Role::reduced && !stack.empty() && is_smaller_copy(*page, *stack[0])) {
      levels[page->shape].push_back(page);
    }
  }
  attach();
}

}  // namespace

File::File(const std::filesystem::path& path) : reader(std::make_shared<os::InputFile>(path)) {
  std::unordered_set<std::uint64_t> seen;
  std::uint64_t offset = reader.first_directory();
  do {
    stop_if_cancelled();
    if (!seen.insert(offset).second) bad_file(path, "is damaged: its pages form a loop");
    if (std::ssize(pages) == kMostPages) {
      bad_file(path, fmt::format("has more than {} pages", kMostPages));
    }
    const Directory directory(reader, offset);
    pages.push_back(read_page(directory, std::ssize(pages)));
    offset = directory.next();
  } while (offset != 0);

  // A level that was copied out of a pyramid keeps its mark.
  if (std::ranges::count(pages, Role::image, &Page::role) == 0 &&
      pages.front()->sub_directories.empty()) {
    for (const auto& page : pages) {
      if (page->role == Role::reduced) page->role = Role::image;
    }
  }
  if (pages.front()->is_tiled) {
    mark_levels(pages, tags(*pages.front()).text(TIFFTAG_IMAGEDESCRIPTION).starts_with("Aperio"));
  }
  attach_levels(pages);
  std::ranges::copy_if(pages, std::back_inserter(images),
                       [](const auto& page) { return page->role == Role::image; });
  if (images.empty()) bad_file(path, "has only thumbnails among its pages");
}

Pages levels_below(const Page& page) {
  Pages levels = page.reduced;
  if (!page.sub_directories.empty() && page.sub_directories.size() <= kMostSubDirectories) {
    Reader reader(page.file);
    for (const std::uint64_t offset : page.sub_directories) {
      const auto level = read_page({reader, offset}, page.number);
      if (level->role != Role::other && is_smaller_copy(*level, page)) levels.push_back(level);
    }
  }
  std::ranges::stable_sort(levels, std::greater(), &Page::shape);
  return levels;
}

}  // namespace voxmill::io::tiff
