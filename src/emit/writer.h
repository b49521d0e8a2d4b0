/* What the emitter's parts share while they write one routine. */
#ifndef EMIT_WRITER_H
#define EMIT_WRITER_H

#include "emit/emit.h"

#define TEXT(...) arena_printf(writer->arena, __VA_ARGS__)

/* A loop, an `if`, or the routine itself. Its text joins its parent's when it closes, so a value
 * that is lifted out of it lands before it. */
typedef struct Scope {
    struct Scope *parent;
    const Node *index; /* That it binds, if it is a loop. */
    const char *counter, *extent;
    bool is_vector;
    bool is_abreast; /* The routine's lanes are problems. */
    bool is_divided; /* Among a team's members or lanes, as it or a loop around it may be. */
    const char **states,
        **tapes; /* The variables of an `iterate`, and the arrays that keep them. */
    int depth;
    GString *text;
    GHashTable *names; /* Of the nodes computed here. */
    Nodes reductions;  /* That will be computed here. */
} Scope;

typedef struct {
    Ir *ir;
    Arena *arena;
    const Emission *emission;
    GHashTable *uses;        /* How often each node is an operand. */
    GHashTable *in_progress; /* The reductions whose loops are open. */
    GHashTable *homes;       /* From a tape to the step that says where it is kept. */
    GHashTable *calls;       /* Abreast: from a random number's tag to what its latest call gave. */
    bool has_no_team;        /* One work-item runs each reduction, an element at a time. */
    int name_count;
    int64_t private_tape_bytes, scratch_tape_bytes;
} Writer;

/* OpenCL text, and how tightly it binds. */
typedef enum { BINDS_LOOSELY, BINDS_AS_SUM, BINDS_AS_PRODUCT, BINDS_TIGHTLY } Binding;

typedef struct {
    const char *text;
    Binding binding;
} Code;

/* schedule.c */
void write_routine(const Emission *emission, const Routine *routine, GString *out);
/* The inside of a function, for a work-item that has no team. */
typedef struct {
    const char *text;
    int64_t tape_bytes;
} Body;
Body write_serial_steps(const Emission *emission, Steps steps);
/* Computes `node` in the outermost scope that can, unless that has been done. */
Code write_value(Writer *writer, Scope *scope, Node *node);
const Scope *binder_of(const Scope *scope, int64_t slot);
bool is_vector(const Scope *scope, const Node *node);

/* How often a loop in `scope` runs, for its longest lane. */
const char *write_extent(Writer *writer, Scope *scope, Node *extent);
void write_line(Scope *scope, const char *format, ...) G_GNUC_PRINTF(2, 3);
Scope *open_scope(Writer *writer, Scope *parent, const Node *index);
void close_scope(Scope *scope, const char *opening);
/* The outermost scope, from this one out, that binds all of the node's indices. */
Scope *home_of(Scope *scope, const Node *node);
Scope *open_loop(Writer *writer, Scope *parent, Node *index, LoopKind kind);
void close_loop(Writer *writer, Scope *loop, LoopKind kind);
const char *new_name(Writer *writer, const char *hint, const char *otherwise);
/* Notes the reductions under `node` that belong in `scope`. `inner` are the slots bound between. */
void find_reductions(Writer *writer, Scope *scope, Node *node, Slots inner, GHashTable *seen);

/* reductions.c */
Nodes loop_mates(Writer *writer, Scope *scope, const Node *reduction);
/* Adds the reductions to an open loop, and closes it. */
void finish_loop(Writer *writer, Scope *loop, Nodes mates, LoopKind kind);
/* Writes loops of its kind, each with all that is ready for it, until it has been in one. */
const char *write_reduction(Writer *writer, Scope *scope, Node *node);

/* totals.c */
typedef struct {
    Node *node;
    bool is_vector;
    const char *total, *position; /* The second only for argmin and argmax. */
    const char *condition, *element;
} Accumulator;

/* For the reductions that share one loop in `scope`. */
LoopKind kind_of_reduction(const Writer *writer, const Scope *scope, Nodes mates);
/* At the end of an open loop's body: keeps long sums of floats accurate. */
void sum_in_blocks(Writer *writer, Scope *loop, Accumulator *accumulators, int count);
/* After the loop: joins the parts of lanes and members, and names each reduction in `scope`. */
void name_totals(Writer *writer, Scope *scope, const Accumulator *accumulators, int count,
                 LoopKind kind);

/* rounds.c: names every part's final value and tape in `scope`. */
void write_rounds(Writer *writer, Scope *scope, Node *iterate);
/* From an array of vectors, in which each lane reads only itself. */
const char *spell_own_element(Writer *writer, Scope *scope, Type type, const char *array,
                              Node *position);
/* For IR_ELEMENT and IR_EARLIER. */
Code spell_history(Writer *writer, Scope *scope, Node *node);

/* abreast.c */
/* A field of each lane's Problem or, with an offset, an element of it. */
const char *spell_of_lanes(Writer *writer, Scope *scope, const Node *node, const char *field,
                           Node *offset);
const char *spell_uniforms_of_lanes(Writer *writer, Scope *scope, Node *node);
void write_for_each_lane(Writer *writer, Scope *scope, const Step *step);

/* flows.c */
void write_flows(const Emission *emission, GString *out);

/* spell.c */
Code spell(Writer *writer, Scope *scope, Node *node);
/* An element of `array`, or a vector of them, which is read from `source`: IR_TABLE and so on. */
Code spell_load(Writer *writer, Scope *scope, Op source, Type type, const char *array,
                Node *offset);
const char *spell_store(Writer *writer, Scope *scope, const Step *store);
/* `node` as a vector if `as_vector`, whether or not it varies. */
Code write_as(Writer *writer, Scope *scope, Node *node, bool as_vector);
const char *spell_type(const Node *node, bool as_vector);
/* A C name that recalls `hint`, which may be any text, and ends in `number`. */
const char *spell_name(Arena *arena, const char *hint, const char *otherwise, int64_t number);
/* Puts the operands in place of $0, $1 and $2. */
const char *fill_in(Arena *arena, const char *pattern, const char *const *operands);
const char *spell_choice(Writer *writer, const char *condition, bool is_mask, Type type,
                         const char *if_true, const char *if_false);

#endif
