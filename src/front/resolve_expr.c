/* Finds what each name in an expression stands for. */
#include "front/resolver.h"

#include <string.h>

static const struct {
    const char *name;
    Builtin builtin;
    Op op;
    int arguments;
} BUILTINS[] = {
    {"sum", BUILTIN_REDUCTION, IR_SUM, 1},
    {"prod", BUILTIN_REDUCTION, IR_PRODUCT, 1},
    {"min", BUILTIN_REDUCTION, IR_MINIMUM, 1},
    {"max", BUILTIN_REDUCTION, IR_MAXIMUM, 1},
    {"argmin", BUILTIN_REDUCTION, IR_ARGMIN, 1},
    {"argmax", BUILTIN_REDUCTION, IR_ARGMAX, 1},
    {"mean", BUILTIN_MEAN, IR_SUM, 1},
    {"logsumexp", BUILTIN_LOGSUMEXP, IR_SUM, 1},
    {"polynomial", BUILTIN_POLYNOMIAL, 0, 2},
    {"circulant_sqrt", BUILTIN_CIRCULANT_SQRT, 0, 2},
    {"log_density", BUILTIN_LOG_DENSITY, 0, 2},
    {"random_uniform", BUILTIN_RANDOM, 0, 0},
    {"draw", BUILTIN_DRAW, 0, 1},
    {"reduce", BUILTIN_REDUCE, 0, 0},
    {"scan", BUILTIN_SCAN, 0, 0},
    {"exclusive_scan", BUILTIN_EXCLUSIVE_SCAN, 0, 0},
};

/* What people bring from other languages. */
static const char *const HABITS[][2] = {
    {"pow", "write `x^y`"},
    {"ln", "`log` is the natural logarithm"},
    {"fabs", "did you mean `abs`?"},
    {"arctan", "did you mean `atan`?"},
    {"gaussian", "did you mean `normal`?"},
    {"dnorm", "did you mean `normal`?"},
    {"len", "a size has its name in brackets, as `n` in `data y[n]`"},
    {"length", "a size has its name in brackets, as `n` in `data y[n]`"},
    {"rice", "did you mean `rician`?"},
};

static const char *habit_fix(const char *name)
{
    for (size_t k = 0; k < G_N_ELEMENTS(HABITS); k++)
        if (strcmp(HABITS[k][0], name) == 0)
            return HABITS[k][1];
    return nullptr;
}

static void refuse_early_use(Resolver *resolver, const Expr *use)
{
    EACH_ITEM (Statement *, item, resolver->written) {
        const Statement *later = *item;
        const Expr *left = later->kind == STATEMENT_LET || later->kind == STATEMENT_OUTPUT
                               ? (later->left->body ? later->left->body : later->left)
                               : nullptr;
        bool is_definition =
            later->kind == STATEMENT_FUNCTION || later->kind == STATEMENT_DISTRIBUTION ||
            later->kind == STATEMENT_TRANSFORM || later->kind == STATEMENT_COMPONENT;
        if (g_strcmp0(left ? left->name : later->name, use->name) != 0 ||
            is_definition != (use->kind == EXPR_CALL) || later->span.source != use->span.source)
            continue;
        if (later->span.begin > use->span.begin)
            fail(resolver->diagnostics, use->name_span, "move that line up",
                 "`%s` is not declared until line %d", use->name, span_line(later->span));
        if (resolver->instance.component && !is_definition)
            continue;
        if (!is_definition || later == resolver->definition)
            fail(resolver->diagnostics, use->name_span, nullptr,
                 "`%s` cannot be used in its own definition", use->name);
    }
}

[[noreturn]] static void report_unknown_name(Resolver *resolver, const Expr *expr, const char *fix)
{
    refuse_early_use(resolver, expr);
    if (strcmp(expr->name, "π") == 0)
        fix = "did you mean `pi`?";
    if (strcmp(expr->name, "e") == 0)
        fix = "for the exponential function, write `exp(x)`";
    Suggestion suggestion = {.wanted = expr->name};
    consider_keys(&suggestion, resolver->globals);
    EACH_ITEM (Symbol *, local, resolver->locals)
        suggestion_consider(&suggestion, (*local)->name);
    fail(resolver->diagnostics, expr->span, suggestion_text(resolver->arena, &suggestion, fix),
         "unknown name `%s`", expr->name);
}

[[noreturn]] static void report_unknown_function(Resolver *resolver, const Expr *call)
{
    Suggestion suggestion = {.wanted = call->name};
    consider_definitions(resolver, STATEMENT_FUNCTION, &suggestion);
    for (size_t k = 0; k < G_N_ELEMENTS(BUILTINS); k++)
        suggestion_consider(&suggestion, BUILTINS[k].name);
    for (Op op = 0; op < IR_OP_COUNT; op++)
        if (op_table[op].name && !(op_table[op].traits & STANDARD_ONLY))
            suggestion_consider(&suggestion, op_table[op].name);
    refuse_early_use(resolver, call);
    const char *fix = habit_fix(call->name);
    if (symbol_find(resolver, call->name))
        fix = "a subscript goes in `[]`, and a product is written `a * (b)`";
    else if (find_definition(resolver, STATEMENT_COMPONENT, call))
        fix = "a component is used as `part NAME = ...`";
    else if (find_definition(resolver, STATEMENT_DISTRIBUTION, call))
        fix = "a distribution goes after `~`, or in `log_density(DISTRIBUTION, x)`";
    fail(resolver->diagnostics, call->name_span,
         fix ? fix : suggestion_text(resolver->arena, &suggestion, nullptr),
         "unknown function `%s`", call->name);
}

static void require_arguments(Resolver *resolver, const Expr *call, int wanted, const char *fix)
{
    if (call->items.count != wanted)
        fail(resolver->diagnostics, call->span, fix, "`%s` takes %d argument%s, not %d", call->name,
             wanted, wanted == 1 ? "" : "s", call->items.count);
}

static void require_defined_arguments(Resolver *resolver, const Expr *call)
{
    Statements arguments = call->definition->arguments;
    int first = call->definition->kind == STATEMENT_DISTRIBUTION;
    GString *form = arena_string(resolver->arena);
    g_string_printf(form, "write `%s(", call->name);
    for (int k = first; k < arguments.count; k++)
        g_string_append_printf(form, "%s%s", k > first ? ", " : "", arguments.items[k]->name);
    require_arguments(resolver, call, arguments.count - first, g_string_append(form, ")`")->str);
}

/* Returns how many arguments the built-in function takes. `min` and `max` of several numbers are
 * operations, and of one array, reductions. */
static int find_builtin(Expr *call)
{
    bool may_be_operation = call->kind == EXPR_CALL;
    int arguments = 0;
    for (size_t k = 0; k < G_N_ELEMENTS(BUILTINS); k++) {
        if (strcmp(BUILTINS[k].name, call->name) == 0) {
            call->builtin = BUILTINS[k].builtin;
            call->op = BUILTINS[k].op;
            arguments = BUILTINS[k].arguments;
            may_be_operation &= call->items.count > 1;
        }
    }
    for (Op op = 0; op < IR_OP_COUNT && may_be_operation; op++) {
        bool is_hidden = (op_table[op].traits & STANDARD_ONLY) && !call->span.source->is_standard;
        if (g_strcmp0(op_table[op].name, call->name) == 0 && !is_hidden) {
            call->builtin = BUILTIN_OPERATION;
            call->op = op;
            arguments = op == IR_MIN || op == IR_MAX ? call->items.count : op_table[op].operands;
        }
    }
    return arguments;
}

static void resolve_items(Resolver *resolver, Exprs items, int first)
{
    for (int k = first; k < items.count; k++)
        resolve_expr(resolver, items.items[k]);
}

static void resolve_arguments(Resolver *resolver, Expr *call)
{
    require_defined_arguments(resolver, call);
    int first = call->definition->kind == STATEMENT_DISTRIBUTION;
    for (int k = 0; k < call->items.count; k++) {
        const Statement *declared = call->definition->arguments.items[first + k];
        if (declared->kind == STATEMENT_CALLBACK)
            resolve_function_name(resolver, call->items.items[k], declared->arguments.count);
        else
            resolve_expr(resolver, call->items.items[k]);
    }
}

void resolve_defined_call(Resolver *resolver, Expr *call, StatementKind kind)
{
    call->definition = find_definition(resolver, kind, call);
    if (!call->definition) {
        refuse_early_use(resolver, call);
        Suggestion suggestion = {.wanted = call->name};
        consider_definitions(resolver, kind, &suggestion);
        fail(resolver->diagnostics, call->name_span,
             suggestion_text(resolver->arena, &suggestion, habit_fix(call->name)),
             "unknown %s `%s`",
             kind == STATEMENT_DISTRIBUTION ? "distribution"
             : kind == STATEMENT_TRANSFORM  ? "transform"
                                            : "component",
             call->name);
    }
    resolve_arguments(resolver, call);
}

void resolve_distribution(Resolver *resolver, Expr *call)
{
    if (call->kind != EXPR_CALL)
        fail(resolver->diagnostics, call->span,
             "write `log_density(normal(m, s), x)` or `draw(normal(m, s))`",
             "expected a distribution");
    resolve_defined_call(resolver, call, STATEMENT_DISTRIBUTION);
}

[[noreturn]] static void report_form_of_scan(Resolver *resolver, const Expr *call)
{
    fail(resolver->diagnostics, call->span,
         arena_printf(resolver->arena, "write `%s(FUNCTION, NEUTRAL, i: VALUE)`", call->name),
         "`%s` takes an operator, its neutral value, and %s", call->name,
         call->builtin == BUILTIN_REDUCE ? "indices" : "one index");
}

static void resolve_call(Resolver *resolver, Expr *call)
{
    call->definition = find_definition(resolver, STATEMENT_FUNCTION, call);
    if (call->definition) {
        resolve_arguments(resolver, call);
        return;
    }
    int arguments = find_builtin(call);
    if (!call->builtin)
        report_unknown_function(resolver, call);
    if (call->builtin >= BUILTIN_REDUCE)
        report_form_of_scan(resolver, call);
    require_arguments(resolver, call, arguments, nullptr);
    bool takes_distribution = call->builtin == BUILTIN_LOG_DENSITY || call->builtin == BUILTIN_DRAW;
    if (takes_distribution)
        resolve_distribution(resolver, call->items.items[0]);
    resolve_items(resolver, call->items, takes_distribution);
}

static void resolve_reduction(Resolver *resolver, Expr *expr)
{
    find_builtin(expr);
    bool has_operator = expr->builtin >= BUILTIN_REDUCE;
    if (!has_operator && expr->builtin != BUILTIN_REDUCTION && expr->builtin != BUILTIN_MEAN &&
        expr->builtin != BUILTIN_LOGSUMEXP)
        fail(resolver->diagnostics, expr->name_span,
             "the reductions are sum, mean, prod, min, max, argmin, argmax, logsumexp and reduce",
             "`%s` is not a reduction", expr->name);
    int outer_locals = resolver->locals.count;
    Exprs binders = expr->items;
    if (has_operator) {
        if (binders.count < 3 || (binders.count > 3 && expr->builtin != BUILTIN_REDUCE))
            report_form_of_scan(resolver, expr);
        resolve_function_name(resolver, binders.items[0], 2);
        resolve_expr(resolver, binders.items[1]);
        binders = (Exprs){binders.items + 2, binders.count - 2};
    }
    expr->indices = declare_indices(resolver, binders);
    resolve_expr(resolver, expr->body);
    resolve_expr(resolver, expr->condition);
    require_ranges(resolver, expr->indices);
    resolver->locals.count = outer_locals;
}

static void declare_state(Resolver *resolver, Expr *pattern)
{
    if (pattern->kind == EXPR_TUPLE) {
        EACH_ITEM (Expr *, item, pattern->items)
            declare_state(resolver, *item);
        return;
    }
    if (pattern->kind != EXPR_NAME || clashing_symbol(resolver, pattern->name))
        fail(resolver->diagnostics, pattern->span, "write `iterate(s = START: NEXT until DONE)`",
             "the state needs a new name");
    pattern->symbol = symbol_create(resolver, SYMBOL_STATE, pattern->name, pattern->span);
    PUSH(resolver->arena, resolver->locals, pattern->symbol);
}

static void resolve_iterate(Resolver *resolver, Expr *expr)
{
    int outer_locals = resolver->locals.count;
    resolve_expr(resolver, expr->items.items[1]);
    declare_state(resolver, expr->items.items[0]);
    resolve_expr(resolver, expr->body);
    resolve_expr(resolver, expr->condition);
    resolver->locals.count = outer_locals;
}

/* A recurrence's own size comes from its indices. */
static bool can_give_range(const Symbol *array, const Symbol *index)
{
    if (array->kind == SYMBOL_STATE && array->declaration)
        EACH_ITEM (Symbol *, own, array->declaration->indices)
            if (*own == index)
                return false;
    return array->kind != SYMBOL_INDEX;
}

static void resolve_name(Resolver *resolver, Expr *expr)
{
    expr->symbol = symbol_find(resolver, expr->name);
    if (!expr->symbol)
        report_unknown_name(resolver, expr, "declare it with `data`, `param` or `let`");
    if (expr->symbol->kind == SYMBOL_PART)
        fail(resolver->diagnostics, expr->span,
             arena_printf(resolver->arena, "name something in it, as in `%s.signal`", expr->name),
             "`%s` is a part, and has no value of its own", expr->name);
    if (expr->symbol->kind == SYMBOL_STATE && expr->symbol->declaration)
        expr->symbol->declaration->is_recurrence = true;
}

static void resolve_subscript(Resolver *resolver, Expr *expr)
{
    resolve_expr(resolver, expr->body);
    for (int axis = 0; axis < expr->items.count; axis++) {
        Expr *item = expr->items.items[axis];
        if (item->kind == EXPR_NAME && !symbol_find(resolver, item->name))
            report_unknown_name(
                resolver, item,
                arena_printf(resolver->arena,
                             "an index is declared on the left, as in `let a[%s] = ...`, or by a "
                             "reduction, as in `sum(%s: ...)`",
                             item->name, item->name));
        resolve_expr(resolver, item);
        if (item->kind == EXPR_NAME && item->symbol->kind == SYMBOL_INDEX &&
            expr->body->kind == EXPR_NAME && can_give_range(expr->body->symbol, item->symbol))
            PUSH(resolver->arena, item->symbol->uses, (IndexUse){expr->body, axis, expr->span});
    }
}

void resolve_expr(Resolver *resolver, Expr *expr)
{
    if (!expr)
        return;
    switch (expr->kind) {
    case EXPR_NAME:
        resolve_name(resolver, expr);
        break;
    case EXPR_CALL:
        resolve_call(resolver, expr);
        break;
    case EXPR_REDUCTION:
        resolve_reduction(resolver, expr);
        break;
    case EXPR_ITERATE:
        resolve_iterate(resolver, expr);
        break;
    case EXPR_SUBSCRIPT:
        resolve_subscript(resolver, expr);
        break;
    case EXPR_RANGE:
        fail(resolver->diagnostics, expr->span, "write `sum(i in n: ...)` or `let a[i in n] = ...`",
             "a range cannot stand here");
    default:
        resolve_items(resolver, expr->items, 0);
    }
}
