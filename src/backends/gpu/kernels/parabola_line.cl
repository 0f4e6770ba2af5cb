// What parabolas.inc needs, for a thread that has one line along the last dimension.

#define LINE (DIMS - 1)

typedef Work Cost;
typedef Work Costs;

#define all_at(cost) ((Cost)(cost))
// Outputs past the end of a line may wrap.
#define plus(a, b) ((Cost)((UnsignedCost)(a) + (UnsignedCost)(b)))
#define lesser MIN
#define pick(condition, yes, no) ((condition) ? (yes) : (no))
#define is_any(condition) (condition)

typedef struct {
  const Context* c;
  Offsets start;
  Cost weight, cap;
  Position last;
} Line;

typedef struct {
  Cost cost, tag;
} Sample;

INLINE Sample sample_at(const Line* line, Position position) {
  Work values[RESULTS];
  const Offsets at = moved(line->c, line->start, LINE, position);
  load_hook(line->c, fetch_loads(line->c, at), at, values);
  const Sample sample = {values[0], values[RESULTS - 1]};
  return sample;
}
