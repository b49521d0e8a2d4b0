#include "model/conjugacy.h"

#include "ir/shorthand.h"

#include <math.h>

enum {
    /* Parameters join in one normal block up to this size, as its cost grows with the cube. */
    LARGEST_JOINED = 128,
    /* A joint draw of more bounded elements would seldom lie within their bounds. */
    LARGEST_BOUNDED_JOINED = 4
};

Deviation deviation_of(Ir *ir, const Factor *factor)
{
    const Node *vector = factor->whitened;
    if (vector && vector->op == IR_SUM && ir_is_constant(vector->operands[2], true) &&
        !factor->index)
        return (Deviation){vector->operands[1], ir_real(ir, 1), vector->operands[0]};
    bool is_logarithmic = has_distribution(factor, "lognormal");
    if (!is_logarithmic && !has_distribution(factor, "normal"))
        return (Deviation){};
    Node *variate = factor_argument(factor, 0);
    variate = is_logarithmic ? ir_unary(ir, IR_LOG, variate) : variate;
    return (Deviation){
        ir_convert(ir, ir_binary(ir, IR_SUB, variate, factor_argument(factor, 1)), TYPE_REAL),
        ir_convert(ir, factor_argument(factor, 2), TYPE_REAL), factor->index};
}

#define ARGUMENT(k) factor_argument(factor, k)
#define EXPONENTS(first, second, power) ((Exponents){first, second, power, .element = nullptr})

/* The density as a function of the whole argument `k`. */
static Exponents gamma_exponents(Ir *ir, const Factor *factor, int k)
{
    Node *residual = deviation_of(ir, factor).residual;
    if (residual && k == 2)
        return EXPONENTS(K(-1), G(MUL, K(0.5), G(MUL, residual, residual)), -2);
    if (has_distribution(factor, "gamma") && k == 0)
        return EXPONENTS(G(SUB, ARGUMENT(1), K(1)), ARGUMENT(2), 1);
    if (has_distribution(factor, "gamma") && k == 2)
        return EXPONENTS(ARGUMENT(1), ARGUMENT(0), 1);
    if (has_distribution(factor, "inverse_gamma") && k == 0)
        return EXPONENTS(G(SUB, K(-1), ARGUMENT(1)), ARGUMENT(2), -1);
    if (has_distribution(factor, "inverse_gamma") && k == 2)
        return EXPONENTS(ARGUMENT(1), G(DIV, K(1), ARGUMENT(0)), 1);
    if (has_distribution(factor, "exponential"))
        return EXPONENTS(K(k), ARGUMENT(1 - k), 1);
    if (has_distribution(factor, "poisson") && k == 1)
        return EXPONENTS(ARGUMENT(0), K(1), 1);
    return (Exponents){};
}

static Exponents beta_exponents(Ir *ir, const Factor *factor, int k)
{
    if (has_distribution(factor, "beta") && k == 0)
        return EXPONENTS(G(SUB, ARGUMENT(1), K(1)), G(SUB, ARGUMENT(2), K(1)), 0);
    if (has_distribution(factor, "bernoulli") && k == 1)
        return EXPONENTS(ARGUMENT(0), G(SUB, K(1), ARGUMENT(0)), 0);
    if (has_distribution(factor, "binomial") && k == 2)
        return EXPONENTS(ARGUMENT(0), G(SUB, ARGUMENT(1), ARGUMENT(0)), 0);
    if (has_distribution(factor, "negative_binomial") && k == 2)
        return EXPONENTS(ARGUMENT(1), ARGUMENT(0), 0);
    return (Exponents){};
}

/* The one argument that reads the block, or -1. */
static int reading_argument(const Block *block, const Factor *factor)
{
    int found = -1, count = 0;
    for (int k = 0; k < factor->arguments.count; k++) {
        if (!factor->arguments.items[k])
            return -1;
        if (degree_in(&block->subset, factor->arguments.items[k])) {
            found = k;
            count++;
        }
    }
    return count == 1 ? found : -1;
}

/* The branch of `if`s that alone reads the block, as a rate does on one side of a change point. */
static Node *reading_branch(const Block *block, Node *node, Node **is_taken)
{
    Ir *ir = block->subset.model->ir;
    *is_taken = ir_bool(ir, true);
    while (node->op == IR_SELECT && !degree_in(&block->subset, node->operands[0])) {
        bool in_first = degree_in(&block->subset, node->operands[1]);
        if (in_first && degree_in(&block->subset, node->operands[2]))
            break;
        Node *condition = node->operands[0];
        *is_taken = G(AND, *is_taken, in_first ? condition : ir_unary(ir, IR_NOT, condition));
        node = node->operands[in_first ? 1 : 2];
    }
    return node;
}

/* What these distributions require of such an argument is its sign, or a place between 0 and 1. No
 * value within the block's bounds changes that. */
Exponents exponents_of(const Block *block, const Factor *factor)
{
    Ir *ir = block->subset.model->ir;
    const Exponents none = {};
    int k = factor->distribution ? reading_argument(block, factor) : -1;
    if (k < 0)
        return none;
    Node *is_taken, *branch = reading_branch(block, ARGUMENT(k), &is_taken);
    Monomial monomial = monomial_in(&block->subset, branch);
    bool is_beta = block->kind == BLOCK_BETA;
    Exponents exponents = is_beta ? beta_exponents(ir, factor, k) : gamma_exponents(ir, factor, k);
    if (!exponents.first || !monomial.element || !isnormal(monomial.power) ||
        (is_beta && monomial.element != branch))
        return none;
    if (!is_beta) {
        Node *coefficient = coefficient_of(ir, branch, monomial.element);
        exponents.first = G(MUL, K(monomial.power), exponents.first);
        exponents.second = G(MUL, exponents.second, G(POW, coefficient, K(exponents.power)));
        exponents.power *= monomial.power;
    }
    return (Exponents){ir_select(ir, is_taken, exponents.first, K(0)),
                       ir_select(ir, is_taken, exponents.second, K(0)), exponents.power,
                       monomial.element, is_taken};
}

static bool is_normal(const Block *block)
{
    Model *model = block->subset.model;
    EACH_ITEM (Factor, factor, model->factors) {
        if (!factor_reads_subset(&block->subset, factor))
            continue;
        Deviation deviation = deviation_of(model->ir, factor);
        if (!deviation.residual || degree_in(&block->subset, deviation.residual) == DEGREE_OTHER ||
            degree_in(&block->subset, deviation.sd) || requirements_read(&block->subset, factor))
            return false;
    }
    return true;
}

/* Whether no factor ties two elements of a normal block together. */
static bool has_independent_elements(const Block *block)
{
    Model *model = block->subset.model;
    EACH_ITEM (Factor, factor, model->factors) {
        Nodes nodes = ir_collect(model->ir, deviation_of(model->ir, factor).residual);
        int elements = 0;
        EACH_ITEM (Node *, node, nodes) {
            if (!degree_in(&block->subset, *node))
                continue;
            elements += (*node)->op == IR_PARAMETER;
            if (elements > 1 || ir_binds_index(*node))
                return false;
        }
    }
    return true;
}

/* Also finds the power that all of a gamma block's factors must agree on. */
static bool has_exponents(Block *block)
{
    EACH_ITEM (Factor, factor, block->subset.model->factors) {
        if (!factor_reads_subset(&block->subset, factor))
            continue;
        Exponents exponents = exponents_of(block, factor);
        if (!exponents.element || (block->power != 0 && exponents.power != block->power))
            return false;
        block->power = exponents.power;
    }
    return block->kind == BLOCK_BETA || block->power != 0;
}

static Block block_of(Model *model, BlockKind kind, Members members)
{
    Block block = {kind, members, subset_of(model, members), .is_elementwise = members.count == 1};
    EACH_ITEM (Parameter *, member, members) {
        block.size += (int)shape_length(&(*member)->shape);
        block.is_truncated |= kind == BLOCK_NORMAL && is_bounded(*member);
    }
    return block;
}

/* Whether it can be its own coordinate, and change without moving any other parameter. */
static bool is_plain(const Block *alone)
{
    const Parameter *parameter = alone->members.items[0];
    EACH_ITEM (Parameter, other, alone->subset.model->parameters)
        if (degree_in(&alone->subset, other->lower) || degree_in(&alone->subset, other->upper))
            return false;

    return !ir_reads_parameters(parameter->lower) && !ir_reads_parameters(parameter->upper) &&
           !parameter->is_integer && !parameter->wrapped && !parameter->is_hidden;
}

static Block classify(Model *model, Parameter *parameter)
{
    Members members = {};
    PUSH(model->arena, members, parameter);
    Block block = block_of(model, BLOCK_NORMAL, members);
    if (!is_plain(&block))
        return block_of(model, BLOCK_METROPOLIS, members);
    if (is_normal(&block)) {
        block.is_elementwise = block.size == 1 || has_independent_elements(&block);
        return block;
    }
    bool is_bounded_above = !is_endless(parameter->upper);
    bool has_support = parameter->lower && ir_is_constant(parameter->lower, 0) &&
                       (!is_bounded_above || ir_is_constant(parameter->upper, 1));
    block = block_of(model, is_bounded_above ? BLOCK_BETA : BLOCK_GAMMA, members);
    return has_support && has_exponents(&block) ? block
                                                : block_of(model, BLOCK_METROPOLIS, members);
}

static Block joined(Model *model, const Block *a, const Block *b)
{
    Members members = {};
    EACH_ITEM (Parameter *, member, a->members)
        PUSH(model->arena, members, *member);
    EACH_ITEM (Parameter *, member, b->members)
        PUSH(model->arena, members, *member);
    return block_of(model, a->kind, members);
}

/* Whether a joint draw of a normal block is quick, and likely to keep its bounds. */
static bool is_tractable(const Block *block)
{
    int bounded = 0;
    EACH_ITEM (Parameter *, member, block->members)
        if (is_bounded(*member))
            bounded += (int)shape_length(&(*member)->shape);
    return block->size <= LARGEST_JOINED && bounded <= LARGEST_BOUNDED_JOINED;
}

/* Correlated coefficients mix only if they are drawn together. */
static void add_block(Model *model, Blocks *blocks, Block block)
{
    EACH_ITEM (Block, earlier, *blocks) {
        if (earlier->kind != block.kind || block.kind == BLOCK_GAMMA || block.kind == BLOCK_BETA)
            continue;
        Block both = joined(model, earlier, &block);
        if (block.kind == BLOCK_METROPOLIS || (is_tractable(&both) && is_normal(&both))) {
            *earlier = both;
            return;
        }
    }
    PUSH(model->arena, *blocks, block);
}

/* Free coefficients come first: one draw takes them from any start to the data. */
static int turn_of(const Block *block)
{
    return 2 * (int)block->kind + block->is_truncated;
}

Blocks find_blocks(Model *model)
{
    Blocks found = {}, ordered = {};
    EACH_ITEM (Parameter, parameter, model->parameters)
        if (parameter->role == ROLE_FREE && shape_length(&parameter->shape))
            add_block(model, &found, classify(model, parameter));
    for (int turn = 0; ordered.count < found.count; turn++)
        EACH_ITEM (Block, block, found)
            if (turn_of(block) == turn)
                PUSH(model->arena, ordered, *block);
    return ordered;
}

bool is_fully_conjugate(Model *model)
{
    EACH_ITEM (Parameter, parameter, model->parameters) {
        if (parameter->role != ROLE_FREE)
            continue;
        Block block = classify(model, parameter);
        if (block.kind == BLOCK_METROPOLIS || !(block.is_elementwise || is_tractable(&block)))
            return false;
    }
    return true;
}

static const char *conditional_name(Arena *arena, const Block *block)
{
    switch (block->kind) {
    case BLOCK_NORMAL:
        return arena_printf(arena, "%s%snormal", block->is_truncated ? "truncated " : "",
                            block->is_elementwise ? "" : "multivariate ");
    case BLOCK_GAMMA: {
        const char *name = block->power > 0 ? "gamma" : "inverse gamma";
        return fabs(block->power) == 1
                   ? name
                   : arena_printf(arena, "%s in %s^%g", name, block->members.items[0]->name,
                                  fabs(block->power));
    }
    case BLOCK_BETA:
        return "beta";
    default:
        return "Metropolis steps";
    }
}

const char *describe_block(Arena *arena, const Block *block)
{
    GString *text = arena_string(arena);
    EACH_ITEM (Parameter *, member, block->members) {
        const Parameter *written = (*member)->is_hidden ? *member - 1 : *member;
        g_string_append_printf(text, "%s%s", text->len ? ", " : "", written->name);
    }
    g_string_append_printf(text, ": %s", conditional_name(arena, block));
    return text->str;
}

const char *list_blocks(Arena *arena, Blocks blocks)
{
    GString *lines = arena_string(arena);
    EACH_ITEM (Block, block, blocks)
        g_string_append_printf(lines, "%s\n", describe_block(arena, block));
    return lines->str;
}
