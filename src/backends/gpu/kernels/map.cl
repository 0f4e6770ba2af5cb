// The map pattern: one batch of runs for each thread.

RUN_TYPE(Out, Out)

INLINE void store_words(GLOBAL void* to, const u32* from, int bytes) {
  const uint4 words = {from[0], from[1], from[2], from[3]};
  const uint2 pair = {words.x, words.y};
  if (bytes == 16) *(GLOBAL uint4*)to = words;
  if (bytes == 8) *(GLOBAL uint2*)to = pair;
  if (bytes == 4) *(GLOBAL u32*)to = words.x;
  if (bytes == 2) *(GLOBAL u16*)to = (u16)words.x;
}

KERNEL {
  BEGIN(c);
  const Position first = (Position)BLOCK * (BATCH * THREADS) + THREAD;
  if (is_whole_batch(c, first)) {
    Run runs[BATCH];
    fetch_batch(c, origin(c), first, runs);
    UNROLL for (int b = 0; b < BATCH; ++b) {
      RunOut results;
      UNROLL for (int i = 0; i < RUN; ++i) evaluate_in_run(c, &runs[b], i, &results.v[i]);
      GLOBAL Out* const target = c->out + runs[b].at.of[OUT];
      if (RUN == 1) *target = results.v[0];
      if (RUN > 1) store_words(target, results.words, RUN * sizeof(Out));
    }
    return;
  }
  NO_UNROLL for (int b = 0; b < BATCH; ++b) {
    NO_UNROLL for (int i = 0; i < run_length(c, first + b * THREADS); ++i) {
      const Offsets at = moved(c, run_start(c, origin(c), first + b * THREADS), DIMS - 1, i);
      Work result;
      evaluate_at(c, at, &result);
      c->out[at.of[OUT]] = result;
    }
  }
}
