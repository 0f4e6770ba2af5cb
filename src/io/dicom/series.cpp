#include "io/dicom/series.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "io/dicom/stack.hpp"

namespace voxmill::io::dicom {
namespace {

constexpr std::size_t kMostParts = 4096;
constexpr std::size_t kMostListed = 100;

bool fit_together(const Frame& a, const Frame& b) {
  const auto is_close = [](double x, double y) { return std::abs(x - y) <= 1e-3 * x; };
  return (a.image == b.image || !(a.is_alone || b.is_alone)) && a.box.shape == b.box.shape &&
         a.image->channels() == b.image->channels() && a.is_localiser == b.is_localiser &&
         a.position.has_value() == b.position.has_value() &&
         a.segment.has_value() == b.segment.has_value() && length(a.across - b.across) < 2e-3 &&
         length(a.down - b.down) < 2e-3 && is_close(a.spacing[0], b.spacing[0]) &&
         is_close(a.spacing[1], b.spacing[1]);
}

void add(Series& series, const Scanned* file, const Frame* frame) {
  if (series.files.empty() || series.files.back() != file) series.files.push_back(file);
  series.frames.push_back(frame);
}

/// Acquisitions that overlap only in part are no time series, and the phases of a contrast study
/// must not be shuffled into one stack.
std::vector<Series> by_acquisition(const Series& whole) {
  const Fit fit = fit_of(whole.frames);
  if (fit <= Fit::uneven) return {whole};
  std::map<double, Series> acquisitions;
  for (const Scanned* file : whole.files) {
    for (const Frame& frame : file->frames) {
      if (fit_together(frame, *whole.frames.front()))
        add(acquisitions[frame.moment.acquisition], file, &frame);
    }
  }
  // Many of them are a time series with files missing, and that error says more.
  if (acquisitions.size() > 4) return {whole};
  std::vector<Series> parts;
  parts.reserve(acquisitions.size());
  for (auto& entry : acquisitions) {
    // MR interleaves the acquisitions of one volume, and this one has lost a slice.
    if (fit == Fit::interleaved && fit_of(entry.second.frames) != Fit::even) return {whole};
    parts.push_back(std::move(entry.second));
  }
  return parts;
}

/// `files` have one series UID.
std::vector<Series> parts_of(const std::vector<const Scanned*>& files,
                             const std::filesystem::path& path) {
  std::vector<Series> parts;
  // Some anonymisers give every file the same UID, so that alone makes no copy.
  std::set<std::tuple<std::string_view, Moment, std::array<double, 3>>> seen;
  for (const Scanned* file : files) {
    if (file->frames.empty()) continue;
    const Frame& first = file->frames.front();
    const bool is_new =
        seen.emplace(file->instance_uid, first.moment, first.position.value_or(Vector{})).second;
    if (!is_new && !file->instance_uid.empty()) continue;
    for (const Frame& frame : file->frames) {
      const auto part = std::ranges::find_if(
          parts, [&](const Series& each) { return fit_together(*each.frames.front(), frame); });
      add(part != parts.end() ? *part : parts.emplace_back(), file, &frame);
      if (parts.size() > kMostParts) {
        bad_file(path,
                 fmt::format("has a series of more than {} orientations or sizes", kMostParts));
      }
    }
  }
  if (parts.empty()) return {{.files = files}};

  // A localiser is so marked, or is the one image that crosses a stack.
  const auto is_marked = [](const Series& part) { return part.frames.front()->is_localiser; };
  if (!std::ranges::all_of(parts, is_marked)) std::erase_if(parts, is_marked);
  if (parts.size() == 2) {
    const int lone = parts[0].frames.size() == 1 ? 0 : 1;
    const double cosine = dot(parts[0].frames.front()->normal(), parts[1].frames.front()->normal());
    if (parts[lone].frames.size() == 1 && parts[1 - lone].frames.size() > 2 &&
        std::abs(cosine) < 0.9) {
      parts.erase(parts.begin() + lone);
    }
  }
  std::vector<Series> split;
  for (const Series& part : parts)
    std::ranges::move(by_acquisition(part), std::back_inserter(split));
  return split;
}

std::vector<Series> all_series(std::span<const Scanned> files, const std::filesystem::path& path) {
  std::map<std::string_view, std::vector<const Scanned*>> by_uid;
  for (const Scanned& file : files) {
    if (!file.frames.empty() || (file.fault && file.is_damaged && !file.series_uid.empty())) {
      by_uid[file.series_uid].push_back(&file);
    }
  }
  std::map<double, std::vector<Series>> by_number;
  for (const auto& entry : by_uid) {
    // The number follows the UID in a file, so a truncated one may lack it.
    const Scanned* numbered = std::ranges::max(entry.second, {}, &Scanned::series_number);
    std::ranges::move(parts_of(entry.second, path),
                      std::back_inserter(by_number[numbered->series_number]));
  }
  std::vector<Series> all;
  for (auto& [number, parts] : by_number) {
    std::ranges::stable_sort(parts, {}, [](const Series& part) { return part.files.front(); });
    for (std::size_t k = 0; k < parts.size(); ++k) {
      parts[k].name =
          parts.size() == 1 ? fmt::format("{}", number) : fmt::format("{}-{}", number, k + 1);
      all.push_back(std::move(parts[k]));
    }
  }
  return all;
}

/// Says nothing that a person typed: descriptions hold names, and UIDs hold dates.
std::string summary(const Series& series) {
  if (series.frames.empty()) return "unreadable";
  constexpr std::string_view kModalities =
      " CR CT DX MG MR NM OPT OT PT RF RTDOSE RTIMAGE SEG US XA ";
  const std::string modality = series.files.front()->modality + " ";
  const Frame& frame = *series.frames.front();
  const Vector normal = frame.normal();
  const std::string_view plane = !frame.position             ? ""
                                 : std::abs(normal[0]) > 0.8 ? "sagittal "
                                 : std::abs(normal[1]) > 0.8 ? "coronal "
                                 : std::abs(normal[2]) > 0.8 ? "axial "
                                                             : "oblique ";
  return fmt::format("{}{}{}x{}x{}",
                     kModalities.find(" " + modality) != std::string_view::npos ? modality : "",
                     plane, series.frames.size(), frame.box.shape[kY], frame.box.shape[kX]);
}

std::string listed(const std::vector<Series>& all) {
  std::vector<std::string> lines;
  for (std::size_t k = 0; k < std::min(all.size(), kMostListed); ++k) {
    lines.push_back(fmt::format("{} ({})", all[k].name, summary(all[k])));
  }
  if (all.size() > kMostListed)
    lines.push_back(fmt::format("and {} more", all.size() - kMostListed));
  return fmt::format("{}", fmt::join(lines, ", "));
}

/// A slice that is lost from either end leaves no gap, so a file that may be one is an error.
bool may_belong(const Scanned& file, const Series& series) {
  const Scanned& member = *series.files.front();
  if (!file.series_uid.empty() && file.series_uid != member.series_uid) return false;
  if (file.is_damaged && !file.series_uid.empty()) return true;
  return file.class_uid.empty() || file.class_uid == member.class_uid;
}

}  // namespace

Contents list_series(std::span<const Scanned> files, const std::filesystem::path& path) {
  Contents contents;
  for (const Series& series : all_series(files, path)) {
    contents.series.push_back({series.name, summary(series)});
  }
  return contents;
}

Series choose_series(std::span<const Scanned> files, const std::optional<std::string>& wanted,
                     const std::filesystem::path& path) {
  const std::vector<Series> all = all_series(files, path);
  if (all.empty()) {
    for (const Scanned& file : files) {
      if (file.fault && (file.is_damaged || files.size() == 1)) std::rethrow_exception(file.fault);
    }
    bad_file(path,
             std::filesystem::is_directory(path) ? "holds no DICOM image" : "is not a DICOM file");
  }
  std::vector<Series> chosen;
  std::ranges::copy_if(all, std::back_inserter(chosen), [&](const Series& series) {
    const Scanned& file = *series.files.front();
    return !wanted || wanted == series.name || series.name.starts_with(*wanted + "-") ||
           wanted == file.series_uid || wanted == file.description;
  });
  const auto named = std::ranges::find(chosen, wanted, &Series::name);
  if (chosen.empty()) {
    const bool is_plain =
        wanted->size() < 6 && wanted->find_first_not_of("0123456789-") == std::string::npos;
    throw ValueError(fmt::format("read: series is {}, but must be one of those in {}: {}",
                                 is_plain ? *wanted : "unknown", os::in_quotes(path), listed(all)));
  }
  if (chosen.size() > 1 && named == chosen.end()) {
    throw ValueError(
        fmt::format("read: {} holds {} series; choose one with series= or --series: {}",
                    os::in_quotes(path), chosen.size(), listed(chosen)));
  }
  const Series& series = named != chosen.end() ? *named : chosen.front();
  for (const Scanned& file : files) {
    if (file.fault && may_belong(file, series)) std::rethrow_exception(file.fault);
  }
  return series;
}

}  // namespace voxmill::io::dicom
