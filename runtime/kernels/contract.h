/* What the host and the kernels agree on. This file is both C and OpenCL C. */
#ifndef KERNELS_CONTRACT_H
#define KERNELS_CONTRACT_H

/* In order of their codes. The highest that applies wins. */
#define EACH_STATUS(X)                                                                             \
    X(NOT_RUN, "not_run")                                                                          \
    X(OK, "ok")                                                                                    \
    X(AT_BOUND, "at_bound")                                                                        \
    X(UNIDENTIFIED, "unidentified")                                                                \
    X(MAX_ITERATIONS, "max_iterations")                                                            \
    X(STALLED, "stalled")                                                                          \
    X(NOT_MIXED, "not_mixed")                                                                      \
    X(BAD_START, "bad_start")                                                                      \
    X(BAD_DATA, "bad_data")

#define STATUS_CODE(NAME, word) STATUS_##NAME,
enum { EACH_STATUS(STATUS_CODE) STATUS_COUNT };

/* Added to a status where more precision could change the result. Users never see it. */
enum { STATUS_UNSETTLED = 0x80 };

/* The arguments of every kernel, in order, with their OpenCL types. The number of problems follows.
 */
#define EACH_ARGUMENT(X)                                                                           \
    X(Chunk, chunk)                                                                                \
    X(ResultArrays, results)                                                                       \
    X(RealTable, table)                                                                            \
    X(WholeTable, whole_table)                                                                     \
    X(global uchar *, scratch)                                                                     \
    X(global uchar *, states)                                                                      \
    X(global real *, draws)                                                                        \
    X(global uchar *, sorting)                                                                     \
    X(Options, options)

/* How often the chains of NUTS and HMC compare their places. A launch ends at each meeting. */
enum { MEETINGS = 4 };

typedef struct {
    int max_iterations, line_steps, resets_to_identity;

    unsigned seed_low, seed_high;
    int chains, warmup, draws, thin, scans_at_random;
    int is_plain; /* HMC, rather than NUTS. */
    float target_acceptance, step_size, path_length;
    int between_meetings; /* Iterations, or 0 if the chains never meet. */
    int first, last;      /* The iterations of this launch. */
    int rows;             /* Of draws, for each problem. */
    int ranked_rows;      /* The rest get only a mean and an sd, which need no sorting. */
    int scores_at;        /* Where the normal scores of half ranks start in the table. */
    int has_next_pass;    /* What is marked unsettled will be done again. */
} Options;

/* What a chain that is spread over the device wants of its flows. It opens the chain's state. */
enum { ORDER_NONE, ORDER_START, ORDER_GRADIENT, ORDER_RECORD, ORDER_COUNT };
enum { SPREAD_STATE_BYTES = 512 };

#define EACH_SUMMARY(X)                                                                            \
    X(MEAN, "mean")                                                                                \
    X(SD, "sd") X(Q05, "q05") X(Q50, "q50") X(Q95, "q95") X(ESS, "ess") X(RHAT, "rhat")

#define SUMMARY_CODE(NAME, word) SUMMARY_##NAME,
enum { EACH_SUMMARY(SUMMARY_CODE) SUMMARY_COUNT };

/* Two lists of values with their places. */
#define SORTING_BYTES(count, real_bytes) (2 * (size_t)(count) * ((real_bytes) + sizeof(int)))

/* A chunk opens with 64-bit offsets, in bytes, of its sections: where each problem's rows start (if
 * they are ragged), each problem's position before masking, then each input that differs by
 * problem. Positions that simply count up have the offset 0, and SECTION_FIRST holds the first
 * itself. */
enum { SECTION_ROWS, SECTION_POSITIONS, SECTION_FIRST, SECTION_INPUTS };

/* Teams of several work-groups meet at a board. Its first word says whether it is broken. Then each
 * team has a line for its arrivals, and two places for each group's sums. */
enum { BOARD_LINE = 128, MOST_POSTED = 256 };
#define BOARD_BYTES(teams, groups)                                                                 \
    (BOARD_LINE + (teams) * (BOARD_LINE + 2 * (groups) * MOST_POSTED * 8))

/* Each result is an array over the chunk's problems, whose number is padded for alignment. From so
 * many bytes a problem, its results are aligned among themselves instead. */
enum { LARGE_RESULT_BYTES = 4 << 20 };
#define PADDED_COUNT_IF(is_padded, count) ((is_padded) ? ((count) + 7) / 8 * 8 : (count))
#define PADDED_COUNT(count) PADDED_COUNT_IF(!HAS_LARGE_RESULTS, count)

#endif
