#include "io/text/spelled.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "io/format.hpp"
#include "io/sequence.hpp"
#include "io/text/data_files.hpp"

namespace voxmill::io::text {
namespace {

/// More than the digits of any float64.
constexpr std::size_t kLongestWord = 1100;

bool separates(int letter) {
  return letter == ' ' || letter == ',' || (letter >= '\t' && letter <= '\r');
}

/// The next word, cut off after `most` letters.
void read_word(Reader& reader, std::size_t most, const os::InputFile& file, std::string& word) {
  while (separates(reader.peek())) reader.get();
  if (reader.peek() == Reader::kEnd) bad_file(file.path(), "is truncated: its samples end early");
  while (word.size() < most && reader.peek() != Reader::kEnd && !separates(reader.peek())) {
    word.push_back(static_cast<char>(reader.get()));
  }
}

/// Takes "1e+06" for an integer, and a float32 that is too small to be told from zero.
template <class T>
std::optional<T> parse_sample(std::string_view word) {
  if (const auto sample = parse<T>(word)) return sample;
  const double wide = parse<double>(word).value_or(NAN);
  using Limits = std::numeric_limits<T>;
  const bool fits = wide >= static_cast<double>(Limits::lowest()) &&
                    wide <= static_cast<double>(Limits::max()) && std::abs(wide) < 0x1p53;
  if (!fits || (Limits::is_integer && wide != std::floor(wide))) return std::nullopt;
  return static_cast<T>(wide);
}

template <class T>
void read_decimal(const SampleFile& part, std::int64_t bytes, StoreFiller& output) {
  Reader reader(*part.file, part.start + part.skip);
  std::string word;
  bool has_commas = false;
  for (; bytes > 0; bytes -= sizeof(T)) {
    word.clear();
    read_word(reader, kLongestWord, *part.file, word);
    const auto sample = word.size() < kLongestWord ? parse_sample<T>(word) : std::nullopt;
    if (!sample) {
      bad_file(part.file->path(), fmt::format("has the sample {}, which is no {}", excerpt(word),
                                              name_of(pixel_type_of<T>())));
    }
    output.append(std::as_bytes(std::span(&*sample, 1)));
    has_commas |= reader.peek() == ',';
  }
  while (separates(reader.peek())) reader.get();
  if (has_commas && reader.peek() != Reader::kEnd) {
    bad_file(part.file->path(),
             "has more numbers than pixels: a comma separates samples, so write 1,5 as 1.5");
  }
}

void read_hex(const SampleFile& part, std::int64_t bytes, StoreFiller& output) {
  Reader reader(*part.file, part.start + part.skip);
  std::string digits;
  for (; bytes > 0; --bytes) {
    digits.clear();
    while (digits.size() < 2) read_word(reader, 2, *part.file, digits);
    std::uint8_t byte = 0;
    if (std::from_chars(digits.data(), digits.data() + 2, byte, 16).ptr != digits.data() + 2) {
      bad_file(part.file->path(), fmt::format("has {} for two hex digits", excerpt(digits)));
    }
    output.append(std::as_bytes(std::span(&byte, 1)));
  }
}

}  // namespace

Image read_spelled(const ImageInfo& info, const SampleLayout& layout, Spelling spelling,
                   std::vector<SampleFile> files) {
  const bool is_hex = spelling == Spelling::hex;
  const std::int64_t share = share_of(info, files.size());
  const std::int64_t least = is_hex ? 2 * share : 2 * (share / size_of(info.type)) - 1;
  for (const SampleFile& part : files) {
    if (part.file->size() - part.start - part.skip >= least) continue;
    bad_file(part.file->path(),
             fmt::format("is truncated or damaged: it is too short for {} {} pixels as text",
                         to_text(info.shape, info.axes), name_of(info.type)));
  }
  const ImageInfo stored = in_order(info, layout.order);
  const bool is_swapped = is_hex && layout.byte_order == ByteOrder::big;
  const auto decode = [=, files = std::move(files)](runtime::Store& store) {
    StoreFiller output(store, stored.type, stored.shape, {.is_swapped = is_swapped});
    const auto read = with_sample(stored.type, [&]<class T>(T /*zero*/) {
      using Sample = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;
      return is_hex ? &read_hex : &read_decimal<Sample>;
    });
    for (const SampleFile& part : files) read(part, share, output);
  };
  return viewed_in_order(info, layout.order, decoded_once(stored, decode));
}

}  // namespace voxmill::io::text
