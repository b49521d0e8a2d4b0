/* Finds the rows of a long reduction or loop that has free indices. */
#include "plan/flow_jobs.h"

#include "ir/digits.h"
#include "ir/expand.h"
#include "ir/iterate.h"

enum { MOST_ROWS = 1 << 28, MOST_WASTED = 16 };

bool find_rows(KeyFinder *finder, Node *node, Keys *keys)
{
    /* A lone key is worth some waste, since readings through other subscripts then share it. */
    Keys fewest = fewest_keys(finder, node);
    *keys = *keys_of(finder, node);
    if (keys->are_too_many || keys->count > 1 ||
        combinations(keys) > MOST_WASTED * combinations(&fewest))
        *keys = fewest;
    /* Rows then lie in the order in which a flat index reads them. */
    for (int k = 1; k < keys->count; k++)
        for (Node **at = &keys->items[k];
             at > keys->items && digit_stride(at[0]) < digit_stride(at[-1]); at--) {
            Node *later = at[0];
            at[0] = at[-1];
            at[-1] = later;
        }
    return !keys->are_too_many && !keys->reads_lanes && combinations(keys) <= MOST_ROWS &&
           !reads_any_state(node);
}

static Node *hoist_rule(Rewrite *self, Node *node)
{
    Ir *ir = self->ir;
    Keys keys;
    if (!ir_is_reduction(node) || !node->free || node->operands[0]->high < LONGEST_UNROLLED ||
        !find_rows(self->context, node, &keys))
        return rewrite_operands(self, node);
    Node *row = ir_index(ir, SPARE_SLOT, ir_integer(ir, (int64_t)combinations(&keys)));
    Node *placed = rewrite(placing_create(ir, &keys, row), node);
    Node *element = rewrite_operands(self, placed);
    Node *array = ir_array(ir, row, (Nodes){&element, 1});
    array->hint = array->hint ? array->hint : node->hint;
    return ir_element(ir, array, position_of(self, &keys));
}

Rewrite *hoisting_create(Ir *ir)
{
    KeyFinder *finder = NEW(ir->arena, KeyFinder);
    *finder = (KeyFinder){ir, MAX_EXTENT, arena_map(ir->arena)};
    return rewrite_create(ir, hoist_rule, finder);
}
