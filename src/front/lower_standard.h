#ifndef FRONT_LOWER_STANDARD_H
#define FRONT_LOWER_STANDARD_H

#include "front/ast.h"

/* The standard function of that name, from numbers to a number. Argument k is coordinate k. */
Node *lower_standard_function(const Program *program, Model *model, const char *name);

#endif
