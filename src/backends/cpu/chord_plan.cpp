#include "backends/cpu/chord_plan.hpp"

#include <algorithm>
#include <map>

#include "backends/cpu/workers.hpp"

namespace voxmill::cpu {
namespace {

using pattern::Chord;

// Past this many, a level is kept only where chords would otherwise take more than two reads.
constexpr std::size_t kMostLevels = 32;

std::vector<std::int64_t> choose_spans(const std::vector<Section>& sections) {
  std::map<std::int64_t, std::int64_t> uses;
  for (const Section& section : sections) {
    for (const Chord& chord : section.chords) ++uses[chord.length];
  }
  std::vector<std::int64_t> spans{1};
  for (const auto& [length, count] : uses) {
    while (length > 4 * spans.back()) spans.push_back(4 * spans.back());
    const bool repays = length > spans.back() && count > 1 && spans.size() < kMostLevels;
    if (repays || length > 2 * spans.back()) spans.push_back(length);
  }
  return spans;
}

// The centres of the fewest stretches of `span` that make up `length` pixels from `first` on.
std::vector<std::int64_t> centres(std::int64_t first, std::int64_t length, std::int64_t span) {
  std::vector<std::int64_t> found;
  for (std::int64_t done = 0; done < length; done += span) {
    found.push_back(first + std::min(done, length - span) + span / 2);
  }
  return found;
}

// The chord that holds all of `part`, or null.
const Chord* holder_of(const Chord& part, const Section& section) {
  const auto after = std::ranges::upper_bound(section.chords, part.start, {}, &Chord::start);
  if (after == section.chords.begin()) return nullptr;
  const Chord& chord = *(after - 1);
  const bool is_in_row = chord.start[kZ] == part.start[kZ] && chord.start[kY] == part.start[kY];
  return is_in_row && chord.end() >= part.end() ? &chord : nullptr;
}

}  // namespace

ChordPlan::ChordPlan(const pattern::Dilation& dilation, std::int64_t channels)
    : reach(dilation.reach()),
      pixel_bytes(channels * size_of(dilation.type)),
      axis(reach[kT] > 0 ? kT : (reach[kZ] > 0 ? kZ : kY)),
      first(dilation.chords.front().start[axis]),
      depth(dilation.chords.back().start[axis] - first + 1),
      sections(sections_of(dilation.chords, axis)),
      spans(choose_spans(sections)) {
  reach[axis] = 0;
  largest = {1, reach[kZ] > 0 ? 4 : 1, axis == kY ? 1 : 32, 1, channels};
  const std::int64_t padded = (largest[kZ] + 2 * reach[kZ]) * (largest[kY] + 2 * reach[kY]);
  const std::int64_t rows = std::ssize(spans) * padded + depth * largest[kZ] * largest[kY];
  const std::int64_t cache = axis == kY ? 40 << 10 : 640 << 10;
  const std::int64_t bytes =
      std::clamp<std::int64_t>(cache / rows / kChunk * kChunk, axis == kY ? 1024 : 512, 4096);
  largest[kX] = std::max(divide_up(bytes, pixel_bytes), 4 * reach[kX]);
  largest[axis] = std::int64_t{1} << 40;
}

void ChordPlan::lay_out(const Shape& tile) {
  lead = round_up(reach[kX] * pixel_bytes, kCacheLine);
  // Loads write to the end of a group.
  pitch = pitch_for(2 * lead + tile[kX] * pixel_bytes + kGroup * pixel_bytes / tile[kC]);
  strides[kY] = pitch * (std::ssize(spans) | 1);
  strides[kZ] = strides[kY] * ((axis == kY ? 1 : tile[kY]) + 2 * reach[kY]);

  for (std::size_t level = 1; level < spans.size(); ++level) {
    widenings.push_back(centres(-(spans[level] / 2), spans[level], spans[level - 1]));
    for (std::int64_t& read : widenings.back()) read = read * pixel_bytes - pitch;
  }
  const Section* before = nullptr;
  for (const Section& section : sections) {
    Merge& merge = merges.emplace_back();
    const auto is_held = [&](const Chord& chord) { return holder_of(chord, section) != nullptr; };
    merge.continues = before != nullptr && std::ranges::all_of(before->chords, is_held);
    for (const Chord& chord : section.chords) {
      if (merge.continues && holder_of(chord, *before) != nullptr) continue;
      const std::int64_t level = std::ranges::upper_bound(spans, chord.length) - spans.begin() - 1;
      for (const std::int64_t x : centres(chord.start[kX], chord.length, spans[level])) {
        merge.reads.push_back(chord.start[kZ] * strides[kZ] + chord.start[kY] * strides[kY] +
                              level * pitch + x * pixel_bytes);
      }
    }
    for (const std::int64_t offset : section.offsets) merge.depths.push_back(offset - first);
    before = &section;
  }
}

}  // namespace voxmill::cpu
