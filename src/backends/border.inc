// Border modes, in the language that C++ and the GPU dialect share. The includer defines INLINE and
// the integer type Position. Modes are numbered as in `Border`.

// The position in a line of `length` samples that stands for `at`; -1 for a constant border.
INLINE Position fold_position(Position at, Position length, int mode) {
  const Position at_most_last = at < length - 1 ? at : length - 1;
  const Position nearest = at_most_last > 0 ? at_most_last : 0;
  if (mode == 0) return nearest;
  if (at >= 0 && at < length) return at;
  if (mode == 4) return -1;
  if (length == 1) return 0;
  const Position period = mode == 3 ? length : mode == 1 ? 2 * length : 2 * length - 2;
  Position phase = at % period;
  if (phase < 0) phase += period;
  if (phase < length) return phase;
  return mode == 1 ? period - 1 - phase : period - phase;
}
