/* What the parts of modelc_emit share. */
#ifndef API_EMIT_H
#define API_EMIT_H

#include "api/compile.h"
#include "emit/standalone.h"

struct Standalone {
    modelc_emission emission; /* First, so that a pointer to it is one to the whole. */
    Arena *arena;
    const char *prefix;
    Request request;
    const Model *model; /* The one that was compiled. */
    LIST(modelc_argument) arguments;
    /* The run's reals and integers. One that is not among the arguments is written into the file.
     */
    modelc_argument tables[2];
    bool carries_tables;
};

/* emit_arguments.c */
void add_input_arguments(Standalone *standalone);
void add_result_arguments(Standalone *standalone, Results results);
/* Small tables stay in the file, if the program can read them from constant memory. */
void add_table_arguments(Standalone *standalone, const KernelPlan *plan, bool can_carry);
void add_value_argument(Standalone *standalone, const char *identifier, modelc_type type,
                        const char *meaning);
/* Defines the tables' types, and the tables that the file carries. */
void bind_tables(const Standalone *standalone, Outline *outline);
/* What stands for table 0 or 1 where the arguments are in scope. */
const char *table_expression(const Standalone *standalone, int which);
/* Statements that point `problem` at its inputs: with `place`, in the batch that it reaches. */
const char *find_inputs(const Standalone *standalone, const char *place);

/* These two write all that follows the preface, and fill in the emission's facts. */
void emit_kernels(Standalone *standalone, Diagnostics *diagnostics, GString *out);
void emit_functions(Standalone *standalone, Diagnostics *diagnostics, GString *out);

#endif
