// The search of `pattern::Parabolas`, in the language that vectors and the GPU dialect share.
//
// A *strip* is STRIP evenly spaced outputs, which take each offer together. Most strips find their
// winners within NEAR steps. Elsewhere it helps that winners never move back along a line. Those of
// a few outputs, the *anchors*, bound those of the strip between each two of them, which are closer
// anchors in turn. So any line costs STRIP offers a sample for each of a few levels.
//
// The includer defines INLINE, UNROLL, NO_UNROLL, STRIP, NEAR, BATCH, ANSWER, the integers Cost and
// Position, and Costs, which has a Cost for each of some lines. On those it defines all_at(cost),
// plus(a, b), lesser(a, b), pick(condition, yes, no) and is_any(condition). A Line has a `weight`,
// a `cap` and its `last` position, and sample_at(line, position) gives a `cost` and a `tag`.

#define IS_WITHIN (ANSWER == 1)
#define GIVES_TAG (ANSWER == 2)
#define EACH_OUTPUT UNROLL for (int k = 0; k < STRIP; ++k)

typedef struct {
  Position first, stride;
  // Whether `notes` are the winners' positions rather than their tags.
  int is_anchors;
  // Each is less by the weight of its way from the first output, so that offers are linear in k.
  Costs best[STRIP];
  Costs notes[STRIP];
  Costs tags[STRIP];
} Strip;

INLINE Position on_line(const Line* line, Position position) {
  return position < line->last ? position : line->last;
}

INLINE void begin_strip(const Line* line, Strip* strip, Position first, Position stride,
                        int is_anchors) {
  strip->first = first;
  strip->stride = stride;
  strip->is_anchors = is_anchors;
  EACH_OUTPUT {
    strip->best[k] = all_at(line->cap + 1);
    strip->notes[k] = all_at(0);
    if (IS_WITHIN) strip->tags[k] = sample_at(line, on_line(line, first + k * stride)).tag;
  }
}

// From `away` steps after the first output. `is_before` all earlier offers, it wins ties.
INLINE void offer(const Line* line, Strip* strip, Sample sample, Position away, int is_before) {
  const Cost pull = line->weight * (Cost)away;
  const Costs slope = all_at(-2 * pull * (Cost)strip->stride);
  const Costs note = strip->is_anchors ? all_at((Cost)(strip->first + away)) : sample.tag;
  Costs sum = all_at(pull * (Cost)away);
  if (!IS_WITHIN) sum = plus(sum, sample.cost);
  EACH_OUTPUT {
    Costs made = sum;
    if (IS_WITHIN) made = pick(sample.tag == strip->tags[k], plus(sum, sample.cost), sum);
    if (GIVES_TAG || strip->is_anchors) {
      strip->notes[k] = is_before ? pick(strip->best[k] < made, strip->notes[k], note)
                                  : pick(made < strip->best[k], note, strip->notes[k]);
    }
    strip->best[k] = lesser(strip->best[k], made);
    sum = plus(sum, slope);
  }
}

// Makes BATCH offers, from the position `from` on in `direction`, none of them past `end`.
INLINE void offer_batch(const Line* line, Strip* strip, Position from, int direction,
                        Position end) {
  Position places[BATCH];
  Sample samples[BATCH];
  UNROLL for (int b = 0; b < BATCH; ++b) {
    const Position place = from + direction * b;
    places[b] = (direction < 0 ? place < end : place > end) ? end : place;
    samples[b] = sample_at(line, places[b]);
  }
  UNROLL for (int b = 0; b < BATCH; ++b) {
    offer(line, strip, samples[b], places[b] - strip->first, direction < 0);
  }
}

// `low` and `high` are the winners of outputs on either side. Where tags change, two neighbours may
// each take the other.
INLINE void search_between(const Line* line, Strip* strip, Position low, Position high) {
  if (IS_WITHIN && low > 0) --low;
  if (IS_WITHIN && high < line->last) ++high;
  NO_UNROLL for (; low <= high; low += BATCH) offer_batch(line, strip, low, 1, high);
}

// The least offer so far to an output of a strip with a stride of 1.
INLINE Costs least_offer(const Line* line, const Strip* strip, int k) {
  return plus(strip->best[k], all_at(line->weight * (k * k)));
}

INLINE Costs result_of(const Line* line, const Strip* strip, int k) {
  const Costs least = least_offer(line, strip, k);
  return GIVES_TAG ? pick(least < all_at(line->cap), strip->notes[k], all_at(0)) : least;
}

// Searches outwards from a strip with a stride of 1, and says whether it found all winners. What
// cannot win at an end of the strip cannot win further in.
INLINE int search_near(const Line* line, Strip* strip) {
  Sample own[STRIP];
  EACH_OUTPUT own[k] = sample_at(line, on_line(line, strip->first + k));
  Costs any = own[0].cost;
  EACH_OUTPUT any = any | own[k].cost;
  if (!is_any(all_at(0) < any)) {
    EACH_OUTPUT {
      strip->best[k] = all_at(-line->weight * (k * k));
      strip->notes[k] = own[k].tag;
    }
    return 1;
  }
  EACH_OUTPUT offer(line, strip, own[k], k, 0);

  NO_UNROLL for (int steps = 1; steps <= strip->first; steps += BATCH) {
    if (!is_any(all_at(line->weight * (steps * steps) - GIVES_TAG) < strip->best[0])) break;
    if (steps > NEAR) return 0;
    offer_batch(line, strip, strip->first - steps, -1, 0);
  }
  const Position end = strip->first + (STRIP - 1);
  NO_UNROLL for (int steps = 1; steps <= line->last - end; steps += BATCH) {
    if (!is_any(all_at(line->weight * (steps * steps)) < least_offer(line, strip, STRIP - 1)))
      break;
    if (steps > NEAR) return 0;
    offer_batch(line, strip, end + steps, 1, line->last);
  }
  return 1;
}
