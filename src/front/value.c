#include "front/value.h"

static Value *new_value(Ir *ir, Value fields)
{
    Value *value = NEW(ir->arena, Value);
    *value = fields;
    return value;
}

Value *value_scalar(Ir *ir, Node *node)
{
    return new_value(ir, (Value){VALUE_SCALAR, node, .free = node->free, .size = 1});
}

Value *value_array(Ir *ir, Node *index, Value *element)
{
    return new_value(ir, (Value){VALUE_ARRAY, index, element,
                                 .free = (element->free | index->free) & ~SLOT(index->tag),
                                 .size = element->size + 1});
}

Value *value_nested(Ir *ir, Node *const *indices, int rank, Value *element)
{
    for (int axis = rank; axis-- > 0;)
        element = value_array(ir, indices[axis], element);
    return element;
}

Value *value_tuple(Ir *ir, Value **items, int count)
{
    Value *tuple = new_value(ir, (Value){VALUE_TUPLE, .items = {items, count}, .size = 1});
    for (int k = 0; k < count; k++) {
        tuple->free |= items[k]->free;
        tuple->size += items[k]->size;
    }
    return tuple;
}

Node *value_extent(const Value *array)
{
    return array->node->operands[0];
}

int value_rank(const Value *value)
{
    return value->kind == VALUE_ARRAY ? 1 + value_rank(value->element) : 0;
}

const Value *value_innermost(const Value *value)
{
    return value->kind == VALUE_ARRAY ? value_innermost(value->element) : value;
}

const char *value_description(const Value *value)
{
    if (value->kind == VALUE_SCALAR)
        return value->node->type == TYPE_BOOL ? "a condition" : "a number";
    return value->kind == VALUE_ARRAY ? "an array" : "a tuple";
}

static Value *substitute(Ir *ir, Value *value, const Bindings *bindings)
{
    if (!(value->free & bindings->slots))
        return value;
    if (value->kind == VALUE_SCALAR)
        return value_scalar(ir, ir_substitute_all(ir, value->node, bindings));
    if (value->kind == VALUE_TUPLE) {
        Value **items = NEW_ARRAY(ir->arena, Value *, value->items.count);
        for (int k = 0; k < value->items.count; k++)
            items[k] = substitute(ir, value->items.items[k], bindings);
        return value_tuple(ir, items, value->items.count);
    }
    int slot = ir_lowest_slot_outside(bindings_free_after(bindings, value->free));
    Node *index = ir_index(ir, slot, ir_substitute_all(ir, value_extent(value), bindings));
    Bindings inside = *bindings;
    bindings_set(&inside, value->node, index);
    return value_array(ir, index, substitute(ir, value->element, &inside));
}

Value *value_at(Ir *ir, Value *array, Node *position)
{
    if (position == array->node)
        return array->element;
    Bindings bindings = {};
    bindings_set(&bindings, array->node, position);
    return substitute(ir, array->element, &bindings);
}

bool extents_differ(const Node *a, const Node *b)
{
    return a != b && a->op == IR_CONSTANT && b->op == IR_CONSTANT;
}

Value *value_select(Ir *ir, Node *condition, Value *if_true, Value *if_false)
{
    if (if_true->kind != if_false->kind || if_true->items.count != if_false->items.count)
        return nullptr;
    if (if_true->kind == VALUE_SCALAR)
        return value_scalar(ir, ir_select(ir, condition, if_true->node, if_false->node));
    if (if_true->kind == VALUE_TUPLE) {
        Value **items = NEW_ARRAY(ir->arena, Value *, if_true->items.count);
        for (int k = 0; k < if_true->items.count; k++) {
            items[k] =
                value_select(ir, condition, if_true->items.items[k], if_false->items.items[k]);
            if (!items[k])
                return nullptr;
        }
        return value_tuple(ir, items, if_true->items.count);
    }
    if (extents_differ(value_extent(if_true), value_extent(if_false)))
        return nullptr;
    int slot = ir_lowest_slot_outside(condition->free | if_true->free | if_false->free);
    Node *index = ir_index(ir, slot, value_extent(if_true));
    Node *other = ir_binary(ir, IR_CHECKED, index, value_extent(if_false));
    Value *element =
        value_select(ir, condition, value_at(ir, if_true, index), value_at(ir, if_false, other));
    return element ? value_array(ir, index, element) : nullptr;
}
