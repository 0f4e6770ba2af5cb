// What the steps on connected objects share.
#pragma once

#include "filters/windows.hpp"
#include "voxmill/filters/objects.hpp"
#include "voxmill/graph/operators/components.hpp"

namespace voxmill {

inline constexpr const char* kObjectsTopic = "Objects";
inline constexpr int kAllNeighbours = 4;

/// Whether equal values alone connect.
inline bool has_labels(const Image& image) {
  return image.info().labels && image.dtype() != PixelType::boolean;
}

/// `label_key` in 32 or 64 bits. Keys of up to 32 leave room for a mark.
expr::Value key_of(const expr::Value& sample, bool has_marks = false);

/// As bool.
Image foreground_of(const Image& image);

/// `image` with zeros outside `mask`, which is a part of its foreground.
Image only_where(const Image& mask, const Image& image);

/// The components of frames along the scope's axes. The caller chooses the answer.
pattern::Components components_of(const Scope& scope, const Shape& shape, int connectivity);

/// The offsets of all of a voxel's neighbours, where components list only the earlier ones.
std::vector<expr::Offset> neighbours_in(const Scope& scope, const Shape& shape, int connectivity);

/// The answer for the objects of `image`, in `type`. `marks` is a mask that broadcasts over it.
Image answer_for(pattern::Components components, const Image& image,
                 const std::optional<Image>& marks = {}, PixelType type = PixelType::boolean);

/// The voxels of `mask` whose object has one of `marks`.
Image marked_objects(const Scope& scope, int connectivity, const Image& mask, const Image& marks);

/// `own` followed by `connectivity` and `axes`.
template <class Options>
std::vector<Field> with_object_options(std::vector<Field> own, std::string_view more = ".") {
  own.push_back(option("connectivity", &Options::connectivity,
                       "1 connects faces, 2 edges too, and 3 corners too" + std::string(more))
                    .between(1, kAllNeighbours));
  own.push_back(
      option("axes", &Options::axes, "The axes to connect along; the spatial ones if not given."));
  return own;
}

}  // namespace voxmill
