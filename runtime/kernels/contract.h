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

/* The arguments of the kernel `fit`, in order, with their OpenCL types. */
#define EACH_ARGUMENT(X)                                                                           \
    X(global const ulong *, chunk)                                                                 \
    X(global uchar *, results)                                                                     \
    X(global const real *, table)                                                                  \
    X(global const long *, whole_table)                                                            \
    X(global wide *, scratch)                                                                      \
    X(Options, options)

typedef struct {
    int max_iterations;
    int line_steps;
    int resets_to_identity;
} Options;

/* A chunk opens with 64-bit offsets, in bytes, of its sections: where each problem's rows start (if
 * they are ragged), then each input that differs by problem. */
enum { SECTION_ROWS, SECTION_INPUTS };

/* Each result is an array over the chunk's problems, whose number is padded for alignment. */
#define PADDED_COUNT(count) (((count) + 7) / 8 * 8)

#endif
