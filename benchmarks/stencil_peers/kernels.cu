// The stencils of stencils.py over a cube of side n. A thread walks 32 planes along z, and holds the
// last three in registers.

template <class Formula>
__device__ void sweep(const float* __restrict__ u, float* __restrict__ out, int n, Formula formula) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= n || y >= n) return;
  const auto clamped = [n](int at) { return min(max(at, 0), n - 1); };
  float v[27];
  const auto take = [&](int z) {
#pragma unroll
    for (int k = 0; k < 9; ++k) {
      v[k] = v[k + 9];
      v[k + 9] = v[k + 18];
      v[k + 18] = u[(clamped(z) * n + clamped(y + k / 3 - 1)) * n + clamped(x + k % 3 - 1)];
    }
  };
  const int first = blockIdx.z * 32;
  take(first - 1);
  take(first);
#pragma unroll 8
  for (int z = first; z < min(first + 32, n); ++z) {
    take(z + 1);
    const int at = (z * n + y) * n + x;
    out[at] = formula(v, at);
  }
}

extern "C" __global__ void jacobi(const float* __restrict__ u, const float* __restrict__ f,
                                  const float*, float* __restrict__ out, int n) {
  sweep(u, out, n, [&](const float* v, int at) {
    return (v[4] + v[22] + v[10] + v[16] + v[12] + v[14] + f[at]) * (1.0f / 6);
  });
}

extern "C" __global__ void box(const float* __restrict__ u, const float*,
                               const float* __restrict__ weights, float* __restrict__ out, int n) {
  float w[27];
#pragma unroll
  for (int k = 0; k < 27; ++k) w[k] = weights[k];
  sweep(u, out, n, [&](const float* v, int) {
    float sum = 0;
#pragma unroll
    for (int k = 0; k < 27; ++k) sum += w[k] * v[k];
    return sum;
  });
}
