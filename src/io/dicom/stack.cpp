#include "io/dicom/stack.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "io/format.hpp"

namespace voxmill::io::dicom {
namespace {

namespace fs = std::filesystem;

constexpr double kMostDepth = 65536;
constexpr std::int64_t kMostPlaces = 1 << 24;

/// The frames at one position.
using Slice = std::vector<const Frame*>;

double pixel_size(const Frame& frame) {
  return frame.spacing[0] > 0 ? std::min(frame.spacing[0], frame.spacing[1]) : 1;
}

std::vector<Slice> slices_of(std::span<const Frame* const> frames) {
  const Frame& first = *frames.front();
  Slice sorted(frames.begin(), frames.end());
  if (first.is_film) return {sorted};
  const Vector normal = first.normal();
  const auto depth = [&](const Frame* frame) {
    return frame->position ? dot(*frame->position, normal) : frame->moment.instance;
  };
  std::ranges::stable_sort(sorted, {}, depth);
  std::vector<Slice> slices;
  for (const Frame* frame : sorted) {
    if (slices.empty() || !frame->position ||
        depth(frame) - depth(slices.back().front()) > 0.03 * pixel_size(first)) {
      slices.emplace_back();
    }
    slices.back().push_back(frame);
  }
  for (Slice& slice : slices) {
    std::ranges::stable_sort(slice, [](auto* a, auto* b) { return a->moment < b->moment; });
  }
  return slices;
}

/// 0 unless one of the clocks runs evenly through frames that differ in nothing but time.
double time_step(const Slice& slice) {
  const Moment& first = slice.front()->moment;
  if (slice.size() == 1) return 0;
  for (const auto clock : {&Moment::since_start, &Moment::since_trigger, &Moment::clock}) {
    const double step =
        (slice.back()->moment.*clock - first.*clock) / static_cast<double>(slice.size() - 1);
    double count = 0;
    if (step > 0 && step < 1e9 && std::ranges::all_of(slice, [&](const Frame* frame) {
          const Moment& now = frame->moment;
          return now.echo == first.echo && now.kind == first.kind &&
                 std::abs(now.*clock - first.*clock - step * count++) <= 0.1 * step;
        })) {
      // A clock that holds the date is good to a microsecond.
      return std::round(step * 1e6) / 1e6;
    }
  }
  return 0;
}

/// The last decimal place that positions were written with, but at most 0.1 mm.
double rounding_of(const std::vector<Slice>& slices) {
  double place = 0.1;
  for (const Slice& slice : slices) {
    for (const double value : *slice.front()->position) {
      while (place > 1e-5 && std::abs(std::remainder(value, place)) > 1e-7) place /= 10;
    }
  }
  return place;
}

/// The line that the slices' corners lie on.
class Line {
 public:
  explicit Line(const std::vector<Slice>& slices) {
    const Frame& first = *slices.front().front();
    const Vector normal = first.normal();
    for (const Slice& slice : slices)
      depths_.push_back(dot(*slice.front()->position - *first.position, normal));
    rounding_ = 1.75 * rounding_of(slices);  // That of three coordinates.
    const Vector span = *slices.back().front()->position - *first.position;
    const double slack = std::max(rounding_, 0.1 * pixel_size(first));
    // Rounding must not pass for a tilt, since a shear keeps an image out of many programs.
    const bool is_tilted = slices.size() > 1 && length(span - normal * extent()) > slack;
    direction_ = is_tilted ? span * (1 / extent()) : normal;
    for (std::size_t z = 0; z < slices.size(); ++z) {
      for (const Frame* frame : slices[z]) {
        const double away = length(*frame->position - *first.position - direction_ * depths_[z]);
        if (away <= 2.5 * slack || !stray_.empty()) continue;
        stray_ = fmt::format("slice {} of {} is {:.4g} mm to one side", z + 1, slices.size(), away);
      }
    }
    for (std::size_t z = 1; z < slices.size(); ++z) gaps_.push_back(depths_[z] - depths_[z - 1]);
  }

  /// Names the first slice that is off the line, if there is one.
  const std::string& stray() const { return stray_; }
  /// As long as it takes to go 1 mm along the normal.
  const Vector& direction() const { return direction_; }
  double extent() const { return depths_.back(); }
  double mean_gap() const { return extent() / static_cast<double>(gaps_.size()); }

  /// A missing slice puts some other at least a quarter of a step out of place.
  double tolerance(double step) const { return std::clamp(rounding_, 0.02 * step, 0.2 * step); }

  bool is_even() const {
    double count = 0;
    return std::ranges::all_of(depths_, [&](double depth) {
      return std::abs(depth - mean_gap() * count++) <= tolerance(mean_gap());
    });
  }

  /// The smallest gap, averaged over those that differ from it by rounding.
  double finest_gap() const {
    const double least = std::ranges::min(gaps_);
    double sum = 0;
    double count = 0;
    for (const double gap : gaps_) {
      if (gap <= least + 2 * tolerance(least)) sum += gap, ++count;
    }
    return sum / count;
  }

  /// Where the slices lie on the grid nearest to `step` that has both ends.
  std::vector<double> on_grid(double step, const fs::path& path) const {
    const double last = std::max(std::round(extent() / step), 1.0);
    if (last >= kMostDepth) {
      bad_file(path, fmt::format("would need {:.0f} slices {:.4g} mm apart; the limit is {}",
                                 last + 1, step, kMostDepth));
    }
    step = extent() / last;
    std::vector<double> places;
    for (const double depth : depths_) {
      const double nearest = std::round(depth / step);
      places.push_back(std::abs(depth - nearest * step) <= tolerance(step) ? nearest
                                                                           : depth / step);
    }
    return places;
  }

  [[noreturn]] void refuse_gap(const fs::path& path) const {
    const std::ptrdiff_t z = std::ranges::max_element(gaps_) - gaps_.begin();
    throw ValueError(fmt::format(
        "read: {} has unevenly spaced slices: the gap between slices {} and {} of {} is {:.5g} mm, "
        "and the smallest is {:.5g} mm; give resample=True or --resample to interpolate across it",
        os::in_quotes(path), z + 1, z + 2, depths_.size(), gaps_[z], finest_gap()));
  }

 private:
  std::string stray_;
  std::vector<double> depths_;
  std::vector<double> gaps_;
  double rounding_ = 0;
  Vector direction_{};
};

/// Each segment is a volume, and `places` says which of its slices each position is.
void place_segments(const std::vector<Slice>& slices, const std::vector<double>& places,
                    Stack& stack, const fs::path& path) {
  std::map<int, std::int64_t> volumes;
  for (const Slice& slice : slices) {
    for (const Frame* frame : slice) volumes[*frame->segment];
  }
  stack.volumes = 0;
  for (auto& entry : volumes) entry.second = stack.volumes++;
  stack.depth = std::lround(places.back()) + 1;
  if (stack.volumes * stack.depth > kMostPlaces) {
    bad_file(path, fmt::format("has more than {} slices in all its segments, which is the limit",
                               kMostPlaces));
  }
  stack.places.assign(stack.volumes * stack.depth, -1);
  for (std::size_t z = 0; z < slices.size(); ++z) {
    for (const Frame* frame : slices[z]) {
      int& place = stack.places[volumes[*frame->segment] * stack.depth + std::lround(places[z])];
      if (place >= 0 || places[z] != std::round(places[z])) {
        bad_file(path, "is a segmentation whose frames do not lie on one even grid");
      }
      place = static_cast<int>(stack.frames.size());
      stack.frames.push_back(*frame);
    }
  }
}

void place_times(const std::vector<Slice>& slices, Stack& stack, const fs::path& path) {
  stack.volumes = std::ssize(slices.front());
  stack.depth = std::ssize(slices);
  for (std::int64_t z = 0; z < stack.depth; ++z) {
    if (std::ssize(slices[z]) == stack.volumes) continue;
    bad_file(path, fmt::format(
                       "is incomplete as a time series: slice 1 has {} images, and slice {} has {}",
                       stack.volumes, z + 1, slices[z].size()));
  }
  for (std::int64_t t = 0; t < stack.volumes; ++t) {
    for (const Slice& slice : slices) {
      stack.places.push_back(static_cast<int>(stack.frames.size()));
      stack.frames.push_back(*slice[t]);
    }
  }
  stack.geometry.time_step = time_step(slices.front());
}

}  // namespace

Fit fit_of(std::span<const Frame* const> frames) {
  const std::vector<Slice> slices = slices_of(frames);
  std::set<double> acquisitions;
  bool returns = false;
  double last = NAN;
  for (const Slice& slice : slices) {
    if (slice.size() != slices.front().size()) return Fit::none;
    const double acquisition = slice.front()->moment.acquisition;
    returns |= !acquisitions.insert(acquisition).second && acquisition != last;
    last = acquisition;
  }
  if (!frames.front()->position) return Fit::even;
  const Line line(slices);
  if (!line.stray().empty()) return Fit::none;
  if (slices.size() == 1 || line.is_even()) return Fit::even;
  return returns ? Fit::interleaved : Fit::uneven;
}

Stack arrange(std::span<const Frame* const> frames, bool may_resample, const fs::path& path) {
  const std::vector<Slice> slices = slices_of(frames);
  const Frame& first = *slices.front().front();
  const bool is_segmentation = first.segment && first.position;
  Stack stack;
  if (!is_segmentation) place_times(slices, stack, path);

  Vector stride = first.normal() * (first.step != 0 ? std::abs(first.step) : 1);
  std::vector<double> places{0};
  if (first.position) {
    const Line line(slices);
    if (!line.stray().empty())
      bad_file(path, "has slices that do not lie on a line: " + line.stray());
    if (slices.size() > 1) {
      double last = static_cast<double>(slices.size() - 1);
      if (is_segmentation || !line.is_even()) {
        if (!is_segmentation && !may_resample) line.refuse_gap(path);
        const double finest = line.finest_gap();
        const bool has_step = is_segmentation && first.step > 0 && first.step < 0.75 * finest;
        places = line.on_grid(has_step ? first.step : finest, path);
        last = places.back();
        if (!is_segmentation) stack.depths = places;
      }
      stride = line.direction() * (line.extent() / last);
    }
  }
  if (is_segmentation) place_segments(slices, places, stack, path);

  if (first.spacing[0] == 0) return stack;
  stack.geometry.unit = Unit::mm;
  const std::array columns{first.across * first.spacing[0], first.down * first.spacing[1], stride,
                           first.position.value_or(Vector{})};
  for (int row = 0; row < 3; ++row) {
    // Adding 0 clears the sign of a zero.
    for (int column = 0; column < 4; ++column)
      stack.geometry.affine[row][column] = columns[column][row] + 0.0;
  }
  return stack;
}

}  // namespace voxmill::io::dicom
