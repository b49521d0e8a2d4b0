/* Whether kernels that were compiled for one batch are just those that another would get. */
#include "api/internal.h"

#include <string.h>

static bool are_inputs_alike(const BoundInput *bound, const BoundInput *other)
{
    const Input *a = &bound->input, *b = &other->input;
    return !strcmp(a->name, b->name) && bound->type == other->type && a->is_start == b->is_start &&
           a->is_shared == b->is_shared && a->is_ragged == b->is_ragged &&
           a->is_integral == b->is_integral && a->may_miss == b->may_miss &&
           a->labels == b->labels && a->is_transposed == b->is_transposed && a->rank == b->rank &&
           a->draws == b->draws && !memcmp(a->shape, b->shape, sizeof a->shape) &&
           (!a->is_shared ||
            !memcmp(bound->values, other->values, (size_t)a->length * sizeof *bound->values));
}

bool batches_are_alike(const BoundBatch *a, const BoundBatch *b)
{
    bool are_alike = a->inputs.count == b->inputs.count && a->row_count == b->row_count &&
                     a->columns.problem_count == b->columns.problem_count &&
                     a->count_before_masking == b->count_before_masking &&
                     !memcmp(a->draw_axes, b->draw_axes, sizeof a->draw_axes);
    for (int k = 0; are_alike && k < a->inputs.count; k++)
        are_alike = are_inputs_alike(&a->inputs.items[k], &b->inputs.items[k]);
    for (size_t k = 0; are_alike && k < a->columns.column_count; k++)
        are_alike =
            (a->columns.columns[k].input.scale == 0) == (b->columns.columns[k].input.scale == 0);
    return are_alike;
}
