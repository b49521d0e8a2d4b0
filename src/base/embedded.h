/* The standard library and the kernels, which the build turns into C with scripts/embed. */
#ifndef BASE_EMBEDDED_H
#define BASE_EMBEDDED_H

typedef struct {
    const char *path; /* From the project's root: "stdlib/dmri/tensor.model". */
    const char *text;
} EmbeddedFile;

/* Ends with a null path. */
extern const EmbeddedFile embedded_files[];

/* Null if there is no such file. */
const char *embedded_text(const char *path);

#endif
