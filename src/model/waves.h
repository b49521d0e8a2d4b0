/* White noise that only feeds `circulant_sqrt` is sampled by its waves: its Hartley transform,
 * scaled to be a rotation. The prior stays as it is, and each gradient needs two transforms fewer.
 * A smooth field's data also inform few waves, which a diagonal mass matrix can then single out. */
#ifndef MODEL_WAVES_H
#define MODEL_WAVES_H

#include "model/model.h"

/* Sets `waves` for each such parameter. */
void choose_waves(Model *model);

/* The parameter's element at `offset`, from `coordinate`, which is a function of its index. */
Node *rotated(Ir *ir, const Parameter *parameter, Node *coordinate, Node *offset);
/* The parameter whose waves `node` reads, or null. */
const Parameter *waves_read_by(const Model *model, const Node *node);

#endif
