/* The grammar's actions: each builds one node. */
#include "front/syntax.h"

#include <math.h>
#include <string.h>

static void nest(Parser *parser, Expr *expr, const Expr *child)
{
    if (child)
        expr->depth = MAX(expr->depth, child->depth + 1);
    if (expr->depth > MAX_NESTING)
        report_deep_nesting(parser);
}

static Expr *new_expr(Parser *parser, Expr fields)
{
    Expr *expr = NEW(parser->arena, Expr);
    *expr = fields;
    if (expr->name_span.source)
        expr->name = span_text(parser->arena, expr->name_span);
    nest(parser, expr, expr->body);
    nest(parser, expr, expr->condition);
    EACH_ITEM (Expr *, item, expr->items)
        nest(parser, expr, *item);
    return expr;
}

static Expr *new_operator(Parser *parser, Op op, Span span, Expr *a, Expr *b, Expr *c)
{
    Exprs items = {};
    for (Expr *const *item = (Expr *[]){a, b, c, nullptr}; *item; item++)
        items = ast_append(parser, items, *item);
    return new_expr(parser, (Expr){.kind = EXPR_OPERATOR, .span = span, .op = op, .items = items});
}

Expr *ast_number(Parser *parser, Token token)
{
    const char *text = span_text(parser->arena, token.span);
    double number = g_ascii_strtod(text, nullptr);
    if (isinf(number))
        fail(parser->diagnostics, token.span, "for infinity, write `inf`",
             "this number is too large");
    bool is_integer = !strpbrk(text, ".eE") && number <= LARGEST_WHOLE_CONSTANT;
    return new_expr(parser, (Expr){.kind = EXPR_NUMBER,
                                   .span = token.span,
                                   .number = number,
                                   .is_integer = is_integer});
}

Expr *ast_name(Parser *parser, Token name)
{
    return new_expr(parser, (Expr){.kind = EXPR_NAME, .span = name.span, .name_span = name.span});
}

Expr *ast_prefix(Parser *parser, Token sign, Op op, Expr *operand)
{
    return new_operator(parser, op, span_join(sign.span, operand->span), operand, nullptr, nullptr);
}

Expr *ast_infix(Parser *parser, Op op, Expr *left, Expr *right)
{
    return new_operator(parser, op, span_join(left->span, right->span), left, right, nullptr);
}

Expr *ast_reversed(Parser *parser, Op op, Expr *left, Expr *right)
{
    return new_operator(parser, op, span_join(left->span, right->span), right, left, nullptr);
}

Expr *ast_if(Parser *parser, Token keyword, Expr *condition, Expr *if_true, Expr *if_false)
{
    return new_operator(parser, IR_SELECT, span_join(keyword.span, if_false->span), condition,
                        if_true, if_false);
}

Expr *ast_call(Parser *parser, Token name, Exprs items, Token close)
{
    return ast_reduction(parser, name, items, nullptr, nullptr, close);
}

Expr *ast_reduction(Parser *parser, Token name, Exprs items, Expr *body, Expr *where, Token close)
{
    return new_expr(parser, (Expr){.kind = body ? EXPR_REDUCTION : EXPR_CALL,
                                   .span = span_join(name.span, close.span),
                                   .name_span = name.span,
                                   .items = items,
                                   .body = body,
                                   .condition = where});
}

Expr *ast_iterate(Parser *parser, Token keyword, Expr *state, Expr *start, Expr *next, Expr *done,
                  Token close)
{
    Exprs items = ast_append(parser, ast_append(parser, (Exprs){}, state), start);
    Expr *expr = ast_reduction(parser, keyword, items, next, done, close);
    expr->kind = EXPR_ITERATE;
    return expr;
}

Expr *ast_subscript(Parser *parser, Expr *array, Exprs items, Token close)
{
    Span span = span_join(array->span, close.span);
    if (array->kind == EXPR_SUBSCRIPT) { /* X[i][j] is X[i, j]. */
        Exprs all = array->items;
        EACH_ITEM (Expr *, item, items)
            all = ast_append(parser, all, *item);
        items = all;
        array = array->body;
    }
    if (items.count > MAX_RANK)
        fail(parser->diagnostics, span, nullptr, "an array takes at most %d subscripts", MAX_RANK);
    return new_expr(parser,
                    (Expr){.kind = EXPR_SUBSCRIPT, .span = span, .items = items, .body = array});
}

Expr *ast_group(Parser *parser, ExprKind kind, Token open, Exprs items, Token close)
{
    Span span = span_join(open.span, close.span);
    if (kind == EXPR_TUPLE && items.count == 1) {
        items.items[0]->span = span;
        return items.items[0];
    }
    return new_expr(parser, (Expr){.kind = kind, .span = span, .items = items});
}

Expr *ast_range(Parser *parser, Token name, Expr *extent)
{
    return new_expr(parser, (Expr){.kind = EXPR_RANGE,
                                   .span = span_join(name.span, extent->span),
                                   .name_span = name.span,
                                   .body = extent});
}

Exprs ast_append(Parser *parser, Exprs list, Expr *item)
{
    PUSH(parser->arena, list, item);
    return list;
}

Statement *ast_statement(Parser *parser, StatementKind kind, Span first, Expr *left, Expr *value,
                         Expr *where)
{
    const Expr *last = where ? where : value;
    Statement *statement = NEW(parser->arena, Statement);
    *statement = (Statement){.kind = kind,
                             .span = last ? span_join(first, last->span) : first,
                             .left = left,
                             .value = value,
                             .condition = where};
    return statement;
}

Statement *ast_with_text(Parser *parser, Statement *statement, Span text, bool is_quoted)
{
    if (is_quoted) {
        const char *source = text.source->text;
        text.begin = (int)(g_utf8_next_char(source + text.begin) - source);
        text.end = (int)(g_utf8_prev_char(source + text.end) - source);
    }
    statement->text = span_text(parser->arena, text);
    return statement;
}

Statement *ast_declaration(Parser *parser, Token name, Exprs items)
{
    if (items.count > MAX_RANK)
        fail(parser->diagnostics, name.span, nullptr, "an array has at most %d axes", MAX_RANK);
    Statement *declaration =
        ast_statement(parser, STATEMENT_ARGUMENT, name.span, nullptr, nullptr, nullptr);
    declaration->name = span_text(parser->arena, name.span);
    declaration->name_span = name.span;
    declaration->items = items;
    return declaration;
}

Statement *ast_declared(Statement *declaration, StatementKind kind, Expr *value)
{
    declaration->kind = kind;
    declaration->value = value;
    return declaration;
}

Statement *ast_kind_clause(Parser *parser, Statement *declaration, Expr *kind)
{
    const char *word = kind->kind == EXPR_NAME ? kind->name : "";
    bool is_level = strcmp(kind->name, "level") == 0;
    if (declaration->is_integer || declaration->structure)
        fail(parser->diagnostics, kind->span,
             declaration->structure
                 ? "to order a simplex, write `require w[k] <= w[k + 1] where k < K - 1`"
                 : nullptr,
             "`%s` already has a kind", declaration->name);
    if (is_level && (kind->items.count != 1 || kind->items.items[0]->kind != EXPR_NAME))
        fail(parser->diagnostics, kind->span, "write `level(groups)`",
             "`level` takes a name for the number of labels");
    declaration->levels = is_level ? kind->items.items[0] : nullptr;
    declaration->is_integer = is_level || strcmp(word, "int") == 0;
    declaration->structure = strcmp(word, "simplex") == 0   ? STRUCTURE_SIMPLEX
                             : strcmp(word, "ordered") == 0 ? STRUCTURE_ORDERED
                                                            : STRUCTURE_NONE;
    if (!declaration->is_integer && !declaration->structure && strcmp(word, "real") != 0)
        fail(parser->diagnostics, kind->span,
             "the kinds are `int`, `real`, `level(SIZE)`, `simplex` and `ordered`",
             "there is no kind `%s`", span_text(parser->arena, kind->span));
    return declaration;
}

Statement *ast_bounds(Parser *parser, Statement *declaration, Expr *lower, Expr *upper,
                      bool is_strict)
{
    if (lower) {
        ast_clause(parser, declaration, &declaration->lower.limit, lower);
        declaration->lower.is_strict = is_strict;
    }
    if (upper) {
        ast_clause(parser, declaration, &declaration->upper.limit, upper);
        declaration->upper.is_strict = is_strict;
    }
    return declaration;
}

Statement *ast_clause(Parser *parser, Statement *declaration, Expr **clause, Expr *value)
{
    const char *what = clause == &declaration->lower.limit   ? "lower bound"
                       : clause == &declaration->upper.limit ? "upper bound"
                       : clause == &declaration->prior       ? "prior"
                       : clause == &declaration->via         ? "transform"
                       : clause == &declaration->start       ? "start"
                                                             : "step";
    if (*clause)
        fail(parser->diagnostics, value->span, nullptr, "`%s` already has a %s, `%s`",
             declaration->name, what, span_text(parser->arena, (*clause)->span));
    *clause = value;
    return declaration;
}

Statement *ast_definition(Parser *parser, StatementKind kind, Token name, Statements arguments,
                          Statements body)
{
    Statement *definition = ast_declaration(parser, name, (Exprs){});
    definition->kind = kind;
    definition->arguments = arguments;
    definition->body = body;
    return definition;
}

Statement *ast_extern(Parser *parser, Token name, Statements arguments, Statements body)
{
    Exprs items = {};
    EACH_ITEM (Statement *, argument, arguments)
        items = ast_append(parser, items, ast_name(parser, (Token){.span = (*argument)->span}));
    Expr *call = ast_call(parser, name, items, name);
    call->kind = EXPR_EXTERN;
    Statement *returned =
        ast_statement(parser, STATEMENT_RETURN, name.span, nullptr, call, nullptr);
    return ast_definition(parser, STATEMENT_FUNCTION, name, arguments,
                          ast_prepend(parser, returned, body));
}

static Statement *transform_rule(Parser *parser, Token name, Statements body, const char *word)
{
    EACH_ITEM (Statement *, item, body) {
        const Expr *left = (*item)->left;
        if (body.count != 2 || (*item)->kind != STATEMENT_FIELD || left->kind != EXPR_CALL ||
            strcmp(left->name, word) != 0 || left->items.count != 1 ||
            left->items.items[0]->kind != EXPR_NAME)
            continue;
        Statement *argument =
            ast_declaration(parser, (Token){.span = left->items.items[0]->span}, (Exprs){});
        Statement *returned =
            ast_statement(parser, STATEMENT_RETURN, left->span, nullptr, (*item)->value, nullptr);
        return ast_definition(parser, STATEMENT_FUNCTION, (Token){.span = left->name_span},
                              ast_add(parser, (Statements){}, argument),
                              ast_add(parser, (Statements){}, returned));
    }
    fail(parser->diagnostics, name.span, nullptr,
         "a transform has two lines: `encode(x) = ...` and `decode(u) = ...`");
}

Statement *ast_transform(Parser *parser, Token name, Statements arguments, Statements body)
{
    Statements rules =
        ast_add(parser, (Statements){}, transform_rule(parser, name, body, "encode"));
    rules = ast_add(parser, rules, transform_rule(parser, name, body, "decode"));
    return ast_definition(parser, STATEMENT_TRANSFORM, name, arguments, rules);
}

Statements ast_add(Parser *parser, Statements list, Statement *item)
{
    PUSH(parser->arena, list, item);
    return list;
}

Statements ast_prepend(Parser *parser, Statement *item, Statements list)
{
    Statements all = ast_add(parser, (Statements){}, item);
    EACH_ITEM (Statement *, later, list)
        all = ast_add(parser, all, *later);
    return all;
}
