/* What the lexer, the grammar and their driver share. */
#ifndef FRONT_SYNTAX_H
#define FRONT_SYNTAX_H

#include "front/ast.h"

typedef struct {
    int kind; /* TOKEN_..., from the grammar; 0 at the end. */
    Span span;
} Token;

typedef LIST(Token) Tokens;

typedef struct {
    Arena *arena;
    Diagnostics *diagnostics;
    Tokens tokens;
    int position; /* Of the token being fed. */
    Statements statements;
    Expr *condition;
} Parser;

/* The token at `offset`. Every word comes as a name. */
Token lex_token(Diagnostics *diagnostics, const Source *source, int offset);
/* All tokens, with keywords picked out and without the line ends that continue a statement. */
Tokens scan_tokens(Arena *arena, Diagnostics *diagnostics, const Source *source);
bool token_ends_operand(int kind);

Statements parse_model(Arena *arena, Diagnostics *diagnostics, const Source *source);
Expr *parse_condition(Arena *arena, Diagnostics *diagnostics, const Source *source);
[[noreturn]] void report_syntax_error(Parser *parser);
[[noreturn]] void report_deep_nesting(Parser *parser);

/* Lemon's parser. */
void *GrammarAlloc(void *(*allocate)(size_t), Parser *parser);
void Grammar(void *grammar, int kind, Token token);
void GrammarFree(void *grammar, void (*release)(void *));

/* The grammar's actions. */
Expr *ast_number(Parser *parser, Token token);
Expr *ast_name(Parser *parser, Token name);
Expr *ast_prefix(Parser *parser, Token sign, Op op, Expr *operand);
Expr *ast_infix(Parser *parser, Op op, Expr *left, Expr *right);
/* `left > right` is `right < left`. */
Expr *ast_reversed(Parser *parser, Op op, Expr *left, Expr *right);
Expr *ast_if(Parser *parser, Token keyword, Expr *condition, Expr *if_true, Expr *if_false);
Expr *ast_call(Parser *parser, Token name, Exprs items, Token close);
Expr *ast_reduction(Parser *parser, Token name, Exprs items, Expr *body, Expr *where, Token close);
Expr *ast_iterate(Parser *parser, Token keyword, Expr *state, Expr *start, Expr *next, Expr *done,
                  Token close);
Expr *ast_subscript(Parser *parser, Expr *array, Exprs items, Token close);
/* A tuple or an array. One item in parentheses is that item. */
Expr *ast_group(Parser *parser, ExprKind kind, Token open, Exprs items, Token close);
Expr *ast_range(Parser *parser, Token name, Expr *extent);
Exprs ast_append(Parser *parser, Exprs list, Expr *item);

Statement *ast_statement(Parser *parser, StatementKind kind, Span first, Expr *left, Expr *value,
                         Expr *where);
Statement *ast_with_text(Parser *parser, Statement *statement, Span text, bool is_quoted);
Statement *ast_declaration(Parser *parser, Token name, Exprs items);
Statement *ast_declared(Statement *declaration, StatementKind kind, Expr *value);
Statement *ast_kind_clause(Parser *parser, Statement *declaration, Expr *kind);
Statement *ast_bounds(Parser *parser, Statement *declaration, Expr *lower, Expr *upper,
                      bool is_strict);
Statement *ast_clause(Parser *parser, Statement *declaration, Expr **clause, Expr *value);
Statement *ast_definition(Parser *parser, StatementKind kind, Token name, Statements arguments,
                          Statements body);
Statement *ast_extern(Parser *parser, Token name, Statements arguments, Statements body);
Statement *ast_transform(Parser *parser, Token name, Statements arguments, Statements body);
Statements ast_add(Parser *parser, Statements list, Statement *item);
Statements ast_prepend(Parser *parser, Statement *item, Statements list);

#endif
