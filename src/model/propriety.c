#include "model/propriety.h"

#include "ir/derive.h"
#include "model/coordinates.h"
#include "model/dependence.h"
#include "model/interface.h"

typedef struct {
    Model *model;
    /* By a parameter's tag. */
    bool *is_restricted; /* A bound, a constraint or a Jacobian reads it. */
    Nodes *users;        /* The nodes of the density that have one of its elements as an operand. */
    GHashTable *only_users; /* Of any node of the density. Null where there are several. */
    Impropers found;
} Inquiry;

bool is_flat_and_endless(const Parameter *parameter)
{
    return parameter->role == ROLE_FREE && !parameter->has_prior && !parameter->wrapped &&
           !parameter->is_hidden && (is_endless(parameter->lower) || is_endless(parameter->upper));
}

static void mark_reads(Ir *ir, Node *root, bool *marks)
{
    Nodes nodes = root ? ir_collect(ir, root) : (Nodes){};
    EACH_ITEM (Node *, node, nodes)
        if ((*node)->op == IR_PARAMETER)
            marks[(*node)->tag] = true;
}

static void add_users(Inquiry *inquiry, Node *root)
{
    Ir *ir = inquiry->model->ir;
    Nodes nodes = ir_collect(ir, root);
    if (root->op == IR_PARAMETER)
        PUSH(ir->arena, inquiry->users[root->tag], root);
    EACH_ITEM (Node *, node, nodes) {
        for (int k = 0; k < 3; k++) {
            Node *operand = (*node)->operands[k];
            if (!operand)
                continue;
            bool is_only = !g_hash_table_contains(inquiry->only_users, operand) ||
                           g_hash_table_lookup(inquiry->only_users, operand) == *node;
            g_hash_table_insert(inquiry->only_users, operand, is_only ? *node : nullptr);
            if (operand->op == IR_PARAMETER)
                PUSH(ir->arena, inquiry->users[operand->tag], *node);
        }
    }
}

static void survey(Inquiry *inquiry)
{
    Model *model = inquiry->model;
    EACH_ITEM (Parameter, parameter, model->parameters) {
        mark_reads(model->ir, parameter->lower, inquiry->is_restricted);
        mark_reads(model->ir, parameter->upper, inquiry->is_restricted);
    }
    EACH_ITEM (Constraint, constraint, model->constraints)
        mark_reads(model->ir, constraint->slack, inquiry->is_restricted);
    EACH_ITEM (Factor, factor, model->factors) {
        if (factor->kind == FACTOR_JACOBIAN) {
            mark_reads(model->ir, factor->log_density, inquiry->is_restricted);
            continue;
        }
        add_users(inquiry, factor->log_density);
        add_users(inquiry, factor->offset);
        EACH_ITEM (Node *, requirement, factor->requirements)
            add_users(inquiry, *requirement);
    }
}

static bool is_suspect(const Inquiry *inquiry, const Parameter *parameter)
{
    return is_flat_and_endless(parameter) &&
           !inquiry->is_restricted[parameter_tag(inquiry->model, parameter)];
}

static void report(Inquiry *inquiry, Impropriety kind, const Parameter *parameter,
                   const Parameter *other)
{
    PUSH(inquiry->model->arena, inquiry->found, (Improper){kind, parameter, other});
}

/* The largest product or quotient through which the density reads a parameter that can take any
 * scale, or null. */
static Node *only_product(const Inquiry *inquiry, const Parameter *parameter)
{
    Nodes users = inquiry->users[parameter_tag(inquiry->model, parameter)];
    if (!users.count || !is_suspect(inquiry, parameter) || parameter->is_integer ||
        !is_endless(parameter->upper) ||
        !(is_endless(parameter->lower) || ir_is_constant(parameter->lower, 0)))
        return nullptr;
    EACH_ITEM (Node *, user, users)
        if (*user != users.items[0])
            return nullptr;
    Node *product = nullptr, *user = users.items[0];
    while (user && (user->op == IR_MUL || user->op == IR_DIV)) {
        product = user;
        user = g_hash_table_lookup(inquiry->only_users, user);
    }
    return product;
}

static void find_scaled(Inquiry *inquiry)
{
    GHashTable *firsts = arena_map(inquiry->model->arena);
    EACH_ITEM (Parameter, parameter, inquiry->model->parameters) {
        Node *product = only_product(inquiry, parameter);
        const Parameter *first = g_hash_table_lookup(firsts, product);
        if (first)
            report(inquiry, IMPROPER_SCALED, first, parameter);
        else if (product)
            g_hash_table_insert(firsts, product, parameter);
    }
}

/* Makes the coordinate with a parameter's tag an amount that is added to all its elements. */
static Node *shifting_rule(Rewrite *self, Node *node)
{
    Ir *ir = self->ir;
    if (node->op == IR_PARAMETER)
        return ir_binary(ir, IR_ADD, node, ir_unary(ir, IR_COORDINATE, ir_integer(ir, node->tag)));
    return node->reads & READS_PARAMETERS ? rewrite_operands(self, node) : node;
}

/* The density's slopes by those amounts, each as one node that lists its terms. */
static Node **shift_slopes(Model *model)
{
    Ir *ir = model->ir;
    Node **slopes = NEW_ARRAY(model->arena, Node *, model->parameters.count);
    Rewrite *shifting = rewrite_create(ir, shifting_rule, nullptr);
    Derivation *derivation = derivation_create(ir, IR_COORDINATE, 1);
    EACH_ITEM (Factor, factor, model->factors) {
        if (factor->kind == FACTOR_JACOBIAN)
            continue;
        Node *density = ir_binary(ir, IR_ADD, factor->log_density, factor->offset);
        Terms terms = derive(derivation, rewrite(shifting, density));
        EACH_ITEM (Term, term, terms) {
            if (term->position->op != IR_CONSTANT)
                return nullptr;
            Node *entry = ir_pair(ir, ir_integer(ir, factor - model->factors.items), term->value);
            for (int k = 0; k < term->loop_count; k++)
                entry = ir_pair(ir, term->loops[k], entry);
            Node **slope = &slopes[term->position->value.integer];
            *slope = *slope ? ir_pair(ir, entry, *slope) : entry;
        }
    }
    return ir->is_too_large ? nullptr : slopes;
}

static void find_shifted(Inquiry *inquiry)
{
    Model *model = inquiry->model;
    Node **slopes = is_smooth(model) ? shift_slopes(model) : nullptr;
    if (!slopes)
        return;
    GHashTable *firsts = arena_map(model->arena);
    EACH_ITEM (Parameter, parameter, model->parameters) {
        Node *slope = slopes[parameter_tag(inquiry->model, parameter)];
        if (!slope || !is_suspect(inquiry, parameter))
            continue;
        const Parameter *first = g_hash_table_lookup(firsts, slope);
        /* One must be able to rise for ever while the other falls. */
        if (first && ((is_endless(first->upper) && is_endless(parameter->lower)) ||
                      (is_endless(first->lower) && is_endless(parameter->upper))))
            report(inquiry, IMPROPER_SHIFTED, first, parameter);
        else
            g_hash_table_insert(firsts, slope, parameter);
    }
}

/* With flat coefficients integrated out, the density of the scale s falls like s^-freedom. */
static bool lacks_freedom(const Inquiry *inquiry, Model *model, const Parameter *scale)
{
    Members others = {};
    EACH_ITEM (Parameter, parameter, model->parameters) {
        const Parameter *sampled =
            &inquiry->model->parameters.items[parameter_tag(model, parameter)];
        if (parameter->role == ROLE_FIXED)
            continue;
        if (!is_suspect(inquiry, sampled) || (parameter != scale && is_bounded(parameter)))
            return false;
        if (parameter != scale)
            PUSH(model->arena, others, parameter);
    }
    Subset subset = subset_of(model, others);
    EACH_ITEM (Factor, factor, model->factors)
        if (!factor->is_normal || degree_in(&subset, factor->arguments.items[1]) == DEGREE_OTHER)
            return false;
    Node *freedom = scale_residuals(model, scale).freedom;
    return model->is_plain_least_squares && is_known_to_host(freedom) &&
           evaluate_real(model->evaluator, freedom) < 2;
}

Impropers find_improper(Model *model, Model *fitted)
{
    int count = model->parameters.count;
    Inquiry inquiry = {model, .is_restricted = NEW_ARRAY(model->arena, bool, count),
                       .users = NEW_ARRAY(model->arena, Nodes, count),
                       .only_users = arena_map(model->arena)};
    survey(&inquiry);
    EACH_ITEM (Parameter, parameter, model->parameters) {
        if (is_suspect(&inquiry, parameter) &&
            !inquiry.users[parameter_tag(inquiry.model, parameter)].count)
            report(&inquiry, IMPROPER_UNREAD, parameter, nullptr);
        const Parameter *twin =
            fitted ? &fitted->parameters.items[parameter_tag(inquiry.model, parameter)] : nullptr;
        if (twin && twin->role == ROLE_PROFILED && lacks_freedom(&inquiry, fitted, twin))
            report(&inquiry, IMPROPER_SCALE, parameter, nullptr);
    }
    find_scaled(&inquiry);
    find_shifted(&inquiry);
    return inquiry.found;
}
