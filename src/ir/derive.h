/* Automatic differentiation, from IR to IR. */
#ifndef IR_DERIVE_H
#define IR_DERIVE_H

#include "ir/ir.h"

enum { MAX_TERM_LOOPS = 16, FIRST_DERIVATIVE_SLOT = 32 };

/* A gradient is sparse: each term adds `value` to element `position`, once for each combination of
 * its loops' indices. Loops are listed innermost first. */
typedef struct {
    Node *position;
    Node *value;
    Node *loops[MAX_TERM_LOOPS];
    int loop_count;
} Term;

typedef LIST(Term) Terms;

/* The indices that decide which elements a term adds to. */
Slots term_placement(const Term *term);
/* Whether it adds to one element, which the compiler knows. */
bool term_is_placed(const Term *term);

typedef struct Derivation Derivation;

/* `variable` is IR_COORDINATE, or IR_ARGUMENT, whose tag is then the position. Values that came
 * from a derivation of order 1 are differentiated again by one of order 2. */
Derivation *derivation_create(Ir *ir, Op variable, int order);
/* A caller that sweeps in reverse can treat a sum or a tape without free indices as variables of
 * its own. Given the node and its terms, a cut returns the position of the first of those, or null.
 */
typedef Node *Cut(void *context, Node *node, Terms terms);
void derivation_set_cut(Derivation *derivation, Cut *cut, void *context);
Terms derive(Derivation *derivation, Node *node);

#endif
