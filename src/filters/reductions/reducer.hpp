// The bookkeeping of a reduction in several passes.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "voxmill/expr/value.hpp"
#include "voxmill/graph/image.hpp"
#include "voxmill/graph/patterns.hpp"

namespace voxmill::reductions {

using expr::Value;
using Kind = pattern::Fold::Kind;

inline constexpr const char* kTopic = "Reductions";
inline constexpr const char* kAxesHelp =
    "The axes to reduce, besides y and x; by default the spatial ones.";

/// One thing for a pass to fold.
struct Tally {
  Kind kind;
  Value value;
};

/// The entries of `table` at one x, without that axis.
Image column(const Image& table, std::int64_t x);

/// Reduces one image. A *group* is the samples that have a result in common. Expressions are of two
/// sorts, which do not mix: per sample, made from `sample` and `share`, and per group, made from
/// `fold` and `read`.
class Reducer {
 public:
  Reducer(std::string_view step, const Image& image, const std::optional<Axes>& axes);

  Value sample() const { return expr::input(0, per_sample_[0].dtype()); }
  std::int64_t group_size() const { return group_size_; }

  /// One pass over the samples. Gives an int64 for each tally.
  std::vector<Value> fold(const std::vector<Tally>& tallies);
  /// One pass that counts the samples in each bin, along x.
  Image histogram(const Value& bin, std::int64_t bins) const;
  /// Lets a group's samples see values of the group. They have one type.
  std::vector<Value> share(const std::vector<Value>& values);
  /// The value in an image that has one for each group.
  Value read(const Image& results);

  Image result(const Value& value) const;
  /// A row along x for each group; `value` tells the entries apart by `expr::index`.
  Image table(const Value& value, std::int64_t length) const;

 private:
  Axes over_;
  ImageInfo groups_;
  std::int64_t group_size_ = 1;
  std::vector<Image> per_sample_;
  std::vector<Image> per_group_;
};

/// The least and the greatest of a group's values that are not NaN, or NaN if there is none.
struct Extremes {
  /// What a pass must fold, as its first two tallies.
  static std::vector<Tally> tallies(const Value& sample);
  Extremes(const std::vector<Value>& folded, PixelType type);

  Value min;
  Value max;
};

}  // namespace voxmill::reductions
