// `measure` in its parts, for other steps.
#pragma once

#include <string_view>

#include "filters/converter.hpp"
#include "filters/measure/catalogue.hpp"
#include "voxmill/filters/measure.hpp"
#include "voxmill/graph/operators/per_label.hpp"

namespace voxmill {

VOXMILL_CONVERTER(std::vector<std::string>);

class Measurement {
 public:
  /// Checks the arguments, and computes nothing. Errors name `step`.
  Measurement(std::string_view step, const Image& labels, const MeasureOptions& options);

  /// The per-label reduction, for `runtime::list_rows`.
  const Image& reduction() const { return reduction_; }
  /// The table, from the merged rows of all of it.
  Columns finish(const Buffer& rows) const;

 private:
  Image reduce(std::string_view step, const Image& labels, const std::optional<Image>& intensity);

  measuring::Subject subject_;
  std::vector<measuring::Heading> headings_;
  pattern::PerLabel totals_;
  /// The channel of the intensity that is the reduction's first.
  std::int64_t first_channel_ = 0;
  Image reduction_;
};

/// `measure`, with errors that name `step`.
Columns measure_for(std::string_view step, const Image& labels, const MeasureOptions& options);

}  // namespace voxmill
