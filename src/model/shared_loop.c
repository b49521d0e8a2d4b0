#include "model/shared_loop.h"

#include "model/model.h"

Steps *add_shared_loop(Ir *ir, Steps *steps, const char *macro, Node *index)
{
    const char *extent = arena_printf(ir->arena, "extent%d", steps->count);
    Node *length = ir_binary(ir, IR_MIN, index->operands[0], ir_integer(ir, MAX_EXTENT));
    add_statement(ir, steps, arena_printf(ir->arena, "const int %s = $0;", extent),
                  ir_binary(ir, IR_MAX, length, ir_integer(ir, 0)), nullptr, nullptr);
    Steps *body = add_loop(ir, steps, LOOP_TEAM, index, nullptr);
    steps->items[steps->count - 1]->opening = arena_printf(ir->arena, "%s ($0, %s)", macro, extent);
    return body;
}
