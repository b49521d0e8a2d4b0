#ifndef FRONT_LOWER_STANDARD_H
#define FRONT_LOWER_STANDARD_H

#include "front/ast.h"

/* The standard function of that name, from numbers to a number. Its random numbers are the model's
 * from `first_use` on, and differ for each `index`, which may be null. */
Node *lower_standard_call(const Program *program, Model *model, const char *name,
                          Node *const *arguments, Node *index, int first_use);

#endif
