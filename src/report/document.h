/* A page's content as JSON, which page.js and plots.js draw. No text in it is ever markup.
 * A call that adds something to a parent returns it, borrowed. */
#ifndef REPORT_DOCUMENT_H
#define REPORT_DOCUMENT_H

#include "data/checked.h"
#include "report/histogram.h"

#include <jansson.h>

static constexpr size_t MOST_POINTS = 1000;

/* Text of any bytes, as a new string. */
json_t *text_of(const char *format, ...) G_GNUC_PRINTF(1, 2);
#define SET_TEXT(object, key, ...) json_object_set_new(object, key, text_of(__VA_ARGS__))
/* Appends to the array under `key`, which it makes if need be. */
json_t *add_to(json_t *parent, const char *key, json_t *child);

/* A section holds blocks in order: paragraphs, code, tables, rows of figures, and sections. */
json_t *add_section(json_t *parent, const char *heading);
#define ADD_PARAGRAPH(section, ...)                                                                \
    add_to(section, "blocks", json_pack("{so}", "paragraph", text_of(__VA_ARGS__)))
/* `headings` ends in null. A row's cells are text, or numbers from add_number. */
json_t *add_table(json_t *section, const char *const *headings);
json_t *add_row(json_t *table, const char *first_cell);
void add_number(json_t *row, double value);
/* `size` is "small", "medium" or "wide". */
json_t *add_figures(json_t *section, const char *size);

json_t *add_plot(json_t *figures, const char *title, const char *x_label, const char *y_label);

/* Numbers against `x`, or against their places if that is null. Over MOST_POINTS are thinned. */
typedef struct {
    const char *mark;  /* "points", "line", "steps", "band" or "ranges". */
    const char *style; /* One of those in plots.js. */
    const char *label; /* In the legend, or null. */
    size_t count;
    const double *x, *y;
    const double *y_end; /* For a band or ranges. */
} plot_layer;

json_t *add_layer(json_t *plot, plot_layer layer);
json_t *add_bars(json_t *plot, const char *style, const char *label, const histogram_bins *bins,
                 const double *heights);

/* Panels that share a colour bar. `scheme` is "sequential", "diverging" or "status". */
json_t *add_picture(json_t *figures, const char *title, const char *scheme, double low,
                    double high);
/* `values` has `height` rows of `width`. Sides over LONGEST_PICTURE_SIDE are thinned. */
json_t *add_panel(json_t *picture, const char *title, const double *values, size_t width,
                  size_t height);

#endif
