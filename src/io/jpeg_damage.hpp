// For whichever build of libjpeg has its jpeglib.h and jerror.h included before this file.
#pragma once

#include <algorithm>
#include <array>

namespace voxmill::io {

/// An `emit_message` that makes an error of the damage that libjpeg would paint over.
/// Each file that includes this has its own copy, since the builds' types share their names.
static void fail_on_damage(j_common_ptr state, int level) {
  // Cameras and editors write files with these flaws, which leave the pixels whole.
  constexpr std::array kHarmless{JWRN_EXTRANEOUS_DATA, JWRN_JFIF_MAJOR, JWRN_ADOBE_XFORM,
                                 JWRN_NOT_SEQUENTIAL};
  if (level < 0 && std::ranges::count(kHarmless, state->err->msg_code) == 0) {
    state->err->error_exit(state);
  }
}

}  // namespace voxmill::io
