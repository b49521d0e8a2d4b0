/* Turns the lexer's words and line ends into what the grammar reads. A word is a keyword only where
 * a name could not stand, so a model can use almost any of them as a name. */
#include "front/syntax.h"
#include "grammar/parser.h"

#include <string.h>

typedef enum { ANYWHERE, AFTER_OPERAND, BEFORE_PARENTHESIS, IN_PARAM, OPENS_STATEMENT } Place;

static const struct {
    const char *word;
    Place place;
    int kind;
} KEYWORDS[] = {
    {"if", ANYWHERE, TOKEN_IF},
    {"then", ANYWHERE, TOKEN_THEN},
    {"else", ANYWHERE, TOKEN_ELSE},
    {"not", ANYWHERE, TOKEN_NOT},
    {"and", ANYWHERE, TOKEN_AND},
    {"or", ANYWHERE, TOKEN_OR},
    {"in", AFTER_OPERAND, TOKEN_IN},
    {"where", AFTER_OPERAND, TOKEN_WHERE},
    {"until", AFTER_OPERAND, TOKEN_UNTIL},
    {"iterate", BEFORE_PARENTHESIS, TOKEN_ITERATE},
    {"start", IN_PARAM, TOKEN_START},
    {"step", IN_PARAM, TOKEN_STEP},
    {"via", IN_PARAM, TOKEN_VIA},
    {"data", OPENS_STATEMENT, TOKEN_DATA},
    {"param", OPENS_STATEMENT, TOKEN_PARAM},
    {"let", OPENS_STATEMENT, TOKEN_LET},
    {"output", OPENS_STATEMENT, TOKEN_OUTPUT},
    {"target", OPENS_STATEMENT, TOKEN_TARGET},
    {"minimize", OPENS_STATEMENT, TOKEN_MINIMIZE},
    {"minimise", OPENS_STATEMENT, TOKEN_MINIMIZE},
    {"maximize", OPENS_STATEMENT, TOKEN_MAXIMIZE},
    {"maximise", OPENS_STATEMENT, TOKEN_MAXIMIZE},
    {"assert", OPENS_STATEMENT, TOKEN_ASSERT},
    {"fn", OPENS_STATEMENT, TOKEN_FN},
    {"distribution", OPENS_STATEMENT, TOKEN_DISTRIBUTION},
    {"use", OPENS_STATEMENT, TOKEN_USE},
    {"return", OPENS_STATEMENT, TOKEN_RETURN},
    {"jacobian", OPENS_STATEMENT, TOKEN_JACOBIAN},
    {"wrap", OPENS_STATEMENT, TOKEN_WRAP},
    {"require", OPENS_STATEMENT, TOKEN_REQUIRE},
    {"starts", OPENS_STATEMENT, TOKEN_STARTS},
    {"transform", OPENS_STATEMENT, TOKEN_TRANSFORM},
    {"component", OPENS_STATEMENT, TOKEN_COMPONENT},
    {"part", OPENS_STATEMENT, TOKEN_PART},
    {"extern", OPENS_STATEMENT, TOKEN_EXTERN},
};

typedef struct {
    Arena *arena;
    Diagnostics *diagnostics;
    Tokens tokens;
    Tokens open;   /* Brackets not yet closed. */
    int statement; /* The kind of the current statement's first token. */
} Scanner;

bool token_ends_operand(int kind)
{
    return kind == TOKEN_NAME || kind == TOKEN_NUMBER || kind == TOKEN_STRING ||
           kind == TOKEN_CLOSE || kind == TOKEN_CLOSE_SQUARE;
}

static int last_kind(Tokens tokens)
{
    return tokens.count ? tokens.items[tokens.count - 1].kind : TOKEN_NEWLINE;
}

static bool is_between_statements(const Scanner *scanner)
{
    int last = last_kind(scanner->tokens);
    return last == TOKEN_NEWLINE || last == TOKEN_OPEN_BLOCK;
}

static bool is_in_brackets(const Scanner *scanner)
{
    return scanner->open.count && last_kind(scanner->open) != TOKEN_OPEN_BLOCK;
}

/* `output[i] ~ ...` and `output - 1 ~ ...` begin with a name; `minimize -x` does not. */
static bool can_open_statement(int keyword, int next)
{
    if (keyword == TOKEN_TARGET || keyword == TOKEN_JACOBIAN)
        return next == TOKEN_INCREASE;
    bool takes_expression = keyword == TOKEN_MINIMIZE || keyword == TOKEN_MAXIMIZE ||
                            keyword == TOKEN_ASSERT || keyword == TOKEN_RETURN ||
                            keyword == TOKEN_REQUIRE;
    switch (next) {
    case TOKEN_NAME:
    case TOKEN_NUMBER:
    case TOKEN_STRING:
    case TOKEN_OPEN:
    case TOKEN_INCREASE:
        return true;
    case TOKEN_MINUS:
    case TOKEN_PLUS:
        return takes_expression;
    default:
        return keyword == TOKEN_RETURN && next == TOKEN_OPEN_SQUARE;
    }
}

static bool is_keyword_here(const Scanner *scanner, Place place, int keyword, Span word)
{
    bool follows_operand = token_ends_operand(last_kind(scanner->tokens));
    switch (place) {
    case AFTER_OPERAND:
        return follows_operand;
    case BEFORE_PARENTHESIS:
        return lex_token(scanner->diagnostics, word.source, word.end).kind == TOKEN_OPEN;
    case IN_PARAM:
        return follows_operand && scanner->statement == TOKEN_PARAM;
    case OPENS_STATEMENT:
        if (last_kind(scanner->tokens) == TOKEN_EXTERN)
            return keyword == TOKEN_FN;
        return is_between_statements(scanner) &&
               can_open_statement(keyword,
                                  lex_token(scanner->diagnostics, word.source, word.end).kind);
    default:
        return true;
    }
}

static int classify_word(const Scanner *scanner, Span word)
{
    size_t length = (size_t)(word.end - word.begin);
    for (size_t k = 0; k < G_N_ELEMENTS(KEYWORDS); k++)
        if (strlen(KEYWORDS[k].word) == length &&
            memcmp(KEYWORDS[k].word, word.source->text + word.begin, length) == 0 &&
            is_keyword_here(scanner, KEYWORDS[k].place, KEYWORDS[k].kind, word))
            return KEYWORDS[k].kind;
    return TOKEN_NAME;
}

static void track_brackets(Scanner *scanner, Token token)
{
    if (token.kind == TOKEN_OPEN || token.kind == TOKEN_OPEN_SQUARE ||
        token.kind == TOKEN_OPEN_BLOCK)
        PUSH(scanner->arena, scanner->open, token);
    if (token.kind != TOKEN_CLOSE && token.kind != TOKEN_CLOSE_SQUARE &&
        token.kind != TOKEN_CLOSE_BLOCK)
        return;
    if (scanner->open.count == 0)
        fail(scanner->diagnostics, token.span, nullptr, "this `%s` closes nothing",
             span_text(scanner->arena, token.span));
    scanner->open.count--;
}

static void end_statement(Scanner *scanner, Span at)
{
    if (!is_between_statements(scanner))
        PUSH(scanner->arena, scanner->tokens, (Token){TOKEN_NEWLINE, at});
}

static void add_token(Scanner *scanner, Token token)
{
    int last = last_kind(scanner->tokens);
    if (token.kind == TOKEN_NEWLINE) {
        if (!is_in_brackets(scanner) && (token_ends_operand(last) || last == TOKEN_CLOSE_BLOCK))
            end_statement(scanner, token.span);
        return;
    }
    if (token.kind == TOKEN_NAME)
        token.kind = classify_word(scanner, token.span);
    bool continues =
        token.kind == TOKEN_THEN || token.kind == TOKEN_ELSE || token.kind == TOKEN_OPEN_BLOCK;
    if (continues && last == TOKEN_NEWLINE && scanner->tokens.count)
        scanner->tokens.count--;
    if (token.kind == TOKEN_CLOSE_BLOCK)
        end_statement(scanner, token.span);
    if (is_between_statements(scanner))
        scanner->statement = token.kind;
    track_brackets(scanner, token);
    PUSH(scanner->arena, scanner->tokens, token);
}

Tokens scan_tokens(Arena *arena, Diagnostics *diagnostics, const Source *source)
{
    Scanner scanner = {.arena = arena, .diagnostics = diagnostics};
    Token token = lex_token(diagnostics, source, 0);
    for (; token.kind; token = lex_token(diagnostics, source, token.span.end))
        add_token(&scanner, token);
    if (scanner.open.count) {
        Span open = scanner.open.items[scanner.open.count - 1].span;
        fail(diagnostics, open, nullptr, "this `%s` is never closed", span_text(arena, open));
    }
    end_statement(&scanner, token.span);
    PUSH(arena, scanner.tokens, token);
    return scanner.tokens;
}
