// World coordinate systems. A header has a primary one, and up to 26 more whose keywords end in a
// letter; a *system* here is that letter, or empty.
#pragma once

#include <optional>
#include <string>

#include "graph/header.hpp"
#include "io/fits/cards.hpp"
#include "io/fits/layout.hpp"

namespace voxmill::io::fits {

bool is_wcs(const Card& card);
bool has_system(const Cards& cards, std::string_view system);
void erase_system(Cards& cards, std::string_view system);
/// Gives PC001002 and the like the standard's names.
void modernise_wcs(Cards& cards);

/// Makes the cards true of an image with `tracks` and `shape` that is stored along `axes`. What
/// cannot be made exactly so is erased, with a warning unless only an axis is gone.
void move_wcs(Cards& cards, const Tracks& tracks, const Shape& shape, const FileAxes& axes);

/// Calibrated if the spatial axes are linear and in units of length.
Geometry geometry_in(const Cards& cards, const FileAxes& axes);
/// Erases the system that `put_geometry` added, if any.
void erase_own_geometry(Cards& cards);
/// Adds a linear system, unless the cards give this geometry already.
void put_geometry(Cards& cards, const ImageInfo& info, const FileAxes& axes);

}  // namespace voxmill::io::fits
