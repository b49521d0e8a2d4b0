#include "model/dependence.h"

/* Products are followed this deep. They share operands, so the work can double at each level. */
enum { DEEPEST_PRODUCT = 12 };

Subset subset_of(Model *model, Members members)
{
    Subset subset = {model, NEW_ARRAY(model->arena, bool, model->parameters.count),
                     arena_map(model->arena)};
    EACH_ITEM (Parameter *, member, members)
        subset.is_member[parameter_tag(model, *member)] = true;
    return subset;
}

/* Whether it reads parameters by some way other than its operands. */
static bool hides_parameters(const Node *node)
{
    if (ir_is_state(node) || node->op == IR_COORDINATE)
        return false;
    for (int k = 0; k < 3; k++)
        if (node->operands[k] && (node->operands[k]->reads & READS_PARAMETERS))
            return false;
    return true;
}

static Degree find_degree(const Subset *subset, Node *node)
{
    Degree a = degree_in(subset, node->operands[0]), b = degree_in(subset, node->operands[1]),
           c = degree_in(subset, node->operands[2]);
    if (node->op == IR_PARAMETER)
        return a ? DEGREE_OTHER : subset->is_member[node->tag] ? DEGREE_AFFINE : DEGREE_CONSTANT;
    if (!a && !b && !c)
        return hides_parameters(node) ? DEGREE_OTHER : DEGREE_CONSTANT;
    if (node->type != TYPE_REAL)
        return DEGREE_OTHER;
    switch (node->op) {
    case IR_ADD:
    case IR_SUB:
    case IR_NEG:
    case IR_ARGUMENT:
        return MAX(a, b);
    case IR_MUL:
        return a && b ? DEGREE_OTHER : MAX(a, b);
    case IR_SELECT:
        return a ? DEGREE_OTHER : MAX(b, c);
    case IR_SUM:
        return a || c ? DEGREE_OTHER : b;
    default:
        return DEGREE_OTHER;
    }
}

Degree degree_in(const Subset *subset, Node *node)
{
    if (!ir_reads_parameters(node))
        return DEGREE_CONSTANT;
    void *known;
    if (!g_hash_table_lookup_extended(subset->degrees, node, nullptr, &known)) {
        known = GINT_TO_POINTER(find_degree(subset, node));
        g_hash_table_insert(subset->degrees, node, known);
    }
    return GPOINTER_TO_INT(known);
}

bool requirements_read(const Subset *subset, const Factor *factor)
{
    EACH_ITEM (Node *, requirement, factor->requirements)
        if (degree_in(subset, *requirement))
            return true;
    return degree_in(subset, factor->condition) || degree_in(subset, factor->index);
}

bool factor_reads_subset(const Subset *subset, const Factor *factor)
{
    return degree_in(subset, factor->log_density) || requirements_read(subset, factor);
}

static Monomial find_monomial(const Subset *subset, Node *node, int depth)
{
    const Monomial none = {nullptr, 0};
    Node *a = node->operands[0], *b = node->operands[1];
    if (!depth || !degree_in(subset, node))
        return none;
    if (node->op == IR_PARAMETER)
        return degree_in(subset, a) ? none : (Monomial){node, 1};
    bool is_power = node->op == IR_POW && b->op == IR_CONSTANT;
    if (node->op == IR_ARGUMENT || node->op == IR_SQRT || is_power) {
        Monomial base = find_monomial(subset, a, depth - 1);
        base.power *= is_power ? b->value.real : node->op == IR_SQRT ? 0.5 : 1;
        return base;
    }
    if (node->op != IR_MUL && node->op != IR_DIV)
        return none;
    Monomial left = find_monomial(subset, a, depth - 1),
             right = find_monomial(subset, b, depth - 1);
    right.power *= node->op == IR_DIV ? -1 : 1;
    if (!degree_in(subset, a) || !degree_in(subset, b))
        return degree_in(subset, a) ? left : right;
    return left.element == right.element ? (Monomial){left.element, left.power + right.power}
                                         : none;
}

Monomial monomial_in(const Subset *subset, Node *node)
{
    return find_monomial(subset, node, DEEPEST_PRODUCT);
}

Node *coefficient_of(Ir *ir, Node *node, Node *element)
{
    return rewrite(swapping_create(ir, element, ir_real(ir, 1)), node);
}

static Factoring find_product(Ir *ir, Node *node, Slots index, int depth)
{
    const Factoring none = {nullptr, nullptr};
    if (!(node->reads & READS_PARAMETERS))
        return (Factoring){node, ir_real(ir, 1)};
    if (!(node->free & index))
        return (Factoring){ir_real(ir, 1), node};
    bool is_binary = node->op == IR_MUL || node->op == IR_DIV;
    if (!depth || !(is_binary || node->op == IR_ARGUMENT || node->op == IR_SQRT))
        return none;
    Factoring a = find_product(ir, node->operands[0], index, depth - 1);
    if (!a.of_data || node->op == IR_ARGUMENT)
        return a;
    if (node->op == IR_SQRT)
        return (Factoring){ir_unary(ir, IR_SQRT, ir_unary(ir, IR_ABS, a.of_data)),
                           ir_unary(ir, IR_SQRT, ir_unary(ir, IR_ABS, a.of_parameters))};
    Factoring b = find_product(ir, node->operands[1], index, depth - 1);
    return b.of_data ? (Factoring){ir_binary(ir, node->op, a.of_data, b.of_data),
                                   ir_binary(ir, node->op, a.of_parameters, b.of_parameters)}
                     : none;
}

Factoring split_product(Ir *ir, Node *node, const Node *index)
{
    return find_product(ir, node, index ? SLOT(index->tag) : 0, DEEPEST_PRODUCT);
}
