/* The labels of `level` data, and of the axes that they give a size. */
#ifndef DATA_LABELS_H
#define DATA_LABELS_H

#include "data/checked.h"
#include "public/modelc.h"

/* Distinct texts, each with a place. */
typedef struct {
    const char *size; /* The model's name for their number, or null. */
    GPtrArray *texts;
    GHashTable *places; /* From a text to 1 + its place. */
} label_list;

label_list *label_list_new(const char *size);
/* The label's place, at the end if it is new. NaN for "", "NA" and the other missing values. */
double label_list_add(label_list *list, const char *spelling);
/* Fails if the number is too large to have been read exactly, so that two labels could be one. */
bool label_check_number(double value, const char *origin, GError **error);
/* As label_list_add, for a number that passes that check. */
double label_list_add_number(label_list *list, double value, bool is_single);
/* The label's place, or NaN. */
double label_list_find(const label_list *list, const char *text);
/* By value if all are numbers, else by code point. Returns whether all are. */
bool label_list_sort(label_list *list);
void label_list_free(label_list *list);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(label_list, label_list_free)

/* One spelling for text that looks the same: accents composed, and no-break spaces plain. */
char *label_normalise(const char *spelling);
/* Whether CSV results put an apostrophe before this cell, so that spreadsheets see no formula. */
bool label_needs_apostrophe(const char *cell);
/* Whether a cell starts with such an apostrophe. */
bool label_has_apostrophe(const char *cell);

/* Each axis's labels, or null where it has none. */
typedef struct {
    const label_list *of[MODELC_MAX_RANK];
    size_t rank; /* 0 if none has any. */
} axis_labels;

/* `levels` holds a label_list for each size of levels. It and any of `axes` may be null. */
const label_list *labels_of_size(const GPtrArray *levels, const char *size);
axis_labels labels_of_axes(const GPtrArray *levels, const char *const *axes, size_t rank);

#endif
