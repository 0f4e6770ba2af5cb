// What the kernels of grey reconstruction share. Samples lie in a lattice (core/lattice.hpp).
//
// A sample's limit only falls, to bounds on its result, and in the end is the result. Samples are
// joined into *groups* in Boruvka's rounds: each group finds its highest way out, to a neighbour or
// by a seed, and joins what lies there. No sample of the group can get more than that way carries,
// so their limits fall to it. A sample's label is the place of its group's root, or SETTLED. A
// round at least halves the number of groups, however long the paths are.
//
// A block has a region of REGION places, and a list of those that are *open*: not yet settled.

#define SETTLED 0u
#define FIRST_PLACE ((u32)c->a->margin + (u32)BLOCK * REGION)
#define OWN_LIST (c->lists + (u32)BLOCK * REGION)
