/* How a value depends on some of the parameters while the others are held. The answers come from
 * the value's form alone, and a form that is not known here counts as the worst case. */
#ifndef MODEL_DEPENDENCE_H
#define MODEL_DEPENDENCE_H

#include "model/model.h"

typedef struct {
    Model *model;
    bool *is_member; /* By a parameter's tag. */
    GHashTable *degrees;
} Subset;

typedef LIST(Parameter *) Members;

Subset subset_of(Model *model, Members members);

typedef enum { DEGREE_CONSTANT, DEGREE_AFFINE, DEGREE_OTHER } Degree;

/* `node` may be null. */
Degree degree_in(const Subset *subset, Node *node);
bool requirements_read(const Subset *subset, const Factor *factor);
bool factor_reads_subset(const Subset *subset, const Factor *factor);

/* A power of one element of a member, times something that reads no member. */
typedef struct {
    Node *element; /* Null if the value has no such form. */
    double power;
} Monomial;

Monomial monomial_in(const Subset *subset, Node *node);
/* `node` with 1 in place of `element`. */
Node *coefficient_of(Ir *ir, Node *node, Node *element);

/* of_data * of_parameters: the first reads no parameter, and the second not the index. */
typedef struct {
    Node *of_data, *of_parameters; /* Null if the value is no such product. */
} Factoring;

Factoring split_product(Ir *ir, Node *node, const Node *index);

#endif
