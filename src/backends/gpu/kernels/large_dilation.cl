// Maxima over a window of any size and shape, which comes in pieces that each lie in one plane. A
// block stages what a piece meets for its tile, and then widens the words in place, level by level,
// into running maxima along x. A chord is two overlapping reads of one level.
//
// `pieces` lists for each: its t, z, y, x, height and number of levels; for each level, by how much
// it widens and its number of chords; for each chord, the two cells that it reads.

#define WARP 32
#define TILE_ROWS (THREADS / TILE_X * WORDS)
#define CELLS ((int)(LOCAL_BYTES / sizeof(Work)))

typedef struct {
  Position along[5];
} Corner;

INLINE void stage_piece(const Context* c, Corner tile, GLOBAL const i32* piece, LOCAL Work* words) {
  const Position t = in_domain(c, 0, tile.along[0] + piece[0]);
  const Position z = in_domain(c, 1, tile.along[1] + piece[1]);
  const Offsets plane =
      moved(c, moved(c, moved(c, origin(c), 4, tile.along[4]), 0, MAX(t, 0)), 1, MAX(z, 0));
  Position columns[PITCH / WARP];
  UNROLL for (int k = 0; k < PITCH / WARP; ++k) {
    columns[k] = in_domain(c, 3, tile.along[3] + piece[3] + THREAD % WARP + k * WARP);
  }
  const Position top = tile.along[2] + piece[2];
  const int rows = TILE_ROWS + piece[4] - 1;
  NO_UNROLL for (int row = THREAD / WARP; row < rows; row += THREADS / WARP) {
    Work staged[PITCH / WARP];
    UNROLL for (int part = 0; part < PACK; ++part) {
      const Position y = in_domain(c, 2, top + row + part * TILE_ROWS);
      const Offsets line = moved(c, plane, 2, IS_OUTSIDE(y) ? 0 : y);
      UNROLL for (int k = 0; k < PITCH / WARP; ++k) {
        const Position x = columns[k];
        const Work inside = loaded(c, fetch_loads(c, moved(c, line, 3, IS_OUTSIDE(x) ? 0 : x)));
        const Work key = IS_OUTSIDE(t | z | y | x) ? OUTSIDE : inside;
        staged[k] = part == 0 ? key : staged[k] | key << part * KEY_BITS;
      }
    }
    UNROLL for (int k = 0; k < PITCH / WARP; ++k) {
      words[row * PITCH + THREAD % WARP + k * WARP] = staged[k];
    }
  }
}

// A batch reads only itself and later ones. What is read past a row's end reaches no chord.
INLINE void widen(LOCAL Work* words, int count, int shift) {
  NO_UNROLL for (int first = 0; first < count; first += BATCH * THREADS) {
    Work wider[BATCH];
    UNROLL for (int k = 0; k < BATCH; ++k) {
      const int cell = first + THREAD + k * THREADS;
      wider[k] = higher(words[cell], words[MIN(cell + shift, CELLS - 1)]);
    }
    BARRIER();
    UNROLL for (int k = 0; k < BATCH; ++k) words[first + THREAD + k * THREADS] = wider[k];
  }
}

KERNEL {
  BEGIN(c);
  LOCAL_MEMORY(Work, words);
  Position block = (Position)BLOCK;
  Corner tile;
  tile.along[4] = take_digit(&block, NUMBER(extent[4]));
  tile.along[3] = take_digit(&block, NUMBER(tiles_x)) * TILE_X;
  tile.along[2] = take_digit(&block, NUMBER(tiles_y)) * TILE_ROWS * PACK;
  tile.along[1] = take_digit(&block, NUMBER(extent[1]));
  tile.along[0] = block;
  const int column = THREAD % TILE_X, row = THREAD / TILE_X * WORDS;
  LOCAL const Work* const own = words + row * PITCH + column;

  Work most[WORDS];
  UNROLL for (int w = 0; w < WORDS; ++w) most[w] = 0;
  GLOBAL const i32* next = c->pieces;
  NO_UNROLL for (Position piece = 0; piece < NUMBER(piece_count); ++piece) {
    BARRIER();
    stage_piece(c, tile, next, words);
    BARRIER();
    const int count = (TILE_ROWS + next[4] - 1) * PITCH, levels = next[5];
    next += 6;
    NO_UNROLL for (int level = 0; level < levels; ++level) {
      const int shift = next[0], chords = next[1];
      next += 2;
      widen(words, shift == 0 ? 0 : count, shift);
      BARRIER();
      for (int chord = 0; chord < chords; ++chord) {
        LOCAL const Work* const left = own + next[2 * chord];
        LOCAL const Work* const right = own + next[2 * chord + 1];
        UNROLL for (int w = 0; w < WORDS; ++w) {
          most[w] = higher(most[w], higher(left[w * PITCH], right[w * PITCH]));
        }
      }
      next += 2 * chords;
    }
  }

  Offsets corner = moved(c, origin(c), 3, column);
  UNROLL for (int dim = 0; dim < 5; ++dim) corner = moved(c, corner, dim, tile.along[dim]);
  UNROLL for (int k = 0; k < PACK * WORDS; ++k) {
    const int y = row + k % WORDS + k / WORDS * TILE_ROWS;
    if (tile.along[2] + y >= NUMBER(extent[2]) || tile.along[3] + column >= NUMBER(extent[3]))
      continue;
    const Offsets at = moved(c, corner, 2, y);
    const Work result = key_in(most[k % WORDS], k / WORDS);
    c->out[at.of[OUT]] = store_hook(c, fetch_stores(c, at), &result);
  }
}
