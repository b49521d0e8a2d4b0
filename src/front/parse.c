/* Feeds tokens to the grammar, and words its complaints. */
#include "front/syntax.h"
#include "grammar/parser.h"

#include <string.h>

static void free_grammar(void *grammar)
{
    GrammarFree(grammar, g_free);
}

static Parser *parse(Arena *arena, Diagnostics *diagnostics, const Source *source, int goal)
{
    Parser *parser = NEW(arena, Parser);
    *parser = (Parser){.arena = arena, .diagnostics = diagnostics};
    parser->tokens = scan_tokens(arena, diagnostics, source);
    void *grammar = arena_own(arena, GrammarAlloc(g_malloc, parser), free_grammar);
    Grammar(grammar, goal, (Token){});
    for (; parser->position < parser->tokens.count; parser->position++) {
        Token token = parser->tokens.items[parser->position];
        Grammar(grammar, token.kind, token);
    }
    return parser;
}

Statements parse_model(Arena *arena, Diagnostics *diagnostics, const Source *source)
{
    return parse(arena, diagnostics, source, TOKEN_MODEL)->statements;
}

Expr *parse_condition(Arena *arena, Diagnostics *diagnostics, const Source *source)
{
    return parse(arena, diagnostics, source, TOKEN_CONDITION)->condition;
}

[[noreturn]] void report_deep_nesting(Parser *parser)
{
    fail(parser->diagnostics, parser->tokens.items[parser->position].span,
         "name some parts of it with `let`", "this expression is too long or too deeply nested");
}

/* The statement so far, up to the token that the grammar refused. */
typedef struct {
    const Token *first, *refused;
} Fragment;

static int count_kind(Fragment fragment, int kind)
{
    int count = 0;
    for (const Token *token = fragment.first; token < fragment.refused; token++)
        count += token->kind == kind;
    return count;
}

static const char *suggest_keyword(Arena *arena, Token word, const char *const *keywords,
                                   const char *otherwise)
{
    Suggestion suggestion = {.wanted = span_text(arena, word.span)};
    for (; *keywords; keywords++) {
        suggestion_consider(&suggestion, *keywords);
        if (g_str_has_prefix(suggestion.wanted, *keywords))
            return arena_printf(arena, "did you mean `%s`?", *keywords);
    }
    return suggestion_text(arena, &suggestion, otherwise);
}

static const char *fix_for_operand(Arena *arena, Fragment fragment)
{
    static const char *const STATEMENTS[] = {
        "data",     "param", "let",    "output",  "minimize",  "assert",    "fn",   "distribution",
        "maximize", "use",   "return", "require", "component", "transform", nullptr};
    static const char *const CLAUSES[] = {"start", "step", nullptr};
    const Token *previous = fragment.refused - 1;
    if (previous == fragment.first && previous->kind == TOKEN_NAME)
        return suggest_keyword(arena, *previous, STATEMENTS,
                               "a statement starts with a word such as `data`, `param` or `let`");
    if (count_kind(fragment, TOKEN_IF) > count_kind(fragment, TOKEN_THEN))
        return "write `if C then A else B`";
    if (fragment.first->kind == TOKEN_DATA && fragment.refused->kind == TOKEN_NAME)
        return "a name has no spaces, and a default is written `data x = 1`";
    if (previous > fragment.first && span_line(previous[-1].span) < span_line(previous->span) &&
        previous[-1].kind != TOKEN_COMMA)
        return "the line before is unfinished, so this one continues it";
    const char *product = "an operator is missing here; a product is written `a * b`";
    if (fragment.first->kind == TOKEN_PARAM)
        return suggest_keyword(arena, *fragment.refused, CLAUSES, product);
    return product;
}

static const char *fix_for_line_end(Fragment fragment)
{
    if (fragment.refused - fragment.first > 2 && fragment.first[1].kind == TOKEN_LT &&
        fragment.first[2].kind == TOKEN_MINUS)
        return "to name a value, write `let a = ...`";
    if (!token_ends_operand(fragment.refused[-1].kind))
        return "a value is missing";
    if (count_kind(fragment, TOKEN_IF) > count_kind(fragment, TOKEN_ELSE))
        return "write `if C then A else B`";
    if (fragment.refused[-1].kind == TOKEN_NAME && count_kind(fragment, TOKEN_TILDE))
        return "a distribution takes arguments, as in `normal(0, 1)`";
    switch (fragment.first->kind) {
    case TOKEN_LET:
    case TOKEN_OUTPUT:
    case TOKEN_FN:
        return "give it a value with `=`";
    case TOKEN_PLUS:
    case TOKEN_MINUS:
        return "to continue a line, put the operator at the end of the line before";
    default:
        return "an expression alone does nothing: use `~`, `let` or `minimize`";
    }
}

static bool is_in_parentheses(Fragment fragment)
{
    return count_kind(fragment, TOKEN_OPEN) > count_kind(fragment, TOKEN_CLOSE);
}

static const char *fix_for_comma(Fragment fragment)
{
    if (!token_ends_operand(fragment.refused[-1].kind))
        return "a value is missing before it";
    if (fragment.refused[-1].kind == TOKEN_NUMBER && fragment.refused[1].kind == TOKEN_NUMBER)
        return "a decimal is written with a point, as in `0.5`";
    int statement = fragment.first->kind;
    return statement == TOKEN_PARAM || statement == TOKEN_DATA ? "declare one name a line"
                                                               : nullptr;
}

/* For what goes wrong in the same way whichever token shows it. */
static const char *fix_for_form(Arena *arena, Fragment fragment)
{
    const Token *first = fragment.first, *previous = fragment.refused - 1;
    int refused = fragment.refused->kind;
    if (count_kind(fragment, TOKEN_ITERATE) > count_kind(fragment, TOKEN_UNTIL) &&
        is_in_parentheses(fragment))
        return "write `iterate(s = START: NEXT until DONE)`";
    if (first->kind == TOKEN_PART)
        return "write `part NAME = COMPONENT(ARGUMENTS)`";
    if (first->kind == TOKEN_EXTERN)
        return "write `extern fn NAME(ARGUMENTS)`";
    if (strcmp(span_text(arena, first->span), "for") == 0)
        return "there are no loops: `y[i] ~ ...` and `let a[i] = ...` hold for every `i`";
    if (previous == first && (first->kind == TOKEN_PARAM || first->kind == TOKEN_DATA))
        return refused == TOKEN_NUMBER
                   ? "the name comes first, as in `param a in (0, 1)`"
                   : "a name must follow, and cannot be if, then, else, and, or or not";
    if (previous->kind == TOKEN_TILDE ||
        (previous > first && previous[-1].kind == TOKEN_TILDE && refused != TOKEN_NEWLINE))
        return "a distribution must follow `~`, as in `y[i] ~ normal(a * x[i], sigma)`";
    return nullptr;
}

static const char *fix_for(Arena *arena, Fragment fragment)
{
    int statement = fragment.first->kind, refused = fragment.refused->kind;
    if (fragment.refused == fragment.first)
        return refused == TOKEN_TIMES || refused == TOKEN_DIVIDE
                   ? "to continue a line, put the operator at the end of the line before"
                   : nullptr;
    const char *fix = fix_for_form(arena, fragment);
    if (fix)
        return fix;
    bool follows_operand = token_ends_operand(fragment.refused[-1].kind);
    switch (refused) {
    case TOKEN_NEWLINE:
        return fix_for_line_end(fragment);
    case TOKEN_NAME:
    case TOKEN_NUMBER:
    case TOKEN_OPEN:
        return follows_operand ? fix_for_operand(arena, fragment) : nullptr;
    case TOKEN_ASSIGN:
        if (is_in_parentheses(fragment))
            return "arguments go in order, without names; to compare, write `==`";
        return statement == TOKEN_PARAM ? "write `start VALUE`; `--fix` holds a parameter"
                                        : "to compare, write `==`";
    case TOKEN_LT:
    case TOKEN_LE:
    case TOKEN_GT:
    case TOKEN_GE:
    case TOKEN_EQ:
    case TOKEN_NE:
        return follows_operand ? "comparisons do not chain: write `a < b and b < c`" : nullptr;
    case TOKEN_IF:
        return "put this `if` in parentheses";
    case TOKEN_COMMA:
        return fix_for_comma(fragment);
    case TOKEN_COLON:
        return "a range is written `i in n`, and runs from 0 to n - 1";
    case TOKEN_CLOSE:
    case TOKEN_CLOSE_SQUARE:
        return follows_operand ? "check that the brackets pair up, and that an `if` has its `else`"
                               : "a value is missing before it";
    case TOKEN_INCREASE:
        return "only `target` takes `+=`; a name never changes its value";
    case TOKEN_STRING:
        return "only numbers can be computed with or compared";
    case TOKEN_WHERE:
        return "`where` goes after a distribution, or in `sum(i: x[i] where C)`";
    default:
        return follows_operand ? nullptr : "a value is missing before it";
    }
}

[[noreturn]] void report_syntax_error(Parser *parser)
{
    Fragment fragment = {.refused = &parser->tokens.items[parser->position]};
    for (fragment.first = fragment.refused; fragment.first > parser->tokens.items; fragment.first--)
        if (fragment.first[-1].kind == TOKEN_NEWLINE || fragment.first[-1].kind == TOKEN_OPEN_BLOCK)
            break;
    const char *fix = fix_for(parser->arena, fragment);
    Token refused = *fragment.refused;
    if (refused.kind != TOKEN_NEWLINE && refused.kind != 0)
        fail(parser->diagnostics, refused.span, fix, "unexpected `%s`",
             span_text(parser->arena, refused.span));
    Span last = parser->position ? fragment.refused[-1].span : refused.span;
    fail(parser->diagnostics, last, fix, "this statement is incomplete");
}
