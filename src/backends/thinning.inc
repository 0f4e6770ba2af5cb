// Which voxels a step of thinning takes (see graph/operators/thinning.hpp), for a word of them at
// once, in the language that C++ and the GPU dialect share. The includer defines INLINE, UNROLL and
// the unsigned type Bits.
//
// `near` has a word for each of the 27 neighbours' numbers. A voxel is *simple* if taking it
// changes no object, tunnel or cavity. Its *open* faces, edges and corners are those that no other
// member touches; it is simple exactly if they form one patch without holes.

// From a voxel's number to that of the neighbour on a side: -z, +z, -y, +y, -x or +x.
INLINE int towards(int side) { return (side < 2 ? 9 : side < 4 ? 3 : 1) * (side % 2 * 2 - 1); }

// Whether a step of peeling can find a side open that was not when the cycle began.
INLINE int looks_back(int step) { return step >= 2; }

// Calling `side` up, a voxel with an open top goes if it has two neighbours or more, and either
//  - stands on one, and nothing overhangs it: an edge neighbour above has one below it, and a
//  corner
//    neighbour above has that or a face neighbour beside that. The open patch is then a fan around
//    the top; or
//  - has nothing above, and leans on an edge neighbour below that touches all its others, or on two
//    such that touch each other, with nothing in the quarter that faces away from both.
// No voxel that these conditions need can go in the same step. So each voxel that goes is simple
// whichever others have gone, and taking all at once is the same as taking them one by one.
INLINE Bits peels(const Bits* near, int side) {
  const Bits* const level = near + 13;
  const Bits* const above = level + towards(side);
  const Bits* const below = level - towards(side);
  Bits covered = {0}, overhung = {0}, flanked = {0}, leans = {0};
#define BESIDE(step) (level[step] | below[step])
  int ahead = towards((side + 2) % 6);
  int left = towards((side + 4) % 6);
  UNROLL for (int turn = 0; turn < 4; ++turn) {
    const int corner = ahead + left;
    covered |= above[ahead] | above[corner];
    overhung |= above[ahead] & ~level[ahead];
    overhung |= above[corner] & ~(level[corner] | level[ahead] | level[left]);
    flanked |= BESIDE(ahead) | BESIDE(corner);
    const Bits others =
        level[ahead] | BESIDE(left) | BESIDE(-left) | BESIDE(corner) | BESIDE(ahead - left);
    leans |= below[ahead] & ~(BESIDE(-ahead) | BESIDE(-corner)) &
             ((others & ~BESIDE(left - ahead)) | (below[left] & ~BESIDE(-left)));
    const int behind = -ahead;
    ahead = left;
    left = behind;
  }
#undef BESIDE
  return *level & ~*above & ((*below & flanked & ~overhung) | (leans & ~covered));
}

// A count modulo 8 at each bit.
typedef struct {
  Bits ones, twos, fours;
} Count;

INLINE void count_two(Count* count, Bits a, Bits b) {
  const Bits carry = (a & b) | (count->ones & (a | b));
  count->ones ^= a ^ b;
  count->fours ^= count->twos & carry;
  count->twos ^= carry;
}

// The open parts form one patch if open edges link all open faces, and it then has no holes if its
// Euler characteristic, faces - edges + corners, is 1.
INLINE Bits is_simple(const Bits* near) {
  const Bits none = {0};
  Bits faces[6];
  Bits edges[6][6];
  UNROLL for (int b = 0; b < 6; ++b) {
    faces[b] = ~near[13 + towards(b)];
    UNROLL for (int a = 0; a < b; ++a) {
      edges[a][b] = none;
      if (a / 2 != b / 2) edges[a][b] = faces[a] & faces[b] & ~near[13 + towards(a) + towards(b)];
    }
  }
  // Closed edges are counted in place of open ones, which adds 12.
  Count count = {none, none, none};
  UNROLL for (int a = 0; a < 6; a += 2) count_two(&count, faces[a], faces[a + 1]);
  UNROLL for (int k = 0; k < 4; ++k) {
    const int z = k / 2, y = 2 + k % 2;
    const int edge = 13 + towards(z) + towards(y);
    count_two(&count, edges[z][y] & edges[z][4] & edges[y][4] & ~near[edge - 1],
              edges[z][y] & edges[z][5] & edges[y][5] & ~near[edge + 1]);
    count_two(&count, ~edges[k][4], ~edges[k][5]);
    if (k < 2) count_two(&count, ~edges[k][2], ~edges[k][3]);
  }
  // Each face in turn hands its links on to later ones. One that has none is the last of a patch.
  Bits several = none, one = none;
  UNROLL for (int a = 0; a < 6; ++a) {
    Bits is_last = faces[a];
    UNROLL for (int b = a + 1; b < 6; ++b) {
      is_last &= ~edges[a][b];
      UNROLL for (int k = b + 1; k < 6; ++k) edges[b][k] |= edges[a][b] & edges[a][k];
    }
    several |= one & is_last;
    one |= is_last;
  }
  return ~several & count.ones & ~count.twos & count.fours;
}

// The bits zyx of the positions that a step of finishing looks at. No two of them are neighbours.
INLINE int parities_of(int step) { return step ^ step >> 1; }

INLINE Bits finishes(const Bits* near) {
  Bits several = {0}, one = {0};
  UNROLL for (int k = 0; k < 13; ++k) {
    several |= (near[k] & near[26 - k]) | (one & (near[k] | near[26 - k]));
    one |= near[k] | near[26 - k];
  }
  return near[13] & several & is_simple(near);
}
