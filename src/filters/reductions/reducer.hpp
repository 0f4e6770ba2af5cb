// The bookkeeping of a reduction in several passes.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "voxmill/expr/value.hpp"
#include "voxmill/filters/registry.hpp"
#include "voxmill/graph/image.hpp"
#include "voxmill/graph/operators/lookup.hpp"
#include "voxmill/graph/patterns.hpp"

namespace voxmill::reductions {

using expr::Value;
using Kind = pattern::Fold::Kind;
using Look = pattern::Lookup::Kind;

inline constexpr const char* kTopic = kReductionsTopic;
inline constexpr const char* kAxesHelp =
    "The axes to reduce, besides y and x; by default the spatial ones.";
inline constexpr const char* kMaskHelp = "Only the voxels where this is not zero are measured.";

/// One thing for a pass to fold.
struct Tally {
  Kind kind;
  Value value;
};

inline Value real(const Value& value) { return convert(value, PixelType::float64); }

/// The entries of `table` at one x, without that axis.
Image column(const Image& table, std::int64_t x);

/// What `table` gives for `key` at each sample of `info`; inputs are as in `graph::map`.
Image look_up(Look kind, const Image& table, ImageInfo info, const std::vector<Image>& inputs,
              const Value& key);

/// Reduces one image. A *group* is the samples that have a result in common. Expressions are of two
/// sorts, which do not mix: per sample, made from `sample`, `share` and `see`, and per group, made
/// from `fold` and `read`.
class Reducer {
 public:
  /// Passes over the samples skip those where `mask` is zero.
  Reducer(std::string_view step, const Image& image, const std::optional<Axes>& axes,
          const std::optional<Image>& mask = {});

  Value sample() const { return expr::input(0, per_sample_[0].dtype()); }
  std::int64_t group_size() const { return group_size_; }
  bool is_masked() const { return counted_.has_value(); }
  /// For each sample, `value` if it counts and else `otherwise`.
  Value masked(const Value& value, const Value& otherwise) const;

  /// One pass over the samples. Gives an int64 for each tally.
  std::vector<Value> fold(const std::vector<Tally>& tallies);
  /// One pass that counts the samples in each bin, along x.
  Image histogram(const Value& bin, std::int64_t bins) const;
  /// Lets a group's samples see values of the group. They have one type.
  std::vector<Value> share(const std::vector<Value>& values);
  /// The value in an image that has one for each sample, or that repeats over them.
  Value see(const Image& image);
  /// The value in an image that has one for each group, or a row of them.
  Value read(const Image& results);

  /// Images on the samples' grid.
  Image map(const Value& value) const;
  Image map(Look kind, const Image& table, const Value& key) const;
  Image operate(pattern::SharedOperator pattern, PixelType type, const Value& value,
                const Image& table) const;

  Image result(const Value& value) const;
  /// A row along x for each group; `value` tells the entries apart by `expr::index`.
  Image table(const Value& value, std::int64_t length) const;
  Image table(Look kind, const Image& source, const Value& key, std::int64_t length) const;
  /// Folds such a row.
  std::vector<Value> fold(const std::vector<Tally>& tallies, std::int64_t length);

 private:
  ImageInfo voxels() const;
  ImageInfo rows(std::int64_t length) const;
  std::vector<Value> fold(const std::vector<Tally>& tallies, const Shape& shape,
                          const std::vector<Image>& inputs, Axes over);

  Axes over_;
  ImageInfo groups_;
  std::int64_t group_size_ = 1;
  std::vector<Image> per_sample_;
  std::vector<Image> per_group_;
  std::optional<Value> counted_;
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
