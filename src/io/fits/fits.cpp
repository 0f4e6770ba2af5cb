// FITS files: which HDU is read, and what its cards say of the samples.
#include <fmt/format.h>

#include <cmath>
#include <set>

#include "core/letters.hpp"
#include "io/fits/module/table.hpp"
#include "io/fits/sink.hpp"
#include "io/fits/tiles.hpp"
#include "io/fits/wcs.hpp"
#include "io/format.hpp"
#include "io/module.hpp"
#include "io/options.hpp"
#include "io/samples.hpp"
#include "voxmill/graph/build.hpp"

namespace voxmill::io::fits {
namespace {

namespace fs = std::filesystem;

// Cards that tell of the file and its stored samples, and so not of an image made from them.
constexpr std::string_view kOfStorage =
    "SIMPLE XTENSION BITPIX NAXIS NAXIS# PCOUNT GCOUNT GROUPS EXTEND NEXTEND INHERIT END BSCALE "
    "BZERO BLANK CHECKSUM DATASUM DATAMIN DATAMAX IRAF-MIN IRAF-MAX VXAXES VXLABELS "
    "TFIELDS TTYPE# TFORM# TUNIT# THEAP ZIMAGE ZCMPTYPE ZBITPIX ZNAXIS ZNAXIS# ZTILE# ZNAME# ZVAL# "
    "ZMASKCMP ZSIMPLE ZTENSION ZEXTEND ZBLOCKED ZPCOUNT ZGCOUNT ZHECKSUM ZDATASUM ZQUANTIZ "
    "ZDITHER0 ZSCALE ZZERO ZBLANK";
constexpr std::size_t kMostListed = 12;

std::string plain_name(std::string name) {
  std::erase(name, ' ');
  return upper_case(std::move(name));
}

/// As in "SCI,2"; empty if it has no name.
std::string name_and_version(const Hdu& hdu) {
  const std::string name = hdu.cards.value("EXTNAME");
  if (name.empty()) return {};
  return fmt::format("{},{}", name, hdu.cards.integer("EXTVER").value_or(1));
}

bool is_called(const Hdu& hdu, const std::string& series) {
  const std::string name = plain_name(series);
  if (name.empty()) return false;
  return name == std::to_string(hdu.number) || name == plain_name(hdu.cards.value("EXTNAME")) ||
         name == plain_name(name_and_version(hdu)) || (name == "PRIMARY" && hdu.number == 0);
}

struct Found {
  Hdu primary;
  Hdu image;
};

Found find_image(const os::InputFile& file, const std::optional<std::string>& series) {
  Found found;
  std::vector<std::string> others;
  loaded<Cfitsio>().each_hdu(file, [&](Hdu hdu) {
    if (hdu.number == 0) found.primary = hdu;
    if (hdu.lengths.empty()) return true;
    if (!series || is_called(hdu, *series)) {
      found.image = std::move(hdu);
      return false;
    }
    const std::string name = name_and_version(hdu);
    if (others.size() == kMostListed) others.emplace_back("and more");
    if (others.size() < kMostListed) {
      others.push_back(fmt::format("{}{}", hdu.number, name.empty() ? "" : " (" + name + ")"));
    }
    return true;
  });
  if (!found.image.lengths.empty()) return found;
  if (!series || others.empty()) {
    bad_file(file.path(), "has no image: its HDUs are empty or tables, or it is truncated");
  }
  refuse("read", "series", fmt::format("{:?}", *series),
         fmt::format("the number or name of an image in {}: {}", os::in_quotes(file.path()),
                     fmt::join(others, ", ")));
}

FileAxes axes_of(const Hdu& hdu, const fs::path& path) {
  for (std::size_t k = kAxisCount; k < hdu.lengths.size(); ++k) {
    if (hdu.lengths[k] == 1) continue;
    bad_file(path, fmt::format("has {} axes, but an image may have five", hdu.lengths.size()));
  }
  const std::string letters = hdu.cards.value(kAxesCard);
  // Another program may have kept the card for an array of another rank.
  if (letters.size() != hdu.lengths.size()) {
    return {kUsualAxes.begin(),
            kUsualAxes.begin() + std::min(hdu.lengths.size(), kUsualAxes.size())};
  }
  try {
    return parse_axes(std::string(letters.rbegin(), letters.rend()));
  } catch (const ValueError&) {
    bad_file(path, fmt::format("is damaged: {} is {:?}", kAxesCard, letters));
  }
}

/// The image's own cards, after those of a primary header that speaks for the whole file.
Cards cards_of(const Found& found) {
  const Cards& own = found.image.cards;
  const bool inherits = own.value("INHERIT") == "T";
  Cards cards;
  if (found.image.number > 0 && (inherits || found.primary.lengths.empty())) {
    std::set<std::string_view> taken{"EXTNAME", "EXTVER", "EXTLEVEL"};
    for (const Card& card : own.all) {
      if (!is_one_of(card.keyword(), "COMMENT HISTORY")) taken.insert(card.keyword());
    }
    const bool takes_wcs = inherits && !has_system(own, "");
    cards = found.primary.cards;
    cards.erase_if([&](const Card& card) {
      return taken.contains(card.keyword()) || (!takes_wcs && is_wcs(card));
    });
  }
  cards.append(own);
  if (own.value("EXTNAME") == "COMPRESSED_IMAGE") cards.erase("EXTNAME");
  cards.erase_if([](const Card& card) { return is_one_of(card.keyword(), kOfStorage); });
  modernise_wcs(cards);
  return cards;
}

/// Blank cards that end a header only keep room.
void trim(Cards& cards) {
  while (!cards.all.empty() && cards.all.back().line.find_first_not_of(' ') == std::string::npos) {
    cards.all.pop_back();
  }
}

struct Scaling {
  Scaling(const Hdu& hdu, const fs::path& path) : bitpix(hdu.bitpix) {
    const auto number = [&](std::string_view keyword, double otherwise) {
      const std::string text = hdu.cards.value(keyword);
      const double value = text.empty() ? otherwise : hdu.cards.number(keyword, NAN);
      if (std::isnan(value)) bad_file(path, fmt::format("is damaged: {} is {:?}", keyword, text));
      return value;
    };
    scale = number("BSCALE", 1);
    zero = number("BZERO", 0);
    if (bitpix < 0) return;
    blank = hdu.cards.integer("BLANK");
    if (!blank) blank = hdu.cards.integer("ZBLANK");
    const auto half = static_cast<std::int64_t>(std::uint64_t{1} << std::min(bitpix - 1, 62));
    const std::int64_t least = bitpix == 8 ? 0 : -half;
    if (blank && bitpix < 64 && (*blank < least || *blank >= least + 2 * half)) blank.reset();
  }

  bool flips_top_bit() const {
    return bitpix > 0 && !blank && scale == 1 && zero == other_zero(bitpix);
  }
  PixelType flipped_type() const { return integer_type(bitpix / 8, bitpix == 8); }

  expr::Value apply(const expr::Value& stored) const {
    if (flips_top_bit()) {
      const PixelType bits = integer_type(bitpix / 8, false);
      return reinterpret(reinterpret(stored, bits) ^ std::abs(zero), flipped_type());
    }
    // float32 must tell all the stored integers apart.
    const bool is_narrow = bitpix == -32 || ((bitpix == 8 || bitpix == 16) &&
                                             std::abs(zero) < 0x1p22 * std::abs(scale));
    const PixelType type = is_narrow ? PixelType::float32 : PixelType::float64;
    expr::Value value =
        convert(convert(stored, PixelType::float64) * expr::parameter(PixelType::float64, scale) +
                    expr::parameter(PixelType::float64, zero),
                type);
    if (!blank) return value;
    return select(stored == expr::parameter(stored.type(), *blank), expr::constant(type, NAN),
                  value);
  }

  int bitpix;
  double scale = 1;
  double zero = 0;
  std::optional<std::int64_t> blank;
};

Image open(const fs::path& path, const ReadOptions& options) {
  const auto file = std::make_shared<os::InputFile>(path);
  const Found found = find_image(*file, options.series);
  const Hdu& hdu = found.image;
  const FileAxes axes = axes_of(hdu, path);
  ImageInfo info{.type = stored_type(hdu.bitpix), .name = path.string()};
  Header header{.format = std::string(kName)};
  for (const Axis axis : axes) {
    const int number = number_of(axis, axes);
    info.axes.set(axis, true);
    info.shape[axis] = hdu.lengths[number - 1];
    header.tracks[axis] = {.number = number, .length = info.shape[axis]};
  }

  const Scaling scaling(hdu, path);
  const bool is_packed = is_gzip(*file);
  const bool is_tiled = !hdu.tile.empty();
  if (is_tiled && is_packed) bad_file(path, "has compressed tiles within gzip; gunzip it first");
  const bool flips = !is_tiled && scaling.flips_top_bit();
  if (flips) info.type = scaling.flipped_type();
  const SampleLayout layout{.order = order_of(axes),
                            .byte_order = ByteOrder::big,
                            .packing = is_packed ? Packing::gzip : Packing::none,
                            .flips_top_bit = flips};
  const Image samples = is_tiled ? from_file(info, tile_source(file, hdu, axes))
                                 : read_samples(info, layout, {{file, 0, hdu.data_start}});

  Cards cards = cards_of(found);
  info.geometry = geometry_in(cards, axes);
  erase_own_geometry(cards);
  trim(cards);
  header.text = cards.lines();
  header.shape = info.shape;
  header.geometry = info.geometry;
  if (!cards.all.empty()) info.header = std::make_shared<Header>(std::move(header));
  if (!flips && (scaling.blank || scaling.scale != 1 || scaling.zero != 0)) {
    const expr::Value value = scaling.apply(expr::input(0, info.type));
    info.labels = !is_float(value.type()) && hdu.cards.value(kLabelsCard) == "T";
    return graph::map(std::move(info), {samples}, value);
  }
  info.labels = hdu.cards.value(kLabelsCard) == "T";
  return graph::viewed(std::move(info), samples, {});
}

Contents contents(const fs::path& path, const ReadOptions& /*options*/) {
  Contents found;
  loaded<Cfitsio>().each_hdu(os::InputFile(path), [&](const Hdu& hdu) {
    if (hdu.lengths.empty()) return true;
    const std::string name = name_and_version(hdu);
    found.series.push_back({std::to_string(hdu.number),
                            fmt::format("{}{}{}", name, name.empty() ? "" : ": ",
                                        fmt::join(hdu.lengths.rbegin(), hdu.lengths.rend(), "x"))});
    // To look further, all of a gzip file's samples would have to be inflated.
    return !has_extension(path, ".gz") || hdu.number > 0;
  });
  return found;
}

bool recognises(const fs::path& path) {
  constexpr std::string_view kStart = "SIMPLE  =";
  if (!fs::is_regular_file(path)) return false;
  const os::InputFile file(path);
  std::array<char, kStart.size()> start{};
  if (file.size() >= kBlockBytes) file.read(0, std::as_writable_bytes(std::span(start)));
  return std::string_view(start.data(), start.size()) == kStart;
}

const Registered kFits({.name = kName,
                        .extensions = {".fits", ".fit", ".fts", ".fits.gz", ".fit.gz", ".fts.gz",
                                       ".fz"},
                        .open = &open,
                        .create = &create_file,
                        .options = {"series"},
                        .recognises = &recognises,
                        .contents = &contents});

}  // namespace

}  // namespace voxmill::io::fits
