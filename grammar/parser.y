/* The grammar of a model. Nodes live in the compilation's arena, so a failed parse needs no
 * cleaning up. Clauses and ranges take arithmetic only, which keeps `param x > 0 < 1` LALR(1). */

%include {
#define NDEBUG /* Leaves out Lemon's tracing, which has global state. */
#include "front/syntax.h"
#define NO_EXPRS ((Exprs){})
#define NO_STATEMENTS ((Statements){})
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-variable"
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
}

%name Grammar
%token_prefix TOKEN_
%token_type {Token}
%default_type {Expr *}
%extra_context {Parser *p}
%stack_size 1000
%stack_overflow { report_deep_nesting(p); }
%syntax_error { report_syntax_error(p); }

%right ELSE.
%left OR.
%left AND.
%right NOT.
%left PLUS MINUS.
%left TIMES DIVIDE.
%right SIGN.
%right POWER.

/* The driver's first token says what to parse. */
input ::= MODEL statements(S).       { p->statements = S; }
input ::= CONDITION expr(E) NEWLINE. { p->condition = E; }

%type statements {Statements}
statements(L) ::= .                                   { L = NO_STATEMENTS; }
statements(L) ::= statements(L) statement(S) NEWLINE. { L = ast_add(p, L, S); }

%type statement {Statement *}
statement(S) ::= DATA declaration(D).                { S = ast_declared(D, STATEMENT_DATA, nullptr); }
statement(S) ::= DATA declaration(D) ASSIGN expr(E). { S = ast_declared(D, STATEMENT_DATA, E); }
statement(S) ::= PARAM declaration(D).               { S = ast_declared(D, STATEMENT_PARAM, nullptr); }
statement(S) ::= LET(K) atom(L) ASSIGN expr(E).
    { S = ast_statement(p, STATEMENT_LET, K.span, L, E, nullptr); }
statement(S) ::= OUTPUT(K) atom(L) ASSIGN expr(E).
    { S = ast_statement(p, STATEMENT_OUTPUT, K.span, L, E, nullptr); }
statement(S) ::= expr(L) TILDE call(D) where(W).
    { S = ast_statement(p, STATEMENT_SAMPLE, L->span, L, D, W); }
statement(S) ::= TARGET(K) INCREASE expr(E) where(W).
    { S = ast_statement(p, STATEMENT_TARGET, K.span, nullptr, E, W); }
statement(S) ::= JACOBIAN(K) INCREASE expr(E) where(W).
    { S = ast_statement(p, STATEMENT_JACOBIAN, K.span, nullptr, E, W); }
statement(S) ::= WRAP(K) atom(L) ASSIGN expr(E).
    { S = ast_statement(p, STATEMENT_WRAP, K.span, L, E, nullptr); }
statement(S) ::= MINIMIZE(K) expr(E). { S = ast_statement(p, STATEMENT_MINIMIZE, K.span, nullptr, E, nullptr); }
statement(S) ::= MAXIMIZE(K) expr(E). { S = ast_statement(p, STATEMENT_MAXIMIZE, K.span, nullptr, E, nullptr); }
statement(S) ::= REQUIRE(K) expr(E) where(W).
    { S = ast_statement(p, STATEMENT_REQUIRE, K.span, nullptr, E, W); }
statement(S) ::= STARTS(K) expr(E).   { S = ast_statement(p, STATEMENT_STARTS, K.span, nullptr, E, nullptr); }
statement(S) ::= assertion(S).
statement(S) ::= assertion(S) COMMA STRING(T). { S = ast_with_text(p, S, T.span, true); }
statement(S) ::= RETURN(K) expr(E).   { S = ast_statement(p, STATEMENT_RETURN, K.span, nullptr, E, nullptr); }
statement(S) ::= expr(L) ASSIGN expr(E). { S = ast_statement(p, STATEMENT_FIELD, L->span, L, E, nullptr); }
statement(S) ::= USE module(M).
    { S = ast_with_text(p, ast_statement(p, STATEMENT_USE_MODULE, M, nullptr, nullptr, nullptr), M, false); }
statement(S) ::= USE STRING(T).
    { S = ast_with_text(p, ast_statement(p, STATEMENT_USE_FILE, T.span, nullptr, nullptr, nullptr), T.span, true); }
statement(S) ::= FN NAME(N) OPEN arguments(A) CLOSE function_body(B).
    { S = ast_definition(p, STATEMENT_FUNCTION, N, A, B); }
statement(S) ::= DISTRIBUTION NAME(N) OPEN declaration(X) given(A) CLOSE block(B).
    { S = ast_definition(p, STATEMENT_DISTRIBUTION, N, ast_prepend(p, X, A), B); }
statement(S) ::= DISTRIBUTION NAME(N) OPEN declaration(X) given(A) CLOSE ASSIGN call(D).
    { S = ast_declared(ast_definition(p, STATEMENT_DISTRIBUTION, N, ast_prepend(p, X, A), NO_STATEMENTS),
                       STATEMENT_DISTRIBUTION, D); }
statement(S) ::= EXTERN FN NAME(N) OPEN arguments(A) CLOSE.          { S = ast_extern(p, N, A, NO_STATEMENTS); }
statement(S) ::= EXTERN FN NAME(N) OPEN arguments(A) CLOSE block(B). { S = ast_extern(p, N, A, B); }
statement(S) ::= TRANSFORM NAME(N) block(B).                         { S = ast_transform(p, N, NO_STATEMENTS, B); }
statement(S) ::= TRANSFORM NAME(N) OPEN arguments(A) CLOSE block(B). { S = ast_transform(p, N, A, B); }
statement(S) ::= COMPONENT NAME(N) OPEN arguments(A) CLOSE block(B).
    { S = ast_definition(p, STATEMENT_COMPONENT, N, A, B); }
statement(S) ::= PART NAME(N) ASSIGN call(E).
    { S = ast_declared(ast_declaration(p, N, NO_EXPRS), STATEMENT_PART, E); }

%type assertion {Statement *}
assertion(S) ::= ASSERT(K) expr(E) where(W).
    { S = ast_statement(p, STATEMENT_ASSERT, K.span, nullptr, E, W); }

%type module {Span}
module(M) ::= NAME(N).                  { M = N.span; }
module(M) ::= module(M) DIVIDE NAME(N). { M = span_join(M, N.span); }

where(W) ::= .              { W = nullptr; }
where(W) ::= WHERE expr(E). { W = E; }

%type block {Statements}
block(B) ::= OPEN_BLOCK statements(L) CLOSE_BLOCK. { B = L; }

%type function_body {Statements}
function_body(B) ::= block(B).
function_body(B) ::= ASSIGN expr(E).
    { B = ast_add(p, NO_STATEMENTS, ast_statement(p, STATEMENT_RETURN, E->span, nullptr, E, nullptr)); }

%type given {Statements}
given(A) ::= .                 { A = NO_STATEMENTS; }
given(A) ::= BAR arguments(L). { A = L; }

%type arguments {Statements}
%type some_arguments {Statements}
arguments(A) ::= . { A = NO_STATEMENTS; }
arguments(A) ::= some_arguments(A).
some_arguments(A) ::= argument(D).                         { A = ast_add(p, NO_STATEMENTS, D); }
some_arguments(A) ::= some_arguments(A) COMMA argument(D). { A = ast_add(p, A, D); }

%type argument {Statement *}
argument(D) ::= declaration(D).
argument(D) ::= NAME(N) OPEN arguments(A) CLOSE.
    { D = ast_definition(p, STATEMENT_CALLBACK, N, A, NO_STATEMENTS); }

%type declaration {Statement *}
declaration(D) ::= NAME(N).                                  { D = ast_declaration(p, N, NO_EXPRS); }
declaration(D) ::= NAME(N) OPEN_SQUARE items(I) CLOSE_SQUARE. { D = ast_declaration(p, N, I); }
declaration(D) ::= declaration(D) COLON NAME(K).  { D = ast_kind_clause(p, D, ast_name(p, K)); }
declaration(D) ::= declaration(D) COLON call(K).  { D = ast_kind_clause(p, D, K); }
declaration(D) ::= declaration(D) VIA call(E).    { D = ast_clause(p, D, &D->via, E); }
declaration(D) ::= declaration(D) VIA NAME(N).    { D = ast_clause(p, D, &D->via, ast_call(p, N, NO_EXPRS, N)); }
declaration(D) ::= declaration(D) GT sum(E).      { D = ast_bounds(p, D, E, nullptr, true); }
declaration(D) ::= declaration(D) GE sum(E).      { D = ast_bounds(p, D, E, nullptr, false); }
declaration(D) ::= declaration(D) LT sum(E).      { D = ast_bounds(p, D, nullptr, E, true); }
declaration(D) ::= declaration(D) LE sum(E).      { D = ast_bounds(p, D, nullptr, E, false); }
declaration(D) ::= declaration(D) IN OPEN|OPEN_SQUARE expr(L) COMMA expr(U) CLOSE|CLOSE_SQUARE.
    { D = ast_bounds(p, D, L, U, false); }
declaration(D) ::= declaration(D) TILDE call(E).  { D = ast_clause(p, D, &D->prior, E); }
declaration(D) ::= declaration(D) START sum(E).   { D = ast_clause(p, D, &D->start, E); }
declaration(D) ::= declaration(D) STEP sum(E).    { D = ast_clause(p, D, &D->step, E); }

expr(E) ::= IF(K) expr(C) THEN expr(A) ELSE expr(B). { E = ast_if(p, K, C, A, B); }
expr(E) ::= expr(E) OR expr(B).  { E = ast_infix(p, IR_OR, E, B); }
expr(E) ::= expr(E) AND expr(B). { E = ast_infix(p, IR_AND, E, B); }
expr(E) ::= NOT(K) expr(A).      { E = ast_prefix(p, K, IR_NOT, A); }
expr(E) ::= sum(E) LT sum(B).    { E = ast_infix(p, IR_LT, E, B); }
expr(E) ::= sum(E) LE sum(B).    { E = ast_infix(p, IR_LE, E, B); }
expr(E) ::= sum(E) GT sum(B).    { E = ast_reversed(p, IR_LT, E, B); }
expr(E) ::= sum(E) GE sum(B).    { E = ast_reversed(p, IR_LE, E, B); }
expr(E) ::= sum(E) EQ sum(B).    { E = ast_infix(p, IR_EQ, E, B); }
expr(E) ::= sum(E) NE sum(B).    { E = ast_infix(p, IR_NE, E, B); }
expr(E) ::= sum(E).

sum(E) ::= sum(E) PLUS sum(B).     { E = ast_infix(p, IR_ADD, E, B); }
sum(E) ::= sum(E) MINUS sum(B).    { E = ast_infix(p, IR_SUB, E, B); }
sum(E) ::= sum(E) TIMES sum(B).    { E = ast_infix(p, IR_MUL, E, B); }
sum(E) ::= sum(E) DIVIDE sum(B).   { E = ast_infix(p, IR_DIV, E, B); }
sum(E) ::= sum(E) POWER sum(B).    { E = ast_infix(p, IR_POW, E, B); }
sum(E) ::= MINUS(K) sum(A). [SIGN] { E = ast_prefix(p, K, IR_NEG, A); }
sum(E) ::= PLUS sum(A). [SIGN]     { E = A; }
sum(E) ::= atom(E).

atom(E) ::= NUMBER(N). { E = ast_number(p, N); }
atom(E) ::= NAME(N).   { E = ast_name(p, N); }
atom(E) ::= call(E).
atom(E) ::= NAME(N) OPEN items(I) COLON expr(B) where(W) CLOSE(C).
    { E = ast_reduction(p, N, I, B, W, C); }
atom(E) ::= ITERATE(K) OPEN atom(S) ASSIGN expr(F) COLON expr(N) UNTIL expr(D) CLOSE(C).
    { E = ast_iterate(p, K, S, F, N, D, C); }
atom(E) ::= atom(E) OPEN_SQUARE items(I) CLOSE_SQUARE(C). { E = ast_subscript(p, E, I, C); }
atom(E) ::= OPEN(O) items(I) CLOSE(C).               { E = ast_group(p, EXPR_TUPLE, O, I, C); }
atom(E) ::= OPEN_SQUARE(O) items(I) CLOSE_SQUARE(C). { E = ast_group(p, EXPR_ARRAY, O, I, C); }

call(E) ::= NAME(N) OPEN CLOSE(C).          { E = ast_call(p, N, NO_EXPRS, C); }
call(E) ::= NAME(N) OPEN items(I) CLOSE(C). { E = ast_call(p, N, I, C); }

%type items {Exprs}
items(L) ::= item(E).                { L = ast_append(p, NO_EXPRS, E); }
items(L) ::= items(L) COMMA item(E). { L = ast_append(p, L, E); }
item(E) ::= expr(E).
item(E) ::= NAME(N) IN sum(R). { E = ast_range(p, N, R); }
