#include "backends/cpu/row_sampler.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace voxmill::cpu {
namespace {

template <std::size_t kSize>
void pick_samples(const std::byte* row, std::span<const std::int64_t> indices, std::byte* out) {
  const std::size_t count = indices.size();
#pragma GCC unroll 8
  for (std::size_t i = 0; i < count; ++i)
    std::memcpy(out + i * kSize, row + indices[i] * std::int64_t{kSize}, kSize);
}

template <class T>
T* make_room(std::vector<std::byte>& bytes, std::int64_t count) {
  bytes.resize(count * sizeof(T));
  return reinterpret_cast<T*>(bytes.data());
}

}  // namespace

RowSampler::RowSampler(const pattern::TapTable& table, PixelType type, std::int64_t channels)
    : kernels_(find_resampling(type)), size_(size_of(type)), blends_(!table.weights.empty()) {
  const auto [least, most] = std::ranges::minmax(table.first);
  run_ = {least * channels, (most - least + table.width) * channels};
  std::vector<std::int64_t> firsts;
  firsts.reserve(table.first.size() * channels);
  for (const std::int64_t first : table.first) {
    for (std::int64_t c = 0; c < channels; ++c) firsts.push_back((first - least) * channels + c);
  }
  taps_.width = table.width;
  taps_.channels = channels;
  if (!blends_) {
    plan_picks(std::move(firsts));
  } else if (type == PixelType::float32) {
    plan_blends<float>(table, firsts);
  } else {
    plan_blends<double>(table, firsts);
  }
}

void RowSampler::plan_picks(std::vector<std::int64_t> firsts) {
  for (std::int64_t start = 0, end = 1; start < std::ssize(firsts); start = end++) {
    while (end < std::ssize(firsts) && firsts[end] == firsts[end - 1] + 1) ++end;
    if (end - start > copied_.count) copied_ = {start, end - start};
  }
  copied_from_ = firsts[copied_.first];
  indices_ = std::move(firsts);
  indices_.erase(indices_.begin() + copied_.first,
                 indices_.begin() + copied_.first + copied_.count);
}

template <class T>
void RowSampler::plan_blends(const pattern::TapTable& table, std::span<const std::int64_t> firsts) {
  using Method = RowTaps::Method;
  const std::int64_t lanes = kernels_.lanes;
  const std::int64_t channels = taps_.channels;
  if (2 * channels >= lanes) {
    taps_.method = Method::voxels;
    for (std::size_t i = 0; i < firsts.size(); i += channels) taps_.bases.push_back(firsts[i]);
    std::ranges::transform(table.weights, make_room<T>(taps_.weights, std::ssize(table.weights)),
                           [](double weight) { return static_cast<T>(weight); });
    return;
  }
  using Signed = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;
  const std::int64_t count = std::ssize(firsts);
  auto* indices = make_room<Signed>(taps_.indices, round_up(count, lanes));
  T* weights = make_room<T>(taps_.weights, round_up(count, lanes) * table.width);
  std::int64_t span = 1;
  for (std::int64_t start = 0; start < count; start += lanes) {
    const std::span unit = firsts.subspan(start, std::min(lanes, count - start));
    const std::int64_t base = taps_.bases.emplace_back(std::ranges::min(unit));
    for (std::int64_t lane = 0; lane < std::ssize(unit); ++lane) {
      indices[start + lane] = static_cast<Signed>(unit[lane] - base);
      span = std::max(span, unit[lane] - base + 1);
      const double* own = &table.weights[(start + lane) / channels * table.width];
      for (std::int64_t k = 0; k < table.width; ++k)
        weights[start * table.width + k * lanes + lane] = static_cast<T>(own[k]);
    }
  }
  taps_.method = span <= lanes       ? Method::one_vector
                 : span <= 2 * lanes ? Method::two_vectors
                 : span <= 4 * lanes ? Method::four_vectors
                                     : Method::gather;
}

void RowSampler::operator()(const std::byte* row, std::byte* out, Lookahead& lookahead) const {
  if (blends_) return kernels_.along(row, taps_, out, lookahead);
  const auto pick = size_ <= 2 ? (size_ == 1 ? pick_samples<1> : pick_samples<2>)
                               : (size_ == 4 ? pick_samples<4> : pick_samples<8>);
  const std::span indices(indices_);
  pick(row, indices.first(copied_.first), out);
  std::memcpy(out + copied_.first * size_, row + copied_from_ * size_, copied_.count * size_);
  pick(row, indices.subspan(copied_.first), out + (copied_.first + copied_.count) * size_);
}

}  // namespace voxmill::cpu
