/* Runs a program on IR nodes in place of numbers. That checks its types and shapes, inlines its
 * functions, and fills in the model. */
#ifndef FRONT_LOWER_H
#define FRONT_LOWER_H

#include "front/ast.h"

/* `model` brings the batch's inputs, if there is a batch. */
void lower_program(const Program *program, Model *model);

#endif
