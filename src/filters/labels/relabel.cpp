#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>

#include "filters/labels/frames.hpp"
#include "filters/labels/mapping.hpp"
#include "filters/measure/measure.hpp"
#include "filters/objects/objects.hpp"
#include "voxmill/filters/labels.hpp"

namespace voxmill {

template <>
struct Converter<Numbers> {
  static void describe(Parameter& parameter) {
    parameter.takes = "a list of numbers";
    parameter.python_type = "ArrayLike | str";
  }
  static Numbers from_argument(const Argument& given) {
    Numbers numbers;
    for (const Argument& item : items_of(given)) {
      const auto integer = whole<std::int64_t>(item);
      const auto large = whole<std::uint64_t>(item);
      numbers.push_back(integer ? *integer : large ? *large : real(item));
    }
    return numbers;
  }
  static Argument to_argument(const Numbers& numbers) {
    Argument::List items;
    for (const long double number : numbers) items.push_back({static_cast<double>(number)});
    return {std::move(items)};
  }

 private:
  static long double real(const Argument& item) { return Converter<double>::from_argument(item); }

  template <class T>
  static std::optional<long double> whole(const Argument& item) {
    if (const auto* number = std::get_if<T>(&item.value)) return *number;
    const auto* text = std::get_if<std::string>(&item.value);
    if (text == nullptr) return std::nullopt;
    T number{};
    const char* end = text->data() + text->size();
    const auto parsed = std::from_chars(text->data(), end, number);
    if (parsed.ec != std::errc{} || parsed.ptr != end) return std::nullopt;
    return number;
  }
};

namespace {

const Declaration kRelabel(
    "relabel", kObjectsTopic,
    "Numbers the labels from 1 without gaps, or replaces them as a list says.\n"
    "Zero stays. Unless keep is given, the image is read at once to find its labels.",
    &relabel, {input("image", "Labels, of any type and however sparse.")},
    {option("order", &RelabelOptions::order,
            "By value if not given; by size, the most voxels come first."),
     option("keep", &RelabelOptions::keep,
            "The labels that become 1, 2 and so on, in every frame; the others become 0."),
     option("to", &RelabelOptions::to, "What those of keep become instead, one for each."),
     option("dtype", &RelabelOptions::dtype,
            "An integer type, or with to a float; more labels than it holds is an error."),
     option("axes", &RelabelOptions::axes,
            "The axes that share one numbering; the spatial ones if not given.")});

std::string text_of(long double number) {
  return number == std::trunc(number) && std::abs(number) < 0x1p65L
             ? fmt::format("{:.0f}", number)
             : fmt::to_string(static_cast<double>(number));
}

void require_room(PixelType dtype, std::size_t count) {
  if (held_bits(dtype, count)) return;
  refuse(kRelabel.name(), "dtype", name_of(dtype),
         fmt::format("a type that holds the {} labels", count));
}

std::vector<Replacement> listed(PixelType type, const RelabelOptions& options) {
  const Numbers& keep = options.keep.value();
  if (!options.to) require_room(options.dtype, keep.size());
  if (options.to && options.to->size() != keep.size()) {
    refuse(kRelabel.name(), "to", fmt::format("of length {}", options.to->size()),
           fmt::format("of length {}, as keep is", keep.size()));
  }
  std::vector<Replacement> list;
  std::vector<std::pair<std::uint64_t, std::size_t>> places;
  for (std::size_t k = 0; k < keep.size(); ++k) {
    const long double value = options.to ? (*options.to)[k] : k + 1;
    const std::optional<std::uint64_t> to = held_bits(options.dtype, value);
    if (!to) {
      refuse(kRelabel.name(), "a value of to", text_of(value),
             fmt::format("one that {} holds; set dtype", name_of(options.dtype)));
    }
    const std::optional<std::uint64_t> from = held_bits(type, keep[k]);
    if (!from) continue;
    list.push_back({*from, *to});
    places.emplace_back(*from, k);
  }
  std::ranges::sort(places);
  const auto twice = std::adjacent_find(places.begin(), places.end(),
                                        [](auto a, auto b) { return a.first == b.first; });
  if (twice != places.end()) {
    refuse(kRelabel.name(), "keep",
           fmt::format("a list with {} twice", text_of(keep[twice->second])),
           "one with each label once");
  }
  return list;
}

Image renumbered(const Image& image, const RelabelOptions& options) {
  const bool by_size = options.order == LabelOrder::size;
  const Columns table = measure_for(
      kRelabel.name(), image, {.columns = {by_size ? "count" : "label"}, .axes = options.axes});
  // From the pool, since fresh pages would cost more than the work on them.
  const Buffer memory = allocate_host(PixelType::uint64, {1, 1, table.rows(), 2, 1});
  const std::span all(memory.data<Replacement>(), table.rows());
  const Column& labels = table["label"];
  with_sample(labels.values.type, [&]<class T>(T /*zero*/) {
    for (auto next = all.begin(); const T label : labels.as<T>()) {
      *next = {};
      std::memcpy(&next++->from, &label, sizeof label);
    }
  });
  if (by_size) {
    for (auto next = all.begin(); const std::int64_t count : table["count"].as<std::int64_t>())
      next++->to = count;
  }

  const Shape frames = frames_of(image.info(), options.axes);
  const std::vector<std::int64_t> starts = frame_starts(table, frames);
  std::vector<std::span<Replacement>> lists;
  std::size_t most = 0;
  for (std::size_t frame = 0; frame + 1 < starts.size(); ++frame) {
    const std::span list = all.subspan(starts[frame], starts[frame + 1] - starts[frame]);
    if (by_size) std::ranges::stable_sort(list, std::greater(), &Replacement::to);
    for (std::size_t k = 0; k < list.size(); ++k) list[k].to = k + 1;
    most = std::max(most, list.size());
    lists.push_back(list);
  }
  require_room(options.dtype, most);
  return replaced(image, options.dtype, frames, lists);
}

}  // namespace

Numbers numbers_of(const Column& column) {
  return with_sample(column.values.type, [&](auto zero) {
    const auto samples = column.as<decltype(zero)>();
    return Numbers(samples.begin(), samples.end());
  });
}

Image relabel(const Image& image, const RelabelOptions& options) {
  kRelabel.check(options);
  if (options.dtype == PixelType::boolean || (is_float(options.dtype) && !options.to))
    refuse(kRelabel.name(), "dtype", name_of(options.dtype), "an integer type, or with to a float");
  if (options.keep) {
    if (options.order || options.axes)
      throw ValueError("relabel: keep numbers every frame alike, so give neither order nor axes");
    std::vector<Replacement> list = listed(image.dtype(), options);
    return replaced(image, options.dtype, kOneSample, std::array{std::span(list)});
  }
  if (options.to) refuse(kRelabel.name(), "keep", "missing", "given with to");
  return renumbered(image, options);
}

}  // namespace voxmill
