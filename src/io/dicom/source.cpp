#include "io/dicom/source.hpp"

#include <algorithm>

#include "core/copy.hpp"
#include "core/grid.hpp"
#include "io/dicom/samples.hpp"
#include "io/dicom/values.hpp"

namespace voxmill::io::dicom {
namespace {

// Rows are converted while they are still in the cache.
constexpr std::int64_t kPartSamples = 1 << 18;

class StackSource final : public graph::Source {
 public:
  StackSource(Stack stack, PixelType type) : stack_(std::move(stack)), type_(type) {
    const Frame& first = stack_.frames.front();
    if (std::ranges::all_of(stack_.frames, [](const Frame& frame) {
          return frame.image->syntax.codec == Codec::native;
        })) {
      return;
    }
    chunk_ = first.box.shape;
    (*chunk_)[kC] = first.image->channels();
    // The slices of a mosaic are compressed together.
    if (first.box.shape[kX] < first.image->columns) (*chunk_)[kZ] = stack_.depth;
  }

  std::optional<Shape> chunk() const override { return chunk_; }

  Buffer read(const Box& box) const override {
    const Instance& first = *stack_.frames.front().image;
    Box whole = box;
    whole.start[kC] = 0;
    whole.shape[kC] = first.channels();
    const Buffer pixels = allocate_host(type_, whole.shape);
    const std::int64_t rows = divide_up(kPartSamples, first.columns * first.samples);
    const Grid parts(whole, chunk_.value_or(Shape{1, 1, rows, box.shape[kX], whole.shape[kC]}));
    in_parallel(parts.count(), [&](std::int64_t k) {
      read_part(parts[k], pixels.crop(relative(parts[k], whole.start)));
    });
    return pixels.crop(relative(box, whole.start));
  }

 private:
  void read_part(const Box& part, const Buffer& pixels) const {
    // The rows in hand, from `top` on, and the frame that they were read for.
    Buffer stored;
    std::int64_t top = 0;
    const Frame* held = nullptr;
    for (std::int64_t z = 0; z < part.shape[kZ]; ++z) {
      const Buffer slice =
          pixels.crop({{0, z}, {1, 1, part.shape[kY], part.shape[kX], part.shape[kC]}});
      const int place = stack_.places[part.start[kT] * stack_.depth + part.start[kZ] + z];
      if (place < 0) {
        std::ranges::fill(bytes_of(slice), std::byte{});
        continue;
      }
      const Frame& frame = stack_.frames[place];
      const Instance& image = *frame.image;
      const Box wanted{
          {0, 0, frame.box.start[kY] + part.start[kY], frame.box.start[kX] + part.start[kX], 0},
          {1, 1, part.shape[kY], part.shape[kX], image.samples}};
      if (held == nullptr || held->image != frame.image ||
          held->moment.frame != frame.moment.frame) {
        top = chunk_ ? 0 : wanted.start[kY];
        image.member.guard([&] {
          stored = read_rows(image, frame.moment.frame, top, chunk_ ? image.rows : wanted.shape[kY],
                             stack_.frames.size() == 1);
        });
        held = &frame;
      }
      convert(frame, stored.crop(relative(wanted, {0, 0, top})), slice);
    }
  }

  Stack stack_;
  PixelType type_;
  std::optional<Shape> chunk_;
};

}  // namespace

std::shared_ptr<const graph::Source> stack_source(Stack stack, PixelType type) {
  return std::make_shared<StackSource>(std::move(stack), type);
}

}  // namespace voxmill::io::dicom
