// A step that shifts, scales or swaps axes changes only the linear part of a WCS, so every
// projection follows it exactly.
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <set>

#include "io/fits/wcs.hpp"
#include "io/holds.hpp"

namespace voxmill::io::fits {
namespace {

constexpr std::string_view kOfAxes =
    "CTYPE#? CUNIT#? CRVAL#? CRPIX#? CDELT#? CROTA# CNAME#? CRDER#? CSYER#? CZPHS#? CPERI#? "
    "PC#_#? CD#_#? PV#_#? PS#_#?";
constexpr std::string_view kOfSystem = "WCSAXES? WCSNAME? LONPOLE? LATPOLE?";
constexpr std::string_view kSip = "A_#_# B_#_# AP_#_# BP_#_#";
constexpr std::string_view kAboutSip = "A_ORDER B_ORDER AP_ORDER BP_ORDER A_DMAX B_DMAX";
constexpr std::string_view kDistortions = "CPDIS#? CQDIS#? CPERR#? CQERR#? DP#? DQ#? DVERR?";
// These name tables in other HDUs.
constexpr std::string_view kDetectorTables = "D2IM* NPOLEXT AXISCORR";
// The Digitized Sky Survey's own solution, which readers prefer to the standard cards beside it.
constexpr std::string_view kPlate =
    "AMDX# AMDY# AMDREX# AMDREY# PPO# CNPIX# XPIXELSZ YPIXELSZ PLTRA? PLTDEC*";
// IRAF's way from the detector's pixels to the image's, and its own projections.
constexpr std::string_view kPhysical = "LTV# LTM#_#";
constexpr std::string_view kIraf = "WAT#_# WCSDIM";

/// A keyword such as PC1_2A, in parts.
struct Key {
  explicit Key(std::string_view keyword) {
    root = keyword.substr(0, keyword.find_first_of("0123456789"));
    const char* const end = keyword.data() + keyword.size();
    const char* next = std::from_chars(keyword.data() + root.size(), end, i).ptr;
    if (next != end && *next == '_') next = std::from_chars(next + 1, end, j).ptr;
    system.assign(next, end);
  }
  bool is_matrix() const { return root == "PC" || root == "CD"; }
  std::string text() const {
    return fmt::format("{}{}{}{}", root, i, j < 0 ? "" : fmt::format("_{}", j), system);
  }

  std::string root;
  int i = 0;
  int j = -1;
  std::string system;
};

bool has_any(const Cards& cards, std::string_view patterns) {
  return std::ranges::any_of(cards.all,
                             [&](const Card& card) { return is_one_of(card.keyword(), patterns); });
}

void erase_all(Cards& cards, std::string_view patterns) {
  cards.erase_if([&](const Card& card) { return is_one_of(card.keyword(), patterns); });
}

std::optional<Key> key_in(const Card& card, std::string_view system) {
  if (!is_one_of(card.keyword(), kOfAxes)) return std::nullopt;
  Key key(card.keyword());
  return key.system == system ? std::optional(key) : std::nullopt;
}

/// Where one of the old pixel axes has gone.
struct Move {
  /// Its number now; 0 if the image has it no longer.
  int number = 0;
  double start = 0;
  double step = 1;
  bool is_lost = false;

  bool is_still() const { return start == 0 && step == 1 && !is_lost; }
  /// Pixels count from 1.
  double of(double pixel) const { return (pixel - 1 - start) / step + 1; }
};

/// By the old number.
using Moves = std::map<int, Move>;

class System {
 public:
  System(Cards& cards, std::string letter, Moves moves)
      : cards_(cards), letter_(std::move(letter)), moves_(std::move(moves)) {
    for (const Card& card : cards_.all) {
      const std::optional<Key> key = key_in(card, letter_);
      if (!key) continue;
      axes_.insert(key->i);
      has_cd_ |= key->root == "CD";
      if (card.number().value_or(0) == 0) continue;
      if (key->is_matrix() && key->i != key->j) {
        coupled_.insert({key->i, key->j});
        has_skewed_pc_ |= key->root == "PC";
      }
      // These take the first two axes for granted.
      is_fixed_ |= key->root == "CROTA" || key->root == "PV";
      if (key->root == "CROTA") coupled_.insert({1, 2});
    }
    axes_.insert(coupled_.begin(), coupled_.end());
    for (const int i : axes_) moves_[i].is_lost |= type(i).ends_with("-TAB");
  }

  void follow(int axis_count) {
    if (!can_follow()) return erase_system(cards_, letter_);
    for (const int i : axes_) {
      if (!moves_[i].is_still() && !moves_[i].is_lost) rescale(i, moves_[i]);
    }
    renumber(axis_count);
  }

 private:
  std::string name(std::string_view root, int i) const {
    return fmt::format("{}{}{}", root, i, letter_);
  }
  std::string name(std::string_view root, int i, int j) const {
    return fmt::format("{}{}_{}{}", root, i, j, letter_);
  }
  std::string type(int i) const { return cards_.value(name("CTYPE", i)); }

  bool is_celestial(int i) const {
    const std::string kind = fmt::format("{:4.4}", type(i));
    return kind == "RA--" || kind == "DEC-" || kind.ends_with("LON") || kind.ends_with("LAT") ||
           kind.ends_with("LN") || kind.ends_with("LT");
  }

  bool can_follow() {
    const bool is_distorted = has_any(cards_, fmt::format("CPDIS#{0} CQDIS#{0}", letter_));
    const bool is_fixed = is_fixed_ || is_distorted || has_any(cards_, kSip) ||
                          (letter_.empty() && has_any(cards_, kIraf));
    return std::ranges::all_of(axes_, [&](int i) {
      const Move& move = moves_[i];
      if (move.is_lost) return !coupled_.contains(i) && !is_celestial(i);
      return (!is_distorted || move.is_still()) && (!is_fixed || i > 2 || move.number == i);
    });
  }

  void rescale(int j, const Move& move) {
    cards_.set(name("CRPIX", j), move.of(cards_.number(name("CRPIX", j), 0)));
    if (move.step == 1) return;
    // CDELT scales a row of PC, which is the same as its column only if PC is diagonal.
    const std::string diagonal = has_skewed_pc_ ? name("PC", j, j) : name("CDELT", j);
    if (cards_.find(diagonal) == nullptr && (has_skewed_pc_ || !has_cd_)) cards_.set(diagonal, 1);
    for (Card& card : cards_.all) {
      const std::optional<Key> key = key_in(card, letter_);
      if (!key) continue;
      const bool in_column =
          key->j == j && (key->root == "CD" || (key->root == "PC" && has_skewed_pc_));
      if (in_column || card.keyword() == diagonal) card.set(card.number().value_or(0) * move.step);
    }
  }

  // World axes are numbered as their pixel axes are. Those of which one position is left come
  // after the image's.
  void renumber(int axis_count) {
    std::map<int, int> numbers;
    int last = axis_count;
    bool is_same = true;
    for (const int i : axes_) {
      const Move& move = moves_[i];
      numbers[i] = move.is_lost ? 0 : move.number > 0 ? move.number : ++last;
      is_same &= numbers[i] == i;
    }
    std::set<int> taken;
    cards_.erase_if([&](const Card& card) {
      const std::optional<Key> key = key_in(card, letter_);
      return key && (numbers[key->i] == 0 || (key->is_matrix() && numbers[key->j] == 0));
    });
    for (Card& card : cards_.all) {
      std::optional<Key> key = key_in(card, letter_);
      if (!key) continue;
      taken.insert(key->i = numbers[key->i]);
      if (key->is_matrix()) key->j = numbers[key->j];
      if (!is_same) card.rename(key->text());
    }
    if (taken.empty()) return erase_system(cards_, letter_);
    // A CD matrix is zero wherever it says nothing.
    for (int i = 1; i <= axis_count && has_cd_; ++i) {
      if (!taken.contains(i)) cards_.set(name("CD", i, i), 1);
    }
    const std::string count = "WCSAXES" + letter_;
    if (cards_.integer(count).value_or(axis_count) == last) return;
    cards_.erase(count);
    cards_.add(count, last);
    // It must come before the others.
    std::rotate(cards_.all.begin(), cards_.all.end() - 1, cards_.all.end());
  }

  Cards& cards_;
  std::string letter_;
  Moves moves_;
  std::set<int> axes_;
  std::set<int> coupled_;
  bool has_cd_ = false;
  bool has_skewed_pc_ = false;
  bool is_fixed_ = false;
};

/// SIP adds polynomials in the offsets from CRPIX to those offsets.
void rescale_sip(Cards& cards, double across, double down) {
  if (across == 1 && down == 1) return;
  erase_all(cards, "A_DMAX B_DMAX");
  for (Card& card : cards.all) {
    if (!is_one_of(card.keyword(), kSip)) continue;
    const Key powers(card.keyword());
    card.set(card.number().value_or(0) * std::pow(across, powers.i) * std::pow(down, powers.j) /
             (powers.root[0] == 'A' ? across : down));
  }
}

/// Conventions that know only the first two axes, in their places.
void move_plane(Cards& cards, Moves moves) {
  const bool stays =
      moves[1].number == 1 && moves[2].number == 2 && !moves[1].is_lost && !moves[2].is_lost;
  const auto is_untouched = [](const auto& entry) {
    const Move& move = entry.second;
    return entry.first > 2 || move.is_still();
  };
  if (std::ranges::all_of(moves, is_untouched) && moves[1].number == 1 && moves[2].number != 1) {
    return;
  }
  cards.erase_if([](const Card& card) {
    return card.keyword().ends_with("SEC") && card.value().starts_with('[');
  });
  rescale_sip(cards, moves[1].step, moves[2].step);
  if (!stays) erase_all(cards, kPhysical);
  if (!stays || moves[1].step != 1 || moves[2].step != 1) erase_all(cards, kPlate);
  const bool is_physical = has_any(cards, kPhysical);
  for (const int i : {1, 2}) {
    const std::string corner = fmt::format("CNPIX{}", i);
    if (cards.find(corner) != nullptr) cards.set(corner, cards.number(corner, 0) + moves[i].start);
    if (!is_physical) continue;
    const std::string offset = fmt::format("LTV{}", i);
    cards.set(offset, moves[i].of(cards.number(offset, 0)));
    for (const int j : {1, 2}) {
      const std::string entry = fmt::format("LTM{}_{}", i, j);
      const double old = cards.number(entry, i == j ? 1 : 0);
      if (old != 0) cards.set(entry, old / moves[i].step);
    }
  }
}

}  // namespace

bool is_wcs(const Card& card) {
  return std::ranges::any_of(
      std::array{kOfAxes, kOfSystem, kSip, kAboutSip, kDistortions, kPlate, kPhysical, kIraf},
      [&](std::string_view patterns) { return is_one_of(card.keyword(), patterns); });
}

bool has_system(const Cards& cards, std::string_view system) {
  return std::ranges::any_of(cards.all,
                             [&](const Card& card) { return key_in(card, system).has_value(); });
}

void erase_system(Cards& cards, std::string_view system) {
  cards.erase_if([&](const Card& card) {
    const std::string_view keyword = card.keyword();
    if (is_one_of(keyword, kOfSystem)) return keyword.substr(7) == system;
    if (is_one_of(keyword, kOfAxes) || is_one_of(keyword, kDistortions)) {
      return Key(keyword).system == system;
    }
    return system.empty() && is_wcs(card) && !is_one_of(keyword, kPhysical);
  });
}

void modernise_wcs(Cards& cards) {
  for (Card& card : cards.all) {
    const std::string_view keyword = card.keyword();
    if (!is_one_of(keyword, "PC0# CD0# PC0#_#")) continue;
    Key key(keyword);
    if (key.j < 0 && keyword.size() < 8) continue;
    if (key.j < 0) std::tie(key.i, key.j) = std::pair(key.i / 1000, key.i % 1000);
    card.rename(key.text());
  }
}

void move_wcs(Cards& cards, const Tracks& tracks, const Shape& shape, const FileAxes& axes) {
  Moves moves;
  for (const Axis axis : kAllAxes) {
    const Track& track = tracks[axis];
    if (track.number == 0) continue;
    moves[track.number] = {number_of(axis, axes), track.start, track.step,
                           track.length != shape[axis]};
  }
  const bool had_system = has_system(cards, "");
  const bool has_lookup = std::ranges::any_of(cards.all, [](const Card& card) {
    return is_one_of(card.keyword(), "CPDIS#?") && is_one_of(card.value(), "Lookup LOOKUP lookup");
  });
  const bool has_tables =
      has_lookup || has_any(cards, "D2IMDIS#") ||
      std::ranges::any_of(cards.all, [](const Card& card) {
        return is_one_of(card.keyword(), "CTYPE#?") && card.value().ends_with("-TAB");
      });
  erase_all(cards, kDetectorTables);
  if (has_lookup) erase_all(cards, kDistortions);
  move_plane(cards, moves);
  std::set<std::string> systems;
  for (const Card& card : cards.all) {
    if (is_one_of(card.keyword(), kOfAxes)) systems.insert(Key(card.keyword()).system);
  }
  for (const std::string& system : systems) {
    System(cards, system, moves).follow(static_cast<int>(axes.size()));
  }
  if (has_tables) {
    warn("write: the parts of the WCS that are tables in other HDUs are left out");
  } else if (had_system && !has_system(cards, "")) {
    warn("write: the WCS is left out, since it cannot follow what was done to the grid");
  }
}

}  // namespace voxmill::io::fits
