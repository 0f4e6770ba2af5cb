// Running a per-label reduction. Its rows are as in `backends/shared/label_rows.hpp`.
#pragma once

#include <functional>
#include <span>

#include "backends/shared/label_rows.hpp"
#include "runtime/plan.hpp"

namespace voxmill::runtime {

/// The per-label reduction that the stage is, or null.
inline const pattern::PerLabel* per_label_of(const Stage& stage) {
  return dynamic_cast<const pattern::PerLabel*>(stage.op.get());
}

/// The merged rows of `box` of an image whose node is a `pattern::PerLabel`.
Buffer list_rows(const Image& image, const Box& box);

/// The same for all of the image, unless this thread delegates that.
Buffer list_rows(const Image& image);

/// While it lives, another scheduler lists whole images for this thread.
class Delegation {
 public:
  using List = std::function<Buffer(const Image&)>;

  explicit Delegation(List list);
  ~Delegation();
  Delegation(const Delegation&) = delete;
  Delegation& operator=(const Delegation&) = delete;

 private:
  List outer_;
};

/// One row for each key that `parts` have, in the order of frame, label, channel and bin.
Buffer merge_rows(const label_rows::Fields& fields, std::span<const Buffer> parts);

/// The fields of the rows of such an image.
label_rows::Fields fields_of(const Image& image);

}  // namespace voxmill::runtime
