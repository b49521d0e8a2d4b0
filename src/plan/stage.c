/* Moves each value to the outermost stage that can compute it: once a run (tables.c), once a
 * problem, or once for each of a problem's observations. What is left runs at each evaluation, and
 * the emitter lifts it out of the loops that it does not depend on. */
#include "plan/tables.h"

#include "ir/expand.h"
#include "plan/arrays.h"
#include "plan/loop_joining.h"

#include <math.h>

typedef struct {
    Ir *ir;
    const Layout *layout;
    Stages *stages;
    int real_bytes;
    int64_t cached_bytes;
    bool has_later_reader; /* Of what the routine at hand computes. */
    GHashTable *caching;   /* A rewrite for each index of a wide loop. */
    GHashTable *fillers;   /* The body of the loop that fills each index's caches. */
} Staging;

Stage stage_of(const Node *node)
{
    if (node->reads & READS_PARAMETERS)
        return STAGE_EVALUATION;
    return is_known_to_host(node) ? STAGE_RUN : STAGE_PROBLEM;
}

static bool is_of_problem(const Node *node)
{
    return stage_of(node) == STAGE_PROBLEM;
}

static Node *store(Staging *staging, Node *node)
{
    Ir *ir = staging->ir;
    Nodes *all = &staging->stages->stored;
    Node *stored = ir_make(ir, IR_STORED, node->type, all->count, nullptr, nullptr, nullptr);
    stored->hint = node->hint;
    stored->low = node->low;
    stored->high = node->high;
    add_statement(ir, &staging->stages->prepare.steps, "$0 = $1;", stored, node, nullptr);
    PUSH(ir->arena, *all, stored);
    return stored;
}

static Node *store_rule(Rewrite *self, Node *node)
{
    /* An index keeps its extent, so that it is the same index in every routine. */
    if (node->op == IR_INDEX || node->op == IR_SIZE)
        return node;
    Staging *staging = self->context;
    return staging->has_later_reader && !node->free && is_of_problem(node) && ir_is_number(node)
               ? store(staging, node)
               : rewrite_operands(self, node);
}

static bool is_worth_caching(const Staging *staging, Node *node)
{
    if (staging->layout->caches_loads)
        return true;
    Nodes parts = ir_collect(staging->ir, node);
    EACH_ITEM (Node *, item, parts) {
        const Node *part = *item;
        bool is_gather = part->op == IR_PROBLEM_INPUT && part->operands[0]->reads;
        bool is_function = op_table[part->op].signature == SIGNATURE_REAL;
        if (part->free && (is_gather || is_function || ir_binds_index(part)))
            return true;
    }
    return false;
}

static Node *cache(Staging *staging, Node *node, Node *index)
{
    Ir *ir = staging->ir;
    int64_t bytes = index->operands[0]->value.integer / staging->layout->team * staging->real_bytes;
    if (staging->cached_bytes + bytes > staging->layout->cache_bytes ||
        !is_worth_caching(staging, node))
        return nullptr;
    staging->cached_bytes += bytes;
    Nodes *all = &staging->stages->cached;
    Node *cached = ir_make(ir, IR_CACHED, TYPE_REAL, all->count, index, nullptr, nullptr);
    cached->hint = node->hint;
    PUSH(ir->arena, *all, cached);
    Steps *filler = g_hash_table_lookup(staging->fillers, index);
    if (!filler) {
        filler = add_loop(ir, &staging->stages->prepare.steps, LOOP_WIDE, index, nullptr);
        g_hash_table_insert(staging->fillers, index, filler);
    }
    add_statement(ir, filler, "$0 = $1;", cached, node, nullptr);
    return cached;
}

typedef struct {
    Staging *staging;
    Node *index; /* Null outside wide loops. */
    Rewrite *outside;
} Caching;

static Rewrite *caching_for(Staging *staging, Node *index, Rewrite *outside);

static Node *cache_rule(Rewrite *self, Node *node)
{
    const Caching *caching = self->context;
    Staging *staging = caching->staging;
    Node *index = caching->index;
    if (index && !(node->free & index->free))
        return rewrite(caching->outside, node);
    if (index && node->free == index->free && node->type == TYPE_REAL && ir_is_number(node) &&
        is_of_problem(node)) {
        Node *cached = cache(staging, node, index);
        if (cached)
            return cached;
    }
    if (!node->free && !(node->reads & READS_PARAMETERS))
        return node;
    if (!is_wide_reduction(node) || node->operands[0]->operands[0]->op != IR_CONSTANT)
        return rewrite_operands(self, node);
    Rewrite *inside = caching_for(staging, node->operands[0], self);
    Node *operands[3] = {node->operands[0], rewrite_factors(inside, node->operands[1]),
                         rewrite(inside, node->operands[2])};
    return ir_rebuild(self->ir, node, operands);
}

static Rewrite *caching_for(Staging *staging, Node *index, Rewrite *outside)
{
    Rewrite *found = g_hash_table_lookup(staging->caching, index);
    if (!found) {
        Caching *caching = NEW(staging->ir->arena, Caching);
        *caching = (Caching){staging, index, outside};
        found = rewrite_create(staging->ir, cache_rule, caching);
        g_hash_table_insert(staging->caching, index, found);
    }
    return found;
}

/* Vectors cannot skip elements, so those are made neutral. A product's factors are zeroed rather
 * than the product, since J'J has far fewer of them. */
static Node *mask_rule(Rewrite *self, Node *original)
{
    Ir *ir = self->ir;
    const Layout *layout = self->context;
    Node *node = rewrite_operands(self, original);
    if (layout->width == 1 || !is_wide_reduction(node))
        return node;
    Node *index = node->operands[0], *body = node->operands[1], *is_used = node->operands[2];
    const Node *extent = index->operands[0];
    if (extent->op != IR_CONSTANT || extent->value.integer % layout->width)
        is_used = ir_binary(ir, IR_AND, is_used,
                            ir_make(ir, IR_IS_LIVE, TYPE_BOOL, 0, index, nullptr, nullptr));
    Node *neutral = ir_neutral(ir, node->op, TYPE_REAL);
    if (node->op == IR_SUM && body->op == IR_MUL)
        body = ir_binary(ir, IR_MUL, ir_select(ir, is_used, body->operands[0], neutral),
                         ir_select(ir, is_used, body->operands[1], neutral));
    else
        body = ir_select(ir, is_used, body, neutral);
    return ir_ternary(ir, node->op, index, body, ir_bool(ir, true));
}

static GArray *new_table(Arena *arena)
{
    return arena_own(arena, g_array_new(false, false, sizeof(Number)),
                     (GDestroyNotify)g_array_unref);
}

Stages stage_routines(Model *model, Interface *interface, const Layout *layout)
{
    Ir *ir = model->ir;
    Stages stages = {.reals = new_table(ir->arena),
                     .integers = new_table(ir->arena),
                     .prepare = {.comment = "What the parameters do not change.",
                                 .header = "void model_prepare(Problem *problem)"}};
    Staging staging = {.ir = ir,
                       .layout = layout,
                       .stages = &stages,
                       .real_bytes = model->is_double ? 8 : 4,
                       .caching = arena_map(ir->arena),
                       .fillers = arena_map(ir->arena)};
    Rewrite *caching = caching_for(&staging, nullptr, nullptr);
    Rewrite *finishing = finishing_create(ir), *compacting = compacting_create(model, false);
    EACH_ITEM (Routine, routine, interface->routines) {
        rewrite_steps(finishing, routine->steps);
        rewrite_steps(compacting, routine->steps);
        join_loops(ir, routine->steps);
        store_arrays(ir, routine, layout);
    }
    Rewrite *passes[] = {tabulating_create(model, &stages, layout->width - 1, INFINITY), caching,
                         rewrite_create(ir, store_rule, &staging)};
    for (size_t k = 0; k < G_N_ELEMENTS(passes); k++)
        EACH_ITEM (Routine, routine, interface->routines) {
            /* The last routine of `eval` runs once, so its sums are better left in its loops. */
            staging.has_later_reader =
                model->purpose != PURPOSE_EVALUATE ||
                routine != interface->routines.items + interface->routines.count - 1;
            /* Whatever is stored is computed a problem at a time. */
            staging.has_later_reader &= routine->is_hot || !runs_abreast(layout, routine);
            if (routine->is_hot || passes[k] != caching)
                rewrite_steps(passes[k], routine->steps);
        }
    Rewrite *masking = rewrite_create(ir, mask_rule, (void *)layout);
    rewrite_steps(masking, stages.prepare.steps);
    EACH_ITEM (Routine, routine, interface->routines)
        rewrite_steps(masking, routine->steps);
    model_check_size(model, (Span){});
    return stages;
}
