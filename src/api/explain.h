/* What the parts of modelc_explain share. */
#ifndef API_EXPLAIN_H
#define API_EXPLAIN_H

#include "api/choose_sampler.h"
#include "api/compile.h"
#include "front/notation.h"
#include "front/reach.h"
#include "model/conjugacy.h"

typedef LIST(const char *) Phrases;

/* How far the compiler came for one purpose. */
typedef struct {
    Model *model; /* Settled, or null if there is a refusal. */
    const char *refusal;
    modelc_method method;
    const char *reason;
    Blocks blocks; /* For a sampler. */
} Verdict;

typedef struct {
    Arena *arena;
    const modelc_model *model;
    const Program *program;
    Reach *reach;
    Notation notation;
    GString *out;

    BoundBatch batch;  /* With inputs that stand in for the absent ones. */
    int given_count;   /* Those come after so many. */
    Phrases stand_ins; /* The sizes that were made up: "n = 32". */
    Model *written;    /* Lowered with its `meanings`, and not settled. It may be null. */
    Verdict fit, sample;
} Explanation;

/* explain_page.c. What a sentence or a formula is made of must already be in the page's notation:
 * it comes from the functions below, or holds only letters, digits and plain punctuation. */
void page_begin(Explanation *page);
void page_end(Explanation *page);
void heading(Explanation *page, const char *title);
void sentence(Explanation *page, const char *format, ...) G_GNUC_PRINTF(2, 3);
void display(Explanation *page, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* For a formula. */
const char *either(const Explanation *page, const char *text, const char *latex);
const char *formula_of(const Explanation *page, const Expr *expr);
/* For a sentence. */
const char *inline_math(const Explanation *page, const char *formula);
const char *say_expr(const Explanation *page, const Expr *expr);
const char *say_name(const Explanation *page, const char *name);
const char *say_code(const Explanation *page, const char *code);
/* "a, b and c". */
const char *say_list(const Explanation *page, Phrases phrases);

/* explain.c */
/* What the caller gave as the value of a name, or null. */
const Input *given_input(const Explanation *page, const char *name);
/* Null if `model` is. */
Parameter *parameter_of(const Model *model, const Symbol *symbol);
/* Whether the name is of the model's file or a user's, and not deep in the standard library. */
bool is_own(const Explanation *page, Span span);

/* explain_model.c */
void explain_model(Explanation *page);
/* A parameter's element, as its declaration subscripts it. */
Expr *element_formula(const Explanation *page, const Statement *param);

void explain_transforms(Explanation *page);
void explain_stages(Explanation *page);
void explain_methods(Explanation *page);
void explain_mistakes(Explanation *page);
void explain_graph(Explanation *page);

#endif
