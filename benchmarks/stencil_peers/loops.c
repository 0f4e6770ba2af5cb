// The stencils of stencils.py as loops over a cube of side n, for the compiler to vectorise.

#define INLINE static inline __attribute__((always_inline))

static long clamped(int at, int n) { return at < 0 ? 0 : at < n ? at : n - 1; }

// `r` holds the nine rows around the output's, and `at` the three columns.
INLINE float seven(const float* const* r, const int* at, float f, const float* w) {
  const int x = at[1];
  return (r[1][x] + r[7][x] + r[3][x] + r[5][x] + r[4][at[0]] + r[4][at[2]] + f) * (1.0f / 6);
}

INLINE float twenty_seven(const float* const* r, const int* at, float f, const float* w) {
  float sum = 0;
#pragma GCC unroll 27
  for (int k = 0; k < 27; ++k) sum += w[k] * r[k / 3][at[k % 3]];
  return sum;
}

// Bands of rows keep three planes in the cache.
#define SWEEP(name, formula)                                                                   \
  void name(const float* u, const float* f, const float* restrict w, float* restrict out,      \
            int n) {                                                                           \
    _Pragma("omp parallel for") for (int band = 0; band < n; band += 32) {                     \
      for (int z = 0; z < n; ++z) {                                                            \
        for (int y = band; y < band + 32 && y < n; ++y) {                                      \
          const float* r[9];                                                                   \
          for (int k = 0; k < 9; ++k)                                                          \
            r[k] = u + (clamped(z + k / 3 - 1, n) * n + clamped(y + k % 3 - 1, n)) * n;        \
          const long row = ((long)z * n + y) * n;                                              \
          out[row] = formula(r, (int[]){0, 0, 1}, f[row], w);                                  \
          _Pragma("GCC ivdep") for (int x = 1; x < n - 1; ++x) {                               \
            const int at[] = {x - 1, x, x + 1};                                                \
            out[row + x] = formula(r, at, f[row + x], w);                                      \
          }                                                                                    \
          out[row + n - 1] = formula(r, (int[]){n - 2, n - 1, n - 1}, f[row + n - 1], w);      \
        }                                                                                      \
      }                                                                                        \
    }                                                                                          \
  }

SWEEP(jacobi, seven)
SWEEP(box, twenty_seven)
