/* The IR: a graph of pure values. Equal nodes are one node, so pointers can be compared.
 *
 * There is no order of execution. A loop is a reduction node that binds an index, and each node
 * records the indices that are free in it and the kinds of input that it reads; the emitter places
 * it in the outermost loop that those allow. An index is identified by its slot, and a reduction
 * always binds the lowest slot that its body leaves unused, so equal reductions merge too. */
#ifndef IR_IR_H
#define IR_IR_H

#include "base/arena.h"

#include <stdint.h>

typedef enum {
#define OPERATION(NAME, ...) IR_##NAME,
#define FORM(NAME, operands) IR_##NAME,
#include "ir/operations.def"
#undef OPERATION
#undef FORM
    IR_OP_COUNT
} Op;

typedef enum { TYPE_BOOL, TYPE_INTEGER, TYPE_REAL } Type;

typedef enum {
    SIGNATURE_FORM,
    SIGNATURE_REAL,       /* Reals to a real. */
    SIGNATURE_NUMERIC,    /* Integers to an integer, else reals to a real. */
    SIGNATURE_COMPARISON, /* Numbers to a truth. */
    SIGNATURE_LOGICAL
} Signature;

enum {
    COMMUTES = 1,
    KINKED = 2,         /* Not smooth at points where an optimum can lie. */
    SINGULAR = 4,       /* Can have an infinite value or slope at finite operands. */
    WHOLE = 8,          /* Models see its result as an integer. */
    PERIODIC = 16,      /* Reduces its argument, which vector libraries can get wrong. */
    STANDARD_ONLY = 32, /* Hidden from users' models. */
    BITWISE = 64        /* Takes only integers. */
};

typedef struct {
    const char *label; /* "EXP" */
    const char *name;
    int operands;
    Signature signature;
    unsigned traits;
    const char *spelling;
} OpInfo;

extern const OpInfo op_table[IR_OP_COUNT];

/* What one call of the kernels' random generator gives. */
enum { UNIFORMS_A_CALL = 4 };

/* What a value reads. */
enum { READS_SHARED = 1, READS_PROBLEM = 2, READS_PARAMETERS = 4 };

typedef uint64_t Slots;
#define SLOT(number) ((Slots)1 << (number))
enum { SLOT_COUNT = 64 };

/* In rising order. It reads `slots` more than once. */
#define EACH_SLOT(slot, slots)                                                                     \
    for (int slot = __builtin_ctzg(slots, SLOT_COUNT); slot < SLOT_COUNT;                          \
         slot = __builtin_ctzg((slots) & (~(Slots)1 << slot), SLOT_COUNT))

typedef union {
    double real;
    int64_t integer; /* Truths too. */
} Number;

typedef struct Node {
    Op op;
    Type type;
    union {
        Number value; /* Of a constant. */
        int64_t tag;
    };
    struct Node *operands[3];

    int id; /* Above its operands' ids. */
    int depth;
    unsigned reads;
    Slots free;
    double low, high; /* The range of an integer. */
    const char *hint; /* The user's name for it, if any. */
} Node;

typedef LIST(Node *) Nodes;

/* The evaluator holds a tape whole, so only a kernel can compute a longer one. */
enum { IR_LONGEST_HOST_TAPE = 1 << 25 };
enum { IR_MAX_NODES = 1000000, IR_MAX_DEPTH = 4000 };

typedef struct {
    Arena *arena;
    GHashTable *nodes;
    int count;
    /* Set when a limit is passed. From then on new nodes are placeholders, so passes end quickly,
     * and their results mean nothing. */
    bool is_too_large;
    bool is_patient; /* The evaluator takes on what a device would do faster. */
} Ir;

Ir *ir_create(Arena *arena);

/* The one door: converts operands to the types that `op` takes, folds, and merges. `type` matters
 * only for leaves. */
Node *ir_make(Ir *ir, Op op, Type type, int64_t tag, Node *a, Node *b, Node *c);

Node *ir_real(Ir *ir, double value);
Node *ir_integer(Ir *ir, int64_t value);
Node *ir_bool(Ir *ir, bool value);
Node *ir_unary(Ir *ir, Op op, Node *a);
Node *ir_binary(Ir *ir, Op op, Node *a, Node *b);
Node *ir_ternary(Ir *ir, Op op, Node *a, Node *b, Node *c);
Node *ir_select(Ir *ir, Node *condition, Node *if_true, Node *if_false);
Node *ir_index(Ir *ir, int slot, Node *extent);
/* Item `index` of `count`, found by halving. */
Node *ir_pick(Ir *ir, Node *const *items, int count, Node *index);
Node *ir_pair(Ir *ir, Node *first, Node *second);
/* A variable of the kernel, which changes with the indices that are free in `anchor`. */
Node *ir_variable(Ir *ir, const char *text, Type type, Node *anchor);
/* Only widens: truth to integer to real. */
Node *ir_convert(Ir *ir, Node *node, Type type);
/* `node` with other operands. */
Node *ir_rebuild(Ir *ir, Node *node, Node *const *operands);

/* Reductions where `index` may be null, for a single term. */
Node *ir_sum(Ir *ir, Node *index, Node *body, Node *condition);
Node *ir_any(Ir *ir, Node *index, Node *condition);
Node *ir_is_nan(Ir *ir, Node *node);
Node *ir_is_finite(Ir *ir, Node *node);
Node *ir_is_not_finite(Ir *ir, Node *node);
/* A reduction's value over no elements. */
Number neutral_value(Op reduction, Type type);
Node *ir_neutral(Ir *ir, Op reduction, Type type);
/* The operation that joins two of its elements. */
Op ir_combiner(Op reduction);

/* `node` may be null. */
bool ir_reads_parameters(const Node *node);
bool ir_is_constant(const Node *node, double value);
bool ir_is_reduction(const Node *node);
/* Whether its first operand is an index that it binds in the other two. */
bool ir_binds_index(const Node *node);
bool ir_is_loop(const Node *node);
bool ir_is_state(const Node *node);
/* False for what only holds other nodes together, and so has no value to compute or keep. */
bool ir_is_number(const Node *node);
bool ir_is_annotation(const Node *node);
double ir_constant_value(const Node *node);
int ir_lowest_slot_outside(Slots taken);

#endif
