/* Each parameter's coordinate and Jacobian. The formulas are read from the IR that decodes it. */
#include "api/explain.h"

#include "model/coordinates.h"

#include <string.h>

/* Tags of the leaves that stand for bounds that are not constants. */
enum { LOWER = -1, UPPER = -2 };

typedef struct {
    Arena *arena;
    Expr *coordinate, *lower, *upper;
    Node *width, *log_width; /* Between two bounds. The builder folds the second. */
} Leaves;

static bool is_reciprocal(const Expr *expr)
{
    return expr->kind == EXPR_OPERATOR && expr->op == IR_DIV && expr->items.items[0]->number == 1;
}

/* The builder makes quotients into products, and orders what commutes as it likes. */
static Expr *as_people_write(Arena *arena, Op op, Expr *first, Expr *second)
{
    bool is_turned = (op_table[op].traits & COMMUTES) &&
                     (second->kind == EXPR_NUMBER || (op == IR_MUL && is_reciprocal(first)));
    Expr *left = is_turned ? second : first, *right = is_turned ? first : second;
    return op == IR_MUL && is_reciprocal(right)
               ? formula_operator(arena, IR_DIV, left, right->items.items[1])
               : formula_operator(arena, op, left, right);
}

static Expr *read_back(const Leaves *leaves, const Node *node)
{
    Arena *arena = leaves->arena;
    if (leaves->width && node == leaves->log_width && !ir_is_constant(node, 0))
        return formula_call(arena, "log", read_back(leaves, leaves->width), nullptr);
    if (node->op == IR_CONSTANT)
        return formula_number(arena, ir_constant_value(node));
    if (node->op == IR_COORDINATE)
        return leaves->coordinate;
    if (node->op == IR_SIZE)
        return node->tag == LOWER ? leaves->lower : leaves->upper;
    const OpInfo *info = &op_table[node->op];
    Expr *first = read_back(leaves, node->operands[0]);
    if (info->signature == SIGNATURE_FORM)
        return first;
    if (info->operands == 1)
        return info->name ? formula_call(arena, info->name, first, nullptr)
                          : formula_operator(arena, node->op, first, nullptr);
    return as_people_write(arena, node->op, first, read_back(leaves, node->operands[1]));
}

/* One end of the support of a prior, in the model's own terms. Null if it has none. */
static Expr *support_of(const Expr *prior, bool is_lower)
{
    Statements arguments = prior->definition->arguments;
    Expr *limit = is_lower ? arguments.items[0]->lower.limit : arguments.items[0]->upper.limit;
    for (int k = 1; limit && k < arguments.count; k++)
        if (limit->kind == EXPR_NAME && limit->symbol == arguments.items[k]->symbol)
            return prior->items.items[k - 1];
    return limit;
}

static Expr *bound_formula(const Explanation *page, const Statement *param, bool is_lower)
{
    Expr *written = is_lower ? param->lower.limit : param->upper.limit;
    Expr *support = param->prior ? support_of(param->prior, is_lower) : nullptr;
    bool has_other_priors = !param->prior && parameter_of(page->written, param->symbol)->has_prior;
    if (param->via || param->structure || has_other_priors || (!written && !support))
        return formula_name(page->arena, is_lower ? "lowest" : "highest");
    if (written && support)
        return formula_call(page->arena, is_lower ? "max" : "min", written, support);
    return written ? written : support;
}

static Node *bound_leaf(Ir *ir, Node *bound, int tag)
{
    return !bound || bound->op == IR_CONSTANT
               ? bound
               : ir_make(ir, IR_SIZE, TYPE_REAL, tag, nullptr, nullptr, nullptr);
}

/* `letter`, with a prime if it is one of the model's names or is `taken`, which may be null. */
static Expr *spare_name(const Explanation *page, const char *letter, const char *taken)
{
    bool is_taken = find_variable(page->model, letter) || g_strcmp0(letter, taken) == 0;
    EACH_ITEM (Symbol *, name, page->reach->names)
        is_taken |= strcmp((*name)->name, letter) == 0;
    return formula_name(page->arena, is_taken ? arena_printf(page->arena, "%s'", letter) : letter);
}

/* `value` is the formula of what the coordinate of `moved` decodes to. */
static void describe_stretch(Explanation *page, const Statement *param, Parameter *moved,
                             const Expr *value)
{
    Model *model = page->sample.model;
    Leaves leaves = {page->arena, spare_name(page, "u", value->name),
                     .lower = bound_formula(page, param, true),
                     .upper = bound_formula(page, param, false)};
    Parameter as_it_was = *moved;
    moved->lower = bound_leaf(model->ir, moved->lower, LOWER);
    moved->upper = bound_leaf(model->ir, moved->upper, UPPER);
    if (moved->lower && moved->upper) {
        leaves.width = ir_binary(model->ir, IR_SUB, moved->upper, moved->lower);
        leaves.log_width = ir_unary(model->ir, IR_LOG, leaves.width);
    }
    Node *decoded = rewrite(decoding_create(model, SCALE_HELD), parameter_element(model, moved));
    Node *jacobian = log_jacobian(model, moved);
    *moved = as_it_was;
    display(page, "%s = %s%s%s", formula_of(page, value),
            formula_of(page, read_back(&leaves, decoded)),
            either(page, "    log Jacobian: ", "\\qquad\\allowbreak\\textrm{log Jacobian: }"),
            formula_of(page, read_back(&leaves, jacobian)));
}

static void describe_via(Explanation *page, const Statement *param)
{
    const Statement *transform = param->via->definition, *decode = transform->body.items[1];
    const char *variable = notate_name(page->notation, decode->arguments.items[0]->name);
    const char *element = formula_of(page, element_formula(page, param));
    sentence(page, "%s goes through the transform %s, in fits too.", say_name(page, param->name),
             param->via->items.count ? say_expr(page, param->via)
                                     : say_code(page, transform->name));
    EACH_ITEM (Statement *, inner, decode->body)
        if ((*inner)->kind == STATEMENT_RETURN)
            display(
                page,
                either(page, "%s = %s    log Jacobian: log(abs(d %s / d %s))",
                       "%s = %s\\qquad\\textrm{log Jacobian: }\\log\\left|\\frac{d\\,%s}{d\\,%s}"
                       "\\right|"),
                element, formula_of(page, (*inner)->value), element, variable);
}

static void describe_structure(Explanation *page, const Statement *param)
{
    const char *name = say_name(page, param->name),
               *v = say_expr(page, spare_name(page, "v", nullptr));
    if (param->structure == STRUCTURE_SIMPLEX)
        sentence(page,
                 "%s is a stick broken piece by piece, in fits too: each element takes a share %s "
                 "of what the earlier ones left. The log Jacobian adds up the logs of what was "
                 "left before each break.",
                 name, v);
    else
        sentence(
            page,
            "%s is a running sum of gaps, in fits too. Between two bounds a gap is a share %s "
            "of the room that is left, and the log Jacobian adds up the logs of those rooms. "
            "Otherwise a sampler moves the log of each gap, and the log Jacobian is their sum.",
            name, v);
}

/* Returns whether there was anything to say. */
static bool describe_transform(Explanation *page, const Statement *param)
{
    Parameter *parameter = parameter_of(page->sample.model, param->symbol);
    if (parameter->fixed)
        return true;
    Parameter *moved = parameter->transformed ? parameter + 1 : parameter;
    bool is_moved_apart = moved->role == ROLE_FREE && is_stretched(page->sample.model, moved);
    const Expr *value = element_formula(page, param);
    if (param->via) {
        describe_via(page, param);
        value = formula_name(page->arena,
                             param->via->definition->body.items[1]->arguments.items[0]->name);
    } else if (param->structure) {
        describe_structure(page, param);
        value = spare_name(page, "v", nullptr);
        is_moved_apart = is_moved_apart && moved->upper;
    } else if (parameter->is_integer) {
        is_moved_apart = true;
    }
    if (is_moved_apart)
        describe_stretch(page, param, moved, value);
    return is_moved_apart || parameter->transformed;
}

void explain_transforms(Explanation *page)
{
    if (!page->sample.model)
        return;
    heading(page, "Transforms");
    sentence(page, "A fit moves a parameter within its bounds, and needs no Jacobian. A sampler "
                   "moves a coordinate over all reals, and adds the log Jacobian to the density.");
    Phrases plain = {};
    EACH_ITEM (Statement *, statement, page->program->statements)
        if ((*statement)->kind == STATEMENT_PARAM && !describe_transform(page, *statement))
            PUSH(page->arena, plain, say_name(page, (*statement)->name));
    if (plain.count)
        sentence(page, "No transform or Jacobian is needed for %s.", say_list(page, plain));
}
