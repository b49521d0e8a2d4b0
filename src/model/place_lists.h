/* What accumulate.c shares with place_lists.c, which adds up terms whose places the host lists. */
#ifndef MODEL_PLACE_LISTS_H
#define MODEL_PLACE_LISTS_H

#include "model/model.h"

/* A term's value is 0 unless all its guards hold. */
typedef struct {
    Nodes guards;
    Node *value;
} Guarded;

/* A term, summed over the loops that do not move it. */
typedef struct {
    Node *position;
    Guarded guarded;
    Nodes loops; /* Innermost first. */
    double count;
    Node *column; /* If it is set, `position` is of a row, which this loop runs along. */
} Moving;

typedef LIST(Moving) Movings;

bool reads_index(const Node *guard, const Node *index);
/* Removes the guards of one kind, and returns their conjunction. */
Node *take_guards(Ir *ir, Guarded *guarded, bool (*is_taken)(const Node *, const Node *),
                  const Node *index);
Node *with_guards(Ir *ir, Guarded guarded);
/* `value`, a function of `loop`, at the places from `first` on. */
Node *shifted(Ir *ir, Node *value, Node *loop, int64_t first, Node *index);

/* The sum of those whose position is `index`. */
Node *read_through_lists(Model *model, Movings terms, Node *index);

#endif
