/* Differentiation sees the elements of each origin as coordinates of their own, in a band of
 * positions far from all others. An origin's adjoint is complete once those of its readers have
 * been passed on, and readers are younger. */
#include "model/pullback.h"

#include "ir/digits.h"
#include "ir/hartley.h"
#include "ir/iterate.h"
#include "model/accumulate.h"

enum { BAND_BITS = 34, MOST_ORIGINS = 1 << 16, LONGEST_FOLLOWED_FORWARDS = 64 };

/* A free parameter, or a closed node: a sum, an array or a transform. */
typedef struct {
    const Parameter *parameter;
    Node *node;
    Terms terms;
    bool is_done;
} Origin;

typedef struct {
    Model *model;
    LIST(Origin *) origins;
    Rewrite *cutting, *joining;
    Derivation *derivation;
} Pulling;

static Node *coordinate_in(Pulling *pulling, Origin wanted, Node *offset)
{
    Ir *ir = pulling->model->ir;
    int64_t band = 0;
    while (band < pulling->origins.count &&
           (pulling->origins.items[band]->node != wanted.node ||
            pulling->origins.items[band]->parameter != wanted.parameter))
        band++;
    if (band == pulling->origins.count) {
        PUSH(ir->arena, pulling->origins, NEW(ir->arena, Origin));
        *pulling->origins.items[band] = wanted;
    }
    ir->is_too_large |= band >= MOST_ORIGINS;
    return ir_unary(ir, IR_COORDINATE,
                    ir_binary(ir, IR_ADD, ir_integer(ir, (band + 1) << BAND_BITS), offset));
}

/* Takes `first` back out of a position that it was added to. */
static Node *offset_from(Ir *ir, Node *position, int64_t first)
{
    Node *start = ir_integer(ir, first);
    return position->op == IR_ADD && position->operands[0] == start
               ? position->operands[1]
               : ir_binary(ir, IR_SUB, position, start);
}

/* The origin at that position, which it turns into an offset. */
static Origin *origin_at(Pulling *pulling, Node **position)
{
    const Node *first = (*position)->op == IR_ADD ? (*position)->operands[0] : *position;
    int64_t band = first->value.integer >> BAND_BITS;
    *position = offset_from(pulling->model->ir, *position, band << BAND_BITS);
    return pulling->origins.items[band - 1];
}

static const Parameter *owner_of(const Model *model, const Node *position)
{
    const Parameter *owner = nullptr;
    EACH_ITEM (Parameter, parameter, model->parameters)
        if (parameter->role == ROLE_FREE && parameter->position <= position->low)
            owner = parameter;
    return owner;
}

static bool is_stored(const Node *origin)
{
    return origin->op == IR_HARTLEY || (origin->op == IR_TAPE && is_array(origin));
}

/* Derivatives follow a loop forwards, once for each element that it reads. */
static void refuse_long_recurrence(Pulling *pulling, Node *loop)
{
    Node *round = loop->operands[0];
    Nodes nodes = ir_collect(pulling->model->ir, loop);
    EACH_ITEM (Node *, node, nodes)
        if ((*node)->op == IR_COORDINATE && ((*node)->free & SLOT(round->tag)) &&
            (*node)->operands[0]->high - (*node)->operands[0]->low > LONGEST_FOLLOWED_FORWARDS)
            fail(pulling->model->diagnostics, (Span){},
                 "make its values the parameters, as in `x[t] ~ normal(rho * x[t-1], s)`",
                 "in a model with fields or over %d parameters, a recurrence, `scan` or `reduce` "
                 "can run over at most %d values that depend on parameters",
                 MAX_PARAMETERS, LONGEST_FOLLOWED_FORWARDS);
}

static Node *cut_rule(Rewrite *self, Node *node)
{
    Pulling *pulling = self->context;
    Ir *ir = self->ir;
    Node *first = node->operands[0];
    if (!(node->reads & READS_PARAMETERS))
        return node;
    if (node->op == IR_COORDINATE) {
        const Parameter *owner = owner_of(pulling->model, first);
        return coordinate_in(pulling, (Origin){.parameter = owner},
                             rewrite(self, offset_from(ir, first, owner->position)));
    }
    if (node->op == IR_SUM && !node->free && node->type == TYPE_REAL)
        return coordinate_in(pulling, (Origin){.node = node}, ir_integer(ir, 0));
    if (node->op == IR_ELEMENT && !first->free && is_stored(first)) {
        Node *position = rewrite(self, node->operands[1]);
        /* A band of its own keeps the tag. It only guards, so no term comes of it. */
        Node *origin = node->tag == ODD_PART
                           ? ir_rebuild(ir, node, (Node *[]){first, ir_integer(ir, 0), nullptr})
                           : first;
        return coordinate_in(pulling, (Origin){.node = origin}, position);
    }
    Node *cut = rewrite_operands(self, node);
    if (ir_is_loop(cut))
        refuse_long_recurrence(pulling, cut);
    return cut;
}

static Node *join_rule(Rewrite *self, Node *node)
{
    Ir *ir = self->ir;
    if (node->op != IR_COORDINATE)
        return node->reads & READS_PARAMETERS ? rewrite_operands(self, node) : node;
    Node *offset = node->operands[0];
    const Origin *origin = origin_at(self->context, &offset);
    offset = rewrite(self, offset);
    if (origin->parameter)
        return ir_unary(ir, IR_COORDINATE,
                        ir_binary(ir, IR_ADD, ir_integer(ir, origin->parameter->position), offset));
    if (origin->node->op == IR_ELEMENT)
        return ir_rebuild(ir, origin->node, (Node *[]){origin->node->operands[0], offset, nullptr});
    return origin->node->op == IR_SUM ? origin->node : ir_element(ir, origin->node, offset);
}

/* Hands the derivatives of `value`, times `weight`, to what it reads. */
static void pass_on(Pulling *pulling, Node *value, Node *weight, Node *index, Node *condition)
{
    Ir *ir = pulling->model->ir;
    Terms terms = derive(pulling->derivation, rewrite(pulling->cutting, value));
    model_check_size(pulling->model, (Span){});
    EACH_ITEM (Term, found, terms) {
        Term term = *found;
        Origin *origin = origin_at(pulling, &term.position);
        term.position = rewrite(pulling->joining, term.position);
        term.value = rewrite(pulling->joining, term.value);
        PUSH(ir->arena, origin->terms,
             term_over(ir, term_weighed(ir, term, weight), index, condition));
    }
}

/* The mean of `value`, a function of `index`, over the mirror images of a place along each axis. */
static Node *mirrored_mean(Ir *ir, Grid grid, GridPlace place, Node *value, Node *index, int axis)
{
    if (axis == GRID_AXES)
        return ir_substitute(ir, value, index, position_in(ir, grid, place));
    Node *near = mirrored_mean(ir, grid, place, value, index, axis + 1);
    Node *subscript = place.subscripts[axis], *extent = ir_integer(ir, grid.extents[axis]);
    if (grid.extents[axis] <= 2)
        return near;
    place.subscripts[axis] =
        ir_binary(ir, IR_MOD, ir_binary(ir, IR_SUB, extent, subscript), extent);
    Node *far = mirrored_mean(ir, grid, place, value, index, axis + 1);
    return ir_binary(ir, IR_MUL, ir_real(ir, 0.5), ir_binary(ir, IR_ADD, near, far));
}

/* The adjoint of a transform's input, at the transform's own index. An element of an even input
 * stands for all its mirror images. */
static Node *transformed_back(Model *model, const Origin *origin)
{
    Ir *ir = model->ir;
    Grid grid = hartley_grid(origin->node);
    Node *index = origin->node->operands[0];
    Node *whole = ir_index(ir, (int)index->tag, origin->node->operands[2]);
    Node *adjoint = accumulated(model, origin->terms, whole), *images = ir_real(ir, 1);
    GridPlace place = place_in(ir, input_grid(grid), index);
    if (grid.is_even)
        adjoint = mirrored_mean(ir, grid, place, adjoint, whole, 0);
    for (int axis = 0; axis < GRID_AXES && grid.is_even; axis++) {
        Node *twice = ir_binary(ir, IR_MUL, ir_integer(ir, 2), place.subscripts[axis]);
        Node *has_two = ir_binary(ir, IR_AND, ir_binary(ir, IR_LT, ir_integer(ir, 0), twice),
                                  ir_binary(ir, IR_LT, twice, ir_integer(ir, grid.extents[axis])));
        images =
            ir_binary(ir, IR_MUL, images, ir_select(ir, has_two, ir_real(ir, 2), ir_real(ir, 1)));
    }
    Node *transform = ir_hartley(ir, index, rewrite(unflattening_create(ir), adjoint), grid);
    transform->hint = "adjoints";
    return ir_binary(ir, IR_MUL, images, ir_element(ir, transform, position_in(ir, grid, place)));
}

static void pass_through(Pulling *pulling, const Origin *origin)
{
    Model *model = pulling->model;
    Ir *ir = model->ir;
    Node *node = origin->node, *index = node->operands[0], *always = ir_bool(ir, true);
    if (node->op == IR_SUM) {
        pass_on(pulling, node->operands[1], accumulated(model, origin->terms, nullptr), index,
                node->operands[2]);
        return;
    }
    if (node->op == IR_HARTLEY) {
        pass_on(pulling, node->operands[1], transformed_back(model, origin), index, always);
        return;
    }
    Node *adjoint = accumulated(model, origin->terms, index);
    Node *stored = ir_array(ir, index, (Nodes){&adjoint, 1});
    stored->hint = "adjoints";
    pass_on(pulling, loop_parts(ir->arena, node).items[node->tag].next,
            ir_element(ir, stored, index), index, always);
}

static Origin *next_origin(Pulling *pulling)
{
    Origin *next = nullptr;
    EACH_ITEM (Origin *, item, pulling->origins) {
        Origin *origin = *item;
        if (origin->node && origin->terms.count && !origin->is_done &&
            (!next || age_of(origin->node) > age_of(next->node)))
            next = origin;
    }
    return next;
}

Node **pull_back(Model *model, Factors factors)
{
    Ir *ir = model->ir;
    Pulling pulling = {model, .derivation = derivation_create(ir, IR_COORDINATE, 1)};
    pulling.cutting = rewrite_create(ir, cut_rule, &pulling);
    pulling.joining = rewrite_create(ir, join_rule, &pulling);
    EACH_ITEM (Factor, factor, factors)
        pass_on(&pulling, factor->log_density, ir_real(ir, -1), factor->index, factor->condition);
    for (Origin *origin; (origin = next_origin(&pulling));) {
        origin->is_done = true;
        pass_through(&pulling, origin);
    }
    Node **slopes = NEW_ARRAY(model->arena, Node *, model->parameters.count), **slope = slopes;
    EACH_ITEM (Parameter, parameter, model->parameters) {
        Terms terms = {};
        EACH_ITEM (Origin *, origin, pulling.origins)
            terms = (*origin)->parameter == parameter ? (*origin)->terms : terms;
        *slope++ = parameter->role == ROLE_FREE ? accumulated(model, terms, parameter->shape.index)
                                                : nullptr;
    }
    return slopes;
}
