// Resampling along the one dimension ALONG, with any number of taps: a thread for each result.
// `firsts` and `weights` are as in sampling.cl, for that dimension alone.

#define AT_ONCE 8

KERNEL {
  BEGIN(c);
  Position number = (Position)BLOCK * THREADS + THREAD;
  Offsets base = origin(c);
  Position own = 0;
  UNROLL for (int dim = DIMS - 1; dim >= 0; --dim) {
    const Position position = take_digit(&number, NUMBER(extent[dim]));
    if (dim == ALONG) own = position;
    if (dim != ALONG) base = moved(c, base, dim, position);
  }
  if (number > 0) return;

  const Position first = (Position)c->firsts[own];
  const Position taps = first < 0 ? 0 : NUMBER(taps);
  Work sum = first < 0 ? OUTSIDE : (Work)-0.0f;
  NO_UNROLL for (Position done = 0; done < taps; done += AT_ONCE) {
    Samples samples[AT_ONCE];
    Work weights[AT_ONCE];
    UNROLL for (int k = 0; k < AT_ONCE; ++k) {
      const Position tap = MIN(done + k, taps - 1);
      samples[k] = fetch_loads(c, moved(c, base, ALONG, first + tap));
      weights[k] = c->weights[tap * NUMBER(extent[ALONG]) + own];
    }
    UNROLL for (int k = 0; k < AT_ONCE; ++k) {
      const Work more = WORK_FMA(weights[k], loaded(c, samples[k]), sum);
      sum = done + k < taps && weights[k] != 0 ? more : sum;
    }
  }
  const Offsets at = moved(c, base, ALONG, own);
  c->out[at.of[OUT]] = store_hook(c, fetch_stores(c, at), &sum);
}
