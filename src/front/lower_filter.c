/* Lowers the caller's filter on observations (`--where`). */
#include "front/lowering.h"

bool has_filtered_axes(Lowering *lowering, const Statement *data)
{
    const Program *program = lowering->program;
    if (data->items.count < program->filter_rank)
        return false;
    Exprs filtered = program->filtered->declaration->items;
    for (int axis = 0; axis < program->filter_rank; axis++)
        if (!is_same_size(data->items.items[axis], filtered.items[axis]))
            return false;
    return true;
}

Value *lower_filter(Lowering *lowering)
{
    const Program *program = lowering->program;
    Ir *ir = lowering->ir;
    Node *indices[MAX_RANK];
    const Value *part = lowering->values[program->filtered->id];
    for (int axis = 0; axis < program->filter_rank; axis++, part = part->element) {
        indices[axis] = open_index(lowering, value_extent(part), program->filter->span);
        if (program->filter_indices.count)
            bind_scalar(lowering, program->filter_indices.items[axis], indices[axis]);
    }
    EACH_ITEM (Symbol *, item, program->symbols) {
        Value **value = &lowering->values[(*item)->id];
        if ((*item)->kind == SYMBOL_DATA && !program->filter_indices.count &&
            has_filtered_axes(lowering, (*item)->declaration))
            for (int axis = 0; axis < program->filter_rank; axis++)
                *value = value_at(ir, *value, indices[axis]);
    }
    Value *filter = value_scalar(ir, lower_condition(lowering, program->filter));
    return value_nested(ir, indices, program->filter_rank, filter);
}

void require_filtered_factor(const Program *program, Model *model)
{
    EACH_ITEM (Factor, factor, model->factors)
        if (ir_contains(model->ir, factor->log_density, IR_KEPT_IF, program->filter_rank) ||
            ir_contains(model->ir, factor->condition, IR_KEPT_IF, program->filter_rank))
            return;
    fail(model->diagnostics, program->filter->span,
         "declare it with the same size as the observations",
         "this filter would leave nothing out: what is fitted has no data of the shape of `%s`",
         program->filtered->name);
}
