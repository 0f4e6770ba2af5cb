// The arithmetic of `pattern::Recursion`, in the language that vectors and the GPU dialect share.
// The includer defines INLINE, UNROLL, the type Real, REAL(number), IS_DOUBLE, fused(a, b, c), and
// zero_below(a, least), which is 0 where the magnitude of a is less.

// Where its numbers begin.
enum { kGain = 0, kMatrices = 1, kSteady = 9, kForward = 13, kBackward = 17, kNumbers = 21 };

typedef struct {
  Real part[4];
} State;

INLINE State steady_state(const Real* numbers, Real sample) {
  State state;
  UNROLL for (int k = 0; k < 4; ++k) state.part[k] = numbers[kSteady + k] * sample;
  return state;
}

INLINE void absorb(const Real* numbers, State* state, Real sample) {
  const Real gained = numbers[kGain] * sample;
  UNROLL for (int k = 0; k < 4; k += 2) {
    const Real* const m = numbers + kMatrices + 2 * k;
    const Real a = state->part[k];
    const Real b = state->part[k + 1];
    state->part[k] = fused(m[0], a, fused(m[1], b, gained));
    state->part[k + 1] = fused(m[3], b, m[2] * a);
  }
}

INLINE Real respond(const Real* weights, const State* state, Real sum) {
  UNROLL for (int k = 0; k < 4; ++k) sum = fused(weights[k], state->part[k], sum);
  return sum;
}

INLINE void settle(State* state) {
  UNROLL for (int k = 0; k < 4; ++k) {
    state->part[k] = zero_below(state->part[k], REAL(IS_DOUBLE ? 0x1p-1000 : 0x1p-120));
  }
}
