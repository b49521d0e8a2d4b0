#include "model/spread_results.h"

#include "model/nan_spread.h"

#include <inttypes.h>
#include <math.h>

/* Observations are counted in reals, which in single precision stop at 2^24. */
static Node *whole_count(Ir *ir, Node *count)
{
    Node *const *operands = count->operands;
    if (count->op == IR_ADD)
        return ir_binary(ir, IR_ADD, whole_count(ir, operands[0]), whole_count(ir, operands[1]));
    if (count->op == IR_SUM && ir_is_constant(operands[1], 1))
        return ir_sum(ir, operands[0], ir_integer(ir, 1), operands[2]);
    return ir_unary(ir, IR_TO_INTEGER, count);
}

static void write_product(Ir *ir, Steps *steps, const Product *product, int64_t draws,
                          Node *has_values)
{
    Result single = *product->result;
    single.length /= draws;
    Node *value = ir_convert(ir, product->value, single.is_whole ? TYPE_INTEGER : TYPE_REAL);
    value = without_needless_tests(ir, value);
    Node *nothing = single.is_whole ? ir_integer(ir, 0) : ir_real(ir, NAN), *index = product->index;
    value = is_count(&single) ? whole_count(ir, value) : ir_select(ir, has_values, value, nothing);
    if (!index) {
        put_result(ir, steps, &single, "$0", "$1", value);
        return;
    }
    /* A ragged result is padded to the longest. */
    Node *extent = index->operands[0];
    if (extent->op != IR_CONSTANT) {
        index = ir_index(ir, (int)index->tag, ir_integer(ir, single.length));
        value = ir_substitute(ir, value, product->index, ir_binary(ir, IR_CHECKED, index, extent));
        value = ir_select(ir, ir_binary(ir, IR_LT, index, extent), value, nothing);
    }
    add_store(ir, add_loop(ir, steps, LOOP_PLAIN, index, nullptr),
              arena_printf(ir->arena, "RESULT_START(%s, %" PRId64 ", %" PRId64 ")",
                           single.is_whole ? "long" : "real", single.bytes_before, single.length),
              index, value);
}

Steps spread_results(Model *model, Products products, int64_t draws, Node *is_usable,
                     Node *has_values)
{
    Ir *ir = model->ir;
    Steps steps = {};
    Node *is_invalid = ir_bool(ir, false);
    EACH_ITEM (Product, product, products) {
        if (product->result)
            write_product(ir, &steps, product, draws, has_values);
        if (product->is_invalid)
            is_invalid =
                ir_binary(ir, IR_OR, is_invalid, ir_any(ir, product->index, product->is_invalid));
    }
    add_statement(ir, &steps, "conclude_results(out, $0, $1);", is_usable,
                  ir_unary(ir, IR_NOT, is_invalid), nullptr);
    return steps;
}
