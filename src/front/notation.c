#include "front/notation.h"

#include <math.h>
#include <string.h>

typedef enum {
    BINDS_IF,
    BINDS_OR,
    BINDS_AND,
    BINDS_NOT,
    BINDS_COMPARISON,
    BINDS_SUM,
    BINDS_PRODUCT,
    BINDS_SIGN,
    BINDS_POWER,
    BINDS_ATOM
} Binding;

static const struct {
    Binding binding;
    const char *text, *latex;
} OPERATORS[IR_OP_COUNT] = {
    [IR_OR] = {BINDS_OR, " or ", " \\lor "},        [IR_AND] = {BINDS_AND, " and ", " \\land "},
    [IR_NOT] = {BINDS_NOT, "not ", "\\lnot "},      [IR_LT] = {BINDS_COMPARISON, " < ", " < "},
    [IR_LE] = {BINDS_COMPARISON, " <= ", " \\le "}, [IR_EQ] = {BINDS_COMPARISON, " == ", " = "},
    [IR_NE] = {BINDS_COMPARISON, " != ", " \\ne "}, [IR_ADD] = {BINDS_SUM, " + ", " + "},
    [IR_SUB] = {BINDS_SUM, " - ", " - "},           [IR_MUL] = {BINDS_PRODUCT, " * ", " \\cdot "},
    [IR_DIV] = {BINDS_PRODUCT, " / ", nullptr},     [IR_NEG] = {BINDS_SIGN, "-", "-"},
    [IR_POW] = {BINDS_POWER, "^", nullptr},
};

/* In Unicode's order, from α and from Α. LaTeX has no command for a letter that looks Latin. */
static const char *const GREEK[][25] = {
    {"\\alpha", "\\beta", "\\gamma", "\\delta",    "\\epsilon", "\\zeta", "\\eta",
     "\\theta", "\\iota", "\\kappa", "\\lambda",   "\\mu",      "\\nu",   "\\xi",
     "o",       "\\pi",   "\\rho",   "\\varsigma", "\\sigma",   "\\tau",  "\\upsilon",
     "\\phi",   "\\chi",  "\\psi",   "\\omega"},
    {"A",       "B",        "\\Gamma",   "\\Delta", "E",    "Z",     "H",      "\\Theta", "I",
     "K",       "\\Lambda", "M",         "N",       "\\Xi", "O",     "\\Pi",   "P",       "\\Sigma",
     "\\Sigma", "T",        "\\Upsilon", "\\Phi",   "X",    "\\Psi", "\\Omega"}};

static const char *greek_letter(gunichar letter)
{
    const gunichar firsts[] = {0x3B1, 0x391};
    for (size_t k = 0; k < G_N_ELEMENTS(firsts); k++)
        if (letter - firsts[k] < G_N_ELEMENTS(GREEK[k]))
            return GREEK[k][letter - firsts[k]];
    return nullptr;
}

static const char *latex_symbol(gunichar letter)
{
    static const char SPECIAL[] = "\\{}$&#%_^~<>|\"`";
    static const char *const SPELLINGS[] = {"\\textbackslash{}",
                                            "\\{",
                                            "\\}",
                                            "\\$",
                                            "\\&",
                                            "\\#",
                                            "\\%",
                                            "\\_",
                                            "\\^{}",
                                            "\\~{}",
                                            "\\textless{}",
                                            "\\textgreater{}",
                                            "\\textbar{}",
                                            "\\texttt{\\char34}",
                                            "'"};
    const char *found = letter < 0x80 ? strchr(SPECIAL, (int)letter) : nullptr;
    return found ? SPELLINGS[found - SPECIAL] : nullptr;
}

const char *notate_text(Notation notation, const char *text)
{
    GString *out = arena_string(notation.arena);
    text = arena_own(notation.arena, g_utf8_make_valid(text, -1), g_free);
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar letter = g_utf8_get_char(text);
        if (g_unichar_iscntrl(letter))
            g_string_append_c(out, ' ');
        else if (notation.is_latex && latex_symbol(letter))
            g_string_append(out, latex_symbol(letter));
        else if (notation.is_latex && greek_letter(letter))
            g_string_append_printf(out, "\\ensuremath{%s}", greek_letter(letter));
        else if (notation.is_latex && letter >= 0x80)
            g_string_append_printf(out, "\\letter{%.*s}{%04X}",
                                   (int)(g_utf8_next_char(text) - text), text, letter);
        else
            g_string_append_unichar(out, letter);
    }
    return out->str;
}

const char *notate_name(Notation notation, const char *name)
{
    if (!notation.is_latex || (g_ascii_isalpha(name[0]) && !name[1]))
        return name;
    if (strcmp(name, "inf") == 0)
        return "\\infty";
    for (size_t k = 0; k < G_N_ELEMENTS(GREEK); k++)
        for (size_t j = 0; j < G_N_ELEMENTS(GREEK[k]); j++)
            if (strcmp(GREEK[k][j] + 1, name) == 0)
                return GREEK[k][j];
    return arena_printf(notation.arena, "\\textit{%s}", notate_text(notation, name));
}

typedef struct {
    Notation notation;
    GString *out;
} Writer;

static void write_expr(const Writer *writer, const Expr *expr, Binding least);

static void put(const Writer *writer, const char *text, const char *latex)
{
    g_string_append(writer->out, writer->notation.is_latex ? latex : text);
}

static void put_both(const Writer *writer, const char *text)
{
    put(writer, text, text);
}

static void write_list(const Writer *writer, Exprs items)
{
    EACH_ITEM (Expr *, item, items) {
        put_both(writer, item == items.items ? "" : ", ");
        write_expr(writer, *item, BINDS_IF);
    }
}

static void write_number(const Writer *writer, double number)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(digits, sizeof digits, "%.15g", number);
    const char *exponent = strchr(digits, 'e');
    if (isinf(number))
        put(writer, digits, number < 0 ? "-\\infty" : "\\infty");
    else if (exponent && writer->notation.is_latex)
        g_string_append_printf(writer->out, "(%.*s \\times 10^{%d})", (int)(exponent - digits),
                               digits, (int)g_ascii_strtoll(exponent + 1, nullptr, 10));
    else
        put_both(writer, digits);
}

static bool is_big_operator(const Writer *writer, const Expr *expr)
{
    return writer->notation.is_latex && expr->kind == EXPR_REDUCTION &&
           expr->builtin == BUILTIN_REDUCTION && (expr->op == IR_SUM || expr->op == IR_PRODUCT);
}

static Binding binding_of(const Writer *writer, const Expr *expr)
{
    if (expr->kind == EXPR_NUMBER && expr->number < 0)
        return BINDS_SIGN;
    if (is_big_operator(writer, expr))
        return BINDS_SUM;
    if (expr->kind != EXPR_OPERATOR)
        return BINDS_ATOM;
    return writer->notation.is_latex && expr->op == IR_DIV ? BINDS_POWER
                                                           : OPERATORS[expr->op].binding;
}

static void write_choice(const Writer *writer, Expr *const *items)
{
    const char *const TEXT[] = {"if ", " then ", " else "};
    const char *const LATEX[] = {"\\textrm{if }", "\\textrm{ then }\\allowbreak ",
                                 "\\textrm{ else }\\allowbreak "};
    for (int k = 0; k < 3; k++) {
        put(writer, TEXT[k], LATEX[k]);
        write_expr(writer, items[k], k == 2 ? BINDS_IF : BINDS_OR);
    }
}

static void write_operator(const Writer *writer, const Expr *expr)
{
    Expr *const *items = expr->items.items;
    Binding own = OPERATORS[expr->op].binding;
    bool is_latex = writer->notation.is_latex;
    if (expr->op == IR_SELECT) {
        write_choice(writer, items);
    } else if (expr->items.count == 1) {
        put(writer, OPERATORS[expr->op].text, OPERATORS[expr->op].latex);
        write_expr(writer, items[0], own + 1);
    } else if (expr->op == IR_DIV && is_latex) {
        for (int k = 0; k < 2; k++) {
            put_both(writer, k ? "{" : "\\frac{");
            write_expr(writer, items[k], BINDS_IF);
            put_both(writer, "}");
        }
    } else if (expr->op == IR_POW) {
        write_expr(writer, items[0], BINDS_ATOM);
        put(writer, "^", "^{");
        write_expr(writer, items[1], is_latex ? BINDS_IF : BINDS_POWER);
        put(writer, "", "}");
    } else {
        /* The parser stores `a > b` as `b < a`. */
        bool is_turned = own == BINDS_COMPARISON && items[0]->span.begin > items[1]->span.begin;
        write_expr(writer, items[is_turned], own + (own == BINDS_COMPARISON));
        if (is_turned)
            put(writer, expr->op == IR_LT ? " > " : " >= ", expr->op == IR_LT ? " > " : " \\ge ");
        else
            put(writer, OPERATORS[expr->op].text, OPERATORS[expr->op].latex);
        write_expr(writer, items[!is_turned], own + 1);
    }
}

static void write_function_name(const Writer *writer, const char *name)
{
    put(writer, "", "\\textrm{");
    put_both(writer, notate_text(writer->notation, name));
    put(writer, "", "}");
}

static void write_condition(const Writer *writer, const Expr *expr)
{
    if (!expr->condition)
        return;
    if (expr->kind == EXPR_ITERATE)
        put(writer, " until ", "\\textrm{ until }");
    else
        put(writer, " where ", "\\textrm{ where }");
    write_expr(writer, expr->condition, BINDS_IF);
}

static void write_big_operator(const Writer *writer, const Expr *expr)
{
    put_both(writer, expr->op == IR_SUM ? "\\sum_{" : "\\prod_{");
    write_list(writer, expr->items);
    write_condition(writer, expr);
    put_both(writer, "} ");
    write_expr(writer, expr->body, BINDS_PRODUCT);
}

/* Also a reduction or a loop. */
static void write_call(const Writer *writer, const Expr *expr)
{
    if (writer->notation.is_latex && expr->builtin == BUILTIN_OPERATION && expr->op == IR_SQRT) {
        put_both(writer, "\\sqrt{");
        write_list(writer, expr->items);
        put_both(writer, "}");
        return;
    }
    write_function_name(writer, expr->kind == EXPR_ITERATE ? "iterate" : expr->name);
    put(writer, "(", "\\bigl(");
    if (expr->kind == EXPR_ITERATE) {
        write_expr(writer, expr->items.items[0], BINDS_IF);
        put_both(writer, " = ");
        write_expr(writer, expr->items.items[1], BINDS_IF);
    } else {
        write_list(writer, expr->items);
    }
    if (expr->body) {
        put_both(writer, ": ");
        write_expr(writer, expr->body, BINDS_IF);
    }
    write_condition(writer, expr);
    put(writer, ")", "\\bigr)");
}

static void write_bare(const Writer *writer, const Expr *expr)
{
    switch (expr->kind) {
    case EXPR_NUMBER:
        write_number(writer, expr->number);
        break;
    case EXPR_NAME:
    case EXPR_RANGE:
        put_both(writer,
                 notate_name(writer->notation, expr->symbol && expr->symbol->kind != SYMBOL_INDEX
                                                   ? expr->symbol->name
                                                   : expr->name));
        if (expr->kind == EXPR_RANGE) {
            put(writer, " in ", " < ");
            write_expr(writer, expr->body, BINDS_SUM);
        }
        break;
    case EXPR_OPERATOR:
        write_operator(writer, expr);
        break;
    case EXPR_SUBSCRIPT:
        put(writer, "", "{");
        write_expr(writer, expr->body, BINDS_ATOM);
        put(writer, "[", "}_{");
        write_list(writer, expr->items);
        put(writer, "]", "}");
        break;
    case EXPR_TUPLE:
    case EXPR_ARRAY:
        put_both(writer, expr->kind == EXPR_TUPLE ? "(" : "[");
        write_list(writer, expr->items);
        put_both(writer, expr->kind == EXPR_TUPLE ? ")" : "]");
        break;
    case EXPR_FUNCTION:
        write_function_name(writer, expr->name);
        break;
    default:
        (is_big_operator(writer, expr) ? write_big_operator : write_call)(writer, expr);
    }
}

static void write_expr(const Writer *writer, const Expr *expr, Binding least)
{
    bool is_wrapped = binding_of(writer, expr) < least;
    if (is_wrapped)
        put(writer, "(", "\\left(");
    write_bare(writer, expr);
    if (is_wrapped)
        put(writer, ")", "\\right)");
}

const char *notate(Notation notation, const Expr *expr)
{
    Writer writer = {notation, arena_string(notation.arena)};
    write_expr(&writer, expr, BINDS_IF);
    return writer.out->str;
}

static Expr *formula(Arena *arena, Expr expr, Expr *first, Expr *second)
{
    Expr *made = NEW(arena, Expr);
    *made = expr;
    if (first)
        PUSH(arena, made->items, first);
    if (second)
        PUSH(arena, made->items, second);
    return made;
}

Expr *formula_name(Arena *arena, const char *name)
{
    return formula(arena, (Expr){EXPR_NAME, .name = name}, nullptr, nullptr);
}

Expr *formula_number(Arena *arena, double number)
{
    return formula(arena, (Expr){EXPR_NUMBER, .number = number}, nullptr, nullptr);
}

Expr *formula_operator(Arena *arena, Op op, Expr *first, Expr *second)
{
    return formula(arena, (Expr){EXPR_OPERATOR, .op = op}, first, second);
}

Expr *formula_call(Arena *arena, const char *name, Expr *first, Expr *second)
{
    return formula(arena, (Expr){EXPR_CALL, .name = name}, first, second);
}
