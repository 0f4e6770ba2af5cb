#include "core/copy.hpp"

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <cstring>
#include <utility>

#include "core/grid.hpp"
#include "core/job.hpp"

namespace voxmill {
namespace {

constexpr std::int64_t kPieceBytes = 1 << 19;

template <int kSize>
void copy_line(const std::byte* from, std::int64_t from_step, std::byte* to, std::int64_t to_step,
               std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i)
    std::memcpy(to + i * to_step * kSize, from + i * from_step * kSize, kSize);
}

}  // namespace

void copy_samples_serially(const Buffer& from, const Buffer& to, CopyBytes copy_bytes) {
  Shape lines = from.shape;
  std::int64_t run = 1;
  for (int axis = kC; axis >= 0; --axis) {
    if (lines[axis] > 1 && (from.strides[axis] != run || to.strides[axis] != run)) break;
    run *= std::exchange(lines[axis], 1);
  }
  const int size = size_of(from.type);
  if (copy_bytes != nullptr && run * size >= 256) {
    return each_index(
        lines, [&](const Index& at) { copy_bytes(to.address(at), from.address(at), run * size); });
  }
  if (run >= 8) {
    return each_index(
        lines, [&](const Index& at) { std::memcpy(to.address(at), from.address(at), run * size); });
  }
  lines = from.shape;
  const Axis along = lines[kX] >= lines[kC] ? kX : kC;
  const std::int64_t count = std::exchange(lines[along], 1);
  const auto copy = size == 1   ? copy_line<1>
                    : size == 2 ? copy_line<2>
                    : size == 4 ? copy_line<4>
                                : copy_line<8>;
  each_index(lines, [&](const Index& at) {
    copy(from.address(at), from.strides[along], to.address(at), to.strides[along], count);
  });
}

void copy_samples(const Buffer& from, const Buffer& to) {
  const Grid pieces({{}, from.shape}, leading_part(from.shape, kPieceBytes / size_of(from.type)));
  in_parallel(pieces.count(), [&](std::int64_t k) {
    copy_samples_serially(from.crop(pieces[k]), to.crop(pieces[k]));
  });
}

Buffer make_dense(const Buffer& pixels) {
  if (pixels.is_dense()) return pixels;
  Buffer dense = allocate_host(pixels.type, pixels.shape);
  copy_samples(pixels, dense);
  return dense;
}

void in_parallel(std::int64_t count, const std::function<void(std::int64_t)>& function) {
  stop_if_cancelled();
  if (count == 1) return function(0);
  Job* const job = Job::current();
  const auto work = [&](std::int64_t k) {
    const Job::Scope scope(job);
    stop_if_cancelled();
    function(k);
  };
  // In a context of its own: cancelled with its caller's, it would return as if it were done.
  tbb::task_group_context context(tbb::task_group_context::isolated);
  tbb::this_task_arena::isolate(
      [&] { tbb::parallel_for(std::int64_t{0}, count, work, tbb::simple_partitioner(), context); });
}

}  // namespace voxmill
