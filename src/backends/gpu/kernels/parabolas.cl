// The parabolas operator, along the last dimension. A thread has one strip (see parabolas.inc) of
// one line, and a block LANES lines side by side.
//
// The first launch searches near each strip, and marks in `is_far` the lines where that fails.
// Later ones take only those lines: they fill `anchors` level by level, and then finish.

#define FINDS_NEAR (STAGE == 0)
#define FINDS_ANCHORS (STAGE == 1)

INLINE void store_strip(const Context* c, const Line* line, const Strip* strip) {
  const Position first = strip->first - NUMBER(offset[LINE]);
  const Offsets start = moved(c, line->start, LINE, first);
  EACH_OUTPUT {
    if (WRAPPING(first + k) >= WRAPPING(NUMBER(extent[LINE]))) continue;
    const Offsets at = moved(c, start, LINE, k);
    const Work result = result_of(line, strip, k);
    c->out[at.of[OUT]] = store_hook(c, fetch_stores(c, at), &result);
  }
}

KERNEL {
  BEGIN(c);
  // All lines are begun before any goes on, so a far one is known early.
  Position block = (Position)BLOCK;
  const Position number = take_digit(&block, NUMBER(line_groups)) * LANES + THREAD % LANES;
  const Position place = block * (THREADS / LANES) + THREAD / LANES;
  if (number >= NUMBER(lines) || place >= NUMBER(strips)) return;
  if (MAY_BE_FAR && (cell_read(c->is_far + number) != 0) == FINDS_NEAR) return;

  const Line line = {c, located(c, origin(c), 0, LINE, number), (Cost)-c->a->minus_weight, OUTSIDE,
                     NUMBER(domain[LINE]) - 1};
  const Position stride = FINDS_ANCHORS ? NUMBER(apart) : 1;
  const Position anchor = (place + NUMBER(first_strip)) * stride;
  Strip strip;
  begin_strip(&line, &strip, anchor * STRIP, stride, FINDS_ANCHORS);
#if FINDS_NEAR
  if (search_near(&line, &strip)) {
    store_strip(c, &line, &strip);
  } else if (MAY_BE_FAR) {
    cell_write(c->is_far + number, 1u);
  }
#else
#define ANCHOR(k) c->anchors[(k)*NUMBER(lines) + number]
  const int is_widest = FINDS_ANCHORS && NUMBER(strips) == 1;
  const Position last_anchor = line.last / STRIP;
  search_between(&line, &strip, is_widest ? 0 : ANCHOR(anchor),
                 anchor + stride > last_anchor ? line.last : ANCHOR(anchor + stride));
  if (!FINDS_ANCHORS) store_strip(c, &line, &strip);
  EACH_OUTPUT {
    const Position found = anchor + k * (stride / STRIP);
    if (FINDS_ANCHORS && (k > 0 || is_widest) && found <= last_anchor)
      ANCHOR(found) = (i32)strip.notes[k];
  }
#endif
}
