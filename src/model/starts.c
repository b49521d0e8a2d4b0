#include "model/starts.h"

#include <math.h>

typedef struct {
    int count;
    GHashTable *seen;
    double *periods;    /* Of each coordinate: the longest under which the cost reads it. */
    bool *is_read_bare; /* Outside any periodic function. */
} PeriodSearch;

enum { LONGEST_PHASE = 8 };

/* `period` is that of the function whose argument `node` is a term of, or 0. */
static void search_periods(PeriodSearch *search, Node *node, double period, int depth)
{
    if (!ir_reads_parameters(node))
        return;
    Node *a = node->operands[0], *b = node->operands[1];
    if (node->op == IR_COORDINATE) {
        for (int k = (int)fmax(a->low, 0); k <= fmin(a->high, search->count - 1); k++) {
            search->periods[k] = fmax(search->periods[k], period);
            search->is_read_bare[k] |= period == 0;
        }
        return;
    }
    bool is_in_phase = period > 0 && depth < LONGEST_PHASE;
    if (is_in_phase && (node->op == IR_ADD || node->op == IR_SUB || node->op == IR_NEG)) {
        search_periods(search, a, period, depth + 1);
        search_periods(search, b, period, depth + 1);
    } else if (is_in_phase && node->op == IR_MUL &&
               (a->op == IR_CONSTANT || b->op == IR_CONSTANT)) {
        double rate = fabs(ir_constant_value(a->op == IR_CONSTANT ? a : b));
        search_periods(search, a->op == IR_CONSTANT ? b : a, period / rate, depth + 1);
    } else if (g_hash_table_add(search->seen, node)) {
        bool is_modulo = node->op == IR_MOD && b->op == IR_CONSTANT;
        double own = op_table[node->op].traits & PERIODIC ? 2 * G_PI
                     : is_modulo                          ? fabs(ir_constant_value(b))
                                                          : 0;
        for (int k = 0; k < 3; k++)
            search_periods(search, node->operands[k], k ? 0 : own, 0);
    }
}

static PeriodSearch find_periods(Model *model)
{
    Factors factors = decode_factors(model, SCALE_WHILE_FITTING);
    int count = model->free_count;
    PeriodSearch search = {count, arena_map(model->arena), NEW_ARRAY(model->arena, double, count),
                           NEW_ARRAY(model->arena, bool, count)};
    EACH_ITEM (Factor, factor, factors)
        search_periods(&search, factor->log_density, 0, 0);
    return search;
}

/* The period that all of the parameter's elements have, or 0. */
static double period_of(const PeriodSearch *search, const Parameter *parameter)
{
    double period = 0;
    for (int64_t element = 0; element < shape_length(&parameter->shape); element++) {
        int64_t k = parameter->position + element;
        if ((search->is_read_bare[k] && !parameter->wrapped) ||
            (element && search->periods[k] != period))
            return 0;
        period = search->periods[k];
    }
    return period;
}

static bool names_its_starts(Model *model)
{
    EACH_ITEM (Parameter, parameter, model->parameters)
        if (parameter->role == ROLE_FREE && parameter->start &&
            ir_contains(model->ir, parameter->start, IR_START_NUMBER, ANY_TAG))
            return true;
    return false;
}

static Steps later_start(Model *model)
{
    Ir *ir = model->ir;
    Steps steps = {};
    PeriodSearch search = find_periods(model);
    Rewrite *starting = later_starting_create(model);
    EACH_ITEM (Parameter, parameter, model->parameters) {
        if (parameter->role != ROLE_FREE)
            continue;
        Node *position = coordinate_position(ir, parameter);
        Steps *body = add_loop(ir, &steps, LOOP_PLAIN, parameter->shape.index, nullptr);
        add_statement(ir, body, arena_printf(ir->arena, "x[$0] = $1; /* %s */", parameter->name),
                      position, encoded_start(model, parameter, starting), nullptr);
        add_statement(ir, body, "periods[$0] = $1;", position,
                      ir_real(ir, period_of(&search, parameter)), nullptr);
    }
    return steps;
}

void add_later_starts(Model *model, Interface *interface, unsigned wanted)
{
    if (wanted > MAX_STARTS)
        fail(model->diagnostics, (Span){}, nullptr, "a fit can have at most %d starts", MAX_STARTS);
    int count = wanted ? (int)wanted : MAX(model->starts, 1);
    interface_set(model->arena, interface, "STARTS", count);
    if (count == 1)
        return;
    interface->triangles += 2;
    interface_set(model->arena, interface, "NAMED_STARTS",
                  !names_its_starts(model) ? 1
                  : model->starts          ? model->starts
                                           : count);
    interface_add(model, interface,
                  "A later start before it is scattered, and each angle's period.",
                  "void model_later_start(const Problem *problem, long start_number, real *x, "
                  "real *periods)",
                  later_start(model), false);
}
