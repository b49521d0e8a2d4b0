/* Divides the free parameters into the blocks of a Gibbs sweep. A block is drawn exactly only if
 * every factor that reads it has a form that is known to be conjugate. */
#ifndef MODEL_CONJUGACY_H
#define MODEL_CONJUGACY_H

#include "model/dependence.h"

typedef enum {
    BLOCK_NORMAL,
    BLOCK_GAMMA, /* Some power of it is gamma. */
    BLOCK_BETA,
    BLOCK_METROPOLIS
} BlockKind;

typedef struct {
    BlockKind kind;
    Members members;
    Subset subset;
    int size;            /* In elements. */
    bool is_elementwise; /* It is one parameter, whose elements are independent given the rest. */
    bool is_truncated;
    double power; /* Of a gamma block. */
} Block;

typedef LIST(Block) Blocks;

/* In the order of a sweep. The one Metropolis block, if there is one, comes last. */
Blocks find_blocks(Model *model);
/* Whether every free parameter is in an exact block, and none is too large to be drawn quickly. */
bool is_fully_conjugate(Model *model);
/* Such as "beta: multivariate normal". */
const char *describe_block(Arena *arena, const Block *block);
/* A line for each. */
const char *list_blocks(Arena *arena, Blocks blocks);

/* What a normal, lognormal or multivariate normal factor squares for each value of `index`, and its
 * sd. All are null for other factors. */
typedef struct {
    Node *residual, *sd, *index;
} Deviation;

Deviation deviation_of(Ir *ir, const Factor *factor);

/* A factor's part in the density of an element x, which is x^first exp(-second x^power) in a gamma
 * block and x^first (1 - x)^second in a beta block. */
typedef struct {
    Node *first, *second;
    double power;
    Node *element; /* Null if the factor is not conjugate. */
    Node *is_read; /* Elsewhere `first` and `second` are 0. */
} Exponents;

Exponents exponents_of(const Block *block, const Factor *factor);

#endif
