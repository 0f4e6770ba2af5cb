// A row of a per-label reduction, in the language that C++ and the GPU dialect share. The includer
// defines INLINE, u64, i64, `ones_in`, `zeros_above`, `high_product`, and the type Layout, of which
// AT(field) gives the first word of a field.

// A row is 64-bit words, lowest first within a field; a field that is not wanted has none. From
// the count up to the bounds they are sums, and then maxima, so a row starts as zeros. Only the sum
// of the values has a sign. It comes last, so all the sums add as one long number.
enum {
  kLabelField,  // Its order key.
  kTagField,    // The frame, the channel and the bin.
  kCountField,
  kPositionFields,                       // Along t, z, y and x.
  kProductFields = kPositionFields + 4,  // zz, zy, zx, yy, yx and xx.
  kExitsField = kProductFields + 6,      // A word for each.
  kSquaresField,
  kSumField,
  kBoundFields,                       // For each axis the greatest position, and complement of one.
  kExtremesField = kBoundFields + 4,  // The same for the values' order keys. NaN is all ones.
  kFieldCount
};

#define WORDS_OF(field) (AT((field) + 1) - AT(field))

INLINE int product_field(int a, int b) { return kProductFields + a + b - (a == 1 ? 2 : 1); }

// Samples are given as their bits, with a `width` in bits and a `kind`.
enum { kUnsignedKind, kSignedKind, kFloatKind };

// Floats are added exactly, as whole numbers. Each *bin* of 32 exponents has its own unit, and its
// own row. One bin runs from 2^-12 to 2^20 and holds zero too, so most labels have one row.
// Integers all lie in the first bin.
enum {
  kFirstBin = 1,
  kInfinityBin = 125,
  kNegativeInfinityBin,
  kNanBin,
  kBinBits = 7,
  kExponentOffset = 45
};

INLINE u64 tag_of(u64 frame, u64 channel, int bin) {
  return frame << 32 | channel << kBinBits | (u64)bin;
}

INLINE u64 low_bits(int count) { return ~(u64)0 >> (64 - count); }
INLINE int fraction_bits(int width) { return width == 64 ? 52 : 23; }
INLINE int exponent_bias(int width) { return width == 64 ? 1023 : 127; }
INLINE u64 infinity_bits(int width) { return low_bits(width - 1) ^ low_bits(fraction_bits(width)); }

INLINE int usual_bin(int width, int kind) {
  return kind == kFloatKind ? (exponent_bias(width) + kExponentOffset) >> 5 : kFirstBin;
}

// The power of two that a float counts in.
INLINE int unit_exponent(int bin, int width) {
  return 32 * bin - kExponentOffset - exponent_bias(width) - fraction_bits(width);
}

INLINE int bin_of(u64 bits, int width, int kind) {
  const u64 size = bits & low_bits(width - 1);
  if (kind != kFloatKind || size == 0) return usual_bin(width, kind);
  if (size < infinity_bits(width))
    return ((int)(size >> fraction_bits(width)) + kExponentOffset) >> 5;
  return size > infinity_bits(width) ? kNanBin : size == bits ? kInfinityBin : kNegativeInfinityBin;
}

INLINE u64 order_key(u64 bits, int width, int kind) {
  const u64 top = (u64)1 << (width - 1);
  if (kind == kUnsignedKind) return bits;
  return bits ^ (kind == kFloatKind && bits >= top ? low_bits(width) : top);
}

// A sample in the unit of its bin: `whole` times 2 to the `shift`.
typedef struct {
  i64 whole;
  int shift;
} Term;

INLINE Term term_of(u64 bits, int width, int kind) {
  Term term = {(i64)bits, 0};
  if (kind == kSignedKind) term.whole = (i64)(bits << (64 - width)) >> (64 - width);
  if (kind != kFloatKind) return term;
  const int exponent = (int)((bits & low_bits(width - 1)) >> fraction_bits(width));
  const i64 size =
      (i64)((bits & low_bits(fraction_bits(width))) | (u64)(exponent > 0) << fraction_bits(width));
  term.whole = bits >> (width - 1) != 0 ? -size : size;
  term.shift = ((exponent > 0 ? exponent : 1) + kExponentOffset) & 31;
  return term;
}

INLINE u64 add_word(u64* to, u64 term, u64 carry) {
  const u64 part = term + carry;
  *to += part;
  return (u64)(part < carry) | (u64)(*to < part);
}

INLINE void add_words(u64* to, int words, u64 first, u64 second, u64 third) {
  u64 carry = 0;
  if (words > 0) carry = add_word(to, first, carry);
  if (words > 1) carry = add_word(to + 1, second, carry);
  if (words > 2) carry = add_word(to + 2, third, carry);
  if (words > 3) to[3] += carry;
}

INLINE void add_term(u64* to, int words, Term term, int kind) {
  const i64 above = kind == kUnsignedKind ? 0 : term.whole >> 1 >> (63 - term.shift);
  add_words(to, words, (u64)term.whole << term.shift, (u64)above, (u64)(above >> 63));
}

INLINE void add_square(u64* to, int words, Term term, int width, int kind) {
  const u64 size = kind != kUnsignedKind && term.whole < 0 ? 0 - (u64)term.whole : (u64)term.whole;
  const u64 low = size * size;
  const u64 high = width == 64 ? high_product(size, size) : 0;
  const int shift = 2 * term.shift;
  add_words(to, words, low << shift, high << shift | low >> 1 >> (63 - shift),
            high >> 1 >> (63 - shift));
}

INLINE void raise_to(u64* word, u64 value) { *word = value > *word ? value : *word; }

INLINE void add_extreme(u64* to, u64 bits, int width, int kind) {
  const u64 nan = kind == kFloatKind && (bits & low_bits(width - 1)) > infinity_bits(width)
                      ? low_bits(width)
                      : 0;
  raise_to(to, order_key(bits, width, kind) | nan);
  raise_to(to + 1, (order_key(bits, width, kind) ^ low_bits(width)) | nan);
}

// Those of 64 bits whose number has bit `k` set.
INLINE u64 places_with(int k) { return ~(u64)0 / (((u64)1 << (1 << k)) + 1) << (1 << k); }

INLINE u64 sum_of_places(u64 members) {
  u64 sum = 0;
  UNROLL for (int k = 0; k < 6; ++k) sum += (u64)ones_in(members & places_with(k)) << k;
  return sum;
}

INLINE u64 sum_of_squared_places(u64 members) {
  u64 sum = 0;
  UNROLL for (int k = 0; k < 6; ++k) sum += sum_of_places(members & places_with(k)) << k;
  return sum;
}

// Adds the count and the positions of `members`: up to 64 samples from `start` on, `along` an axis.
INLINE void add_places(u64* row, Layout layout, const i64* start, int along, u64 members) {
  const u64 count = (u64)ones_in(members);
  row[kCountField] += count;
  const u64 steps = AT(kExitsField) > AT(kPositionFields) ? sum_of_places(members) : 0;
  u64 sums[4];
  UNROLL for (int a = 0; a < 4; ++a) {
    sums[a] = (u64)start[a] * count + (a == along ? steps : 0);
    add_words(row + AT(kPositionFields + a), WORDS_OF(kPositionFields + a), sums[a], 0, 0);
  }
  if (AT(kExitsField) > AT(kProductFields)) {
    UNROLL for (int pair = 0; pair < 9; ++pair) {
      const int a = 1 + pair / 3;
      const int b = 1 + pair % 3;
      if (a > b || WORDS_OF(product_field(a, b)) == 0) continue;
      u64* const to = row + AT(product_field(a, b));
      const int words = WORDS_OF(product_field(a, b));
      const int moves_twice = a == along && b == along;
      const u64 fixed = (u64)start[a == along ? b : a];
      const u64 sum = sums[a == along ? a : b] + (moves_twice ? steps : 0);
      add_words(to, words, fixed * sum, high_product(fixed, sum), 0);
      if (moves_twice) add_words(to, words, sum_of_squared_places(members), 0, 0);
    }
  }
  if (AT(kExtremesField) == AT(kBoundFields)) return;
  UNROLL for (int a = 0; a < 4; ++a) {
    if (WORDS_OF(kBoundFields + a) == 0) continue;
    const int last = a == along ? 63 - zeros_above(members) : 0;
    const int first = a == along ? ones_in(~members & (members - 1)) : 0;
    raise_to(row + AT(kBoundFields + a), (u64)(start[a] + last));
    raise_to(row + AT(kBoundFields + a) + 1, ~(u64)(start[a] + first));
  }
}

INLINE u64 mixed(u64 bits) {
  bits = (bits ^ bits >> 32) * 0x9e3779b97f4a7c15UL;
  bits = (bits ^ bits >> 29) * 0xbf58476d1ce4e5b9UL;
  return bits ^ bits >> 32;
}

// Where a label's search begins in a table of 2^`bits` slots, and its step from there. Labels that
// follow each other get slots that do, and never collide.
INLINE u64 first_slot(u64 label, u64 tag, int bits) {
  return label + mixed((label >> bits) + tag * 0x94d049bb133111ebUL);
}
INLINE u64 slot_step(u64 label, u64 tag) { return mixed(label + tag * 0xd6e8feb86659fd93UL) | 1; }
