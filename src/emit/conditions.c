/* Decides `#if`. */
#include "emit/outline.h"

#include <string.h>

typedef struct {
    Arena *arena;
    GHashTable *macros;
    CodeToken token;
    bool is_unknown; /* Only the device's compiler can tell. */
} Condition;

static bool takes(Condition *condition, const char *text)
{
    bool is_next = token_is(condition->token, text);
    if (is_next)
        condition->token = next_code_token(condition->token.end);
    return is_next;
}

static int64_t read_choice(Condition *condition);

static int64_t value_of(Condition *outer, const char *text)
{
    Condition inner = {outer->arena, outer->macros, next_code_token(text), false};
    int64_t value = read_choice(&inner);
    outer->is_unknown |= inner.is_unknown || inner.token.kind != TOKEN_END;
    return value;
}

static int64_t read_word(Condition *condition, bool asks_if_defined)
{
    CodeToken token = condition->token;
    condition->token = next_code_token(token.end);
    const Macro *macro = find_macro(condition->arena, condition->macros, token);
    if (macro)
        return asks_if_defined ? 1 : value_of(condition, macro->body);
    if (g_ascii_isdigit(*token.start))
        return g_ascii_strtoll(token.start, nullptr, 0);
    condition->is_unknown |= !g_ascii_isupper(*token.start);
    return 0;
}

static int64_t read_operand(Condition *condition)
{
    if (takes(condition, "!"))
        return !read_operand(condition);
    if (takes(condition, "-"))
        return -read_operand(condition);
    bool asks_if_defined = takes(condition, "defined"), has_brackets = takes(condition, "(");
    int64_t value = has_brackets && !asks_if_defined ? read_choice(condition)
                                                     : read_word(condition, asks_if_defined);
    condition->is_unknown |= has_brackets && !takes(condition, ")");
    return value;
}

static int64_t read_binary(Condition *condition, int lowest)
{
    static const struct {
        const char *text;
        int level;
    } OPERATORS[] = {{"||", 0}, {"&&", 1}, {"==", 2}, {"!=", 2}, {"<", 3}, {"<=", 3}, {">", 3},
                     {">=", 3}, {"+", 4},  {"-", 4},  {"*", 5},  {"/", 5}, {"%", 5}};
    int64_t a = read_operand(condition);
    for (;;) {
        size_t k = 0;
        while (k < G_N_ELEMENTS(OPERATORS) &&
               (OPERATORS[k].level < lowest || !takes(condition, OPERATORS[k].text)))
            k++;
        if (k == G_N_ELEMENTS(OPERATORS))
            return a;
        int64_t b = read_binary(condition, OPERATORS[k].level + 1), divisor = b ? b : 1;
        const int64_t values[] = {a || b, a && b, a == b, a != b, (a < b),     a <= b,     (a > b),
                                  a >= b, a + b,  a - b,  a * b,  a / divisor, a % divisor};
        a = values[k];
    }
}

static int64_t read_choice(Condition *condition)
{
    int64_t test = read_binary(condition, 0);
    if (!takes(condition, "?"))
        return test;
    int64_t if_true = read_choice(condition);
    condition->is_unknown |= !takes(condition, ":");
    int64_t if_false = read_choice(condition);
    return test ? if_true : if_false;
}

typedef struct {
    bool is_live;
    bool is_settled; /* No later branch can be taken. */
    bool is_shown;   /* It could not be decided, so its directives stay. */
} Branch;

static void enter_branch(Condition condition, Branch *branch, const char *test, GString *out)
{
    if (branch->is_shown || branch->is_settled) {
        branch->is_live = branch->is_shown;
        return;
    }
    bool holds = value_of(&condition, test) != 0;
    *branch = (Branch){holds || condition.is_unknown, holds, condition.is_unknown};
    if (condition.is_unknown)
        g_string_append_printf(out, "#if %s\n", test);
}

static const char *test_of(Arena *arena, CodeToken directive, const char *end)
{
    GString *rest = arena_string(arena);
    g_string_append_len(rest, directive.end, end - directive.end);
    g_string_replace(rest, "\\\n", "", 0);
    return token_is(directive, "else") ? "1"
                                       : arena_printf(arena, "%s%s",
                                                      token_is(directive, "ifdef")    ? "defined "
                                                      : token_is(directive, "ifndef") ? "!defined "
                                                                                      : "",
                                                      g_strstrip(rest->str));
}

const char *resolve_conditions(Arena *arena, GHashTable *macros, const char *text)
{
    GString *out = arena_string(arena);
    LIST(Branch) open = {};
    PUSH(arena, open, (Branch){.is_live = true});
    size_t before_comment = 0; /* A comment just above an `#if` goes with its first branch. */
    for (const char *end; *text; text = end) {
        end = logical_line_end(text);
        const char *first = text + strspn(text, " ");
        CodeToken directive = next_code_token(*first == '#' ? first + 1 : "");
        bool opens = g_str_has_prefix(directive.start, "if");
        if (opens) {
            Branch inner = {.is_settled = !open.items[open.count - 1].is_live};
            PUSH(arena, open, inner);
        }
        Branch *branch = &open.items[open.count - 1];
        bool is_written = branch->is_shown;
        if (opens || token_is(directive, "elif") || token_is(directive, "else"))
            enter_branch((Condition){arena, macros, .is_unknown = false}, branch,
                         test_of(arena, directive, end), out);
        else if (token_is(directive, "endif"))
            open.count--;
        else
            is_written = branch->is_live;
        if (opens && !branch->is_live)
            g_string_truncate(out, before_comment);
        if (!is_written) {
            before_comment = out->len;
            continue;
        }
        bool is_comment =
            code_token(first).kind == TOKEN_COMMENT && next_code_token(first).start >= end;
        before_comment = out->len + (is_comment ? 0 : (size_t)(end - text));
        g_string_append_len(out, text, end - text);
        if (token_is(directive, "define")) {
            Macro *macro = macro_read(arena, directive.end);
            g_hash_table_insert(macros, (char *)macro->name, macro);
        }
    }
    return out->str;
}
