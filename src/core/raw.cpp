#include "core/raw.hpp"

#include "core/copy.hpp"
#include "core/grid.hpp"
#include "core/job.hpp"

namespace voxmill {
namespace {

constexpr std::int64_t kPieceBytes = 2 << 20;

Grid pieces_of(const Box& box, PixelType type) {
  return {box, leading_part(box.shape, kPieceBytes / size_of(type))};
}

// Calls `move` with each stretch of the file that `part` has, and with its memory in `dense`.
void each_stretch(const Shape& shape, const Box& part, const Buffer& dense, const auto& move) {
  const Index strides = dense_strides(shape);
  const Grid all = stretches(part, shape);
  for (std::int64_t k = 0; k < all.count(); ++k) {
    const Box stretch = all[k];
    std::int64_t samples = 0;
    for (const Axis axis : kAllAxes) samples += stretch.start[axis] * strides[axis];
    move(samples * size_of(dense.type), bytes_of(dense.crop(relative(stretch, part.start))));
  }
}

}  // namespace

Buffer read_raw(PixelType type, const Shape& shape, const Box& box, const ReadBytes& read) {
  Buffer pixels = allocate_host(type, box.shape);
  const Grid pieces = pieces_of(box, type);
  in_parallel(pieces.count(), [&](std::int64_t k) {
    each_stretch(shape, pieces[k], pixels.crop(relative(pieces[k], box.start)), read);
  });
  return pixels;
}

// On one thread, since file systems let only one at a time write to a file.
void write_raw(const Shape& shape, const Box& box, const Buffer& pixels, const WriteBytes& write) {
  const Grid pieces = pieces_of(box, pixels.type);
  for (std::int64_t k = 0; k < pieces.count(); ++k) {
    stop_if_cancelled();
    each_stretch(shape, pieces[k], make_dense(pixels.crop(relative(pieces[k], box.start))), write);
  }
}

}  // namespace voxmill
