/* The thin imperative layer over the IR: a routine is an OpenCL C function whose statements hand
 * values to the solvers' library. */
#ifndef IR_ROUTINE_H
#define IR_ROUTINE_H

#include "ir/derive.h"
#include "ir/rewrite.h"

/* From here, a loop is worth the sums of a whole team. */
enum { LONG_LOOP = 4096 };

typedef enum {
    LOOP_PLAIN, /* Every member of the team runs all of it. */
    LOOP_LANES, /* The same, a vector of elements at a time. */
    LOOP_TEAM,  /* The members share it out. */
    LOOP_ROWS,  /* The same, for the rows of runtime/kernels/tiles.cl. */
    LOOP_WIDE   /* They share it out, and each takes a vector of elements at a time. */
} LoopKind;

/* See add_store and add_home. */
typedef enum { EFFECT_TEXT, EFFECT_STORE, EFFECT_HOME } Effect;

typedef struct Step Step;
typedef LIST(Step *) Steps;

/* A statement, in which $0, $1 and $2 stand for the operands. Or, without text, a loop over `index`
 * where `condition` holds. */
struct Step {
    const char *text;
    Node *operands[3];
    Effect effect;

    LoopKind kind;
    Node *index, *condition;
    Steps body;
    /* In place of the kind's: $0 is the counter, and $1 how often to unroll. */
    const char *opening;
};

typedef struct {
    const char *comment, *header;
    Steps steps;
    bool is_hot; /* Called at every iteration. */
} Routine;

void add_statement(Ir *ir, Steps *steps, const char *text, Node *a, Node *b, Node *c);
/* Sets an element of `array`, which is the text of a pointer to global reals or longs. */
void add_store(Ir *ir, Steps *steps, const char *array, Node *offset, Node *value);
/* Runs a loop, with this tape kept from `offset` in such an array. */
void add_home(Ir *ir, Steps *steps, const char *array, Node *offset, Node *tape);
/* Returns the loop's body. Without an index, it is an `if`; `condition` may be null. */
Steps *add_loop(Ir *ir, Steps *steps, LoopKind kind, Node *index, Node *condition);
/* Returns the body of the innermost of the term's loops. */
Steps *add_term_loops(Ir *ir, Steps *steps, const Term *term);
void add_steps(Ir *ir, Steps *steps, Steps more);
Steps returning(Ir *ir, Node *value);
/* Rewrites every node in them, in place. */
void rewrite_steps(Rewrite *self, Steps steps);
/* The same, on a copy. */
Steps rewritten_steps(Rewrite *self, Steps steps);

/* Whether a loop over `index`, which may be null, can be that long. */
bool is_long_loop(const Node *index);
/* Whether the emitter runs this reduction as a LOOP_WIDE. */
bool is_wide_reduction(const Node *node);

#endif
