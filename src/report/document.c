#include "report/document.h"

#include "data/json_text.h"
#include "report/slices.h"

#include <math.h>

/* A panel's byte is 0 where there is no value, and else runs from 1 to 1 + this. */
static constexpr int COLOUR_STEPS = 254;

json_t *text_of(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *text = g_strdup_vprintf(format, values);
    va_end(values);
    return json_from_bytes(text);
}

json_t *add_to(json_t *parent, const char *key, json_t *child)
{
    if (!json_object_get(parent, key))
        json_object_set_new(parent, key, json_array());
    json_array_append_new(json_object_get(parent, key), child);
    return child;
}

json_t *add_section(json_t *parent, const char *heading)
{
    return add_to(parent, "blocks", json_pack("{so}", "heading", text_of("%s", heading)));
}

json_t *add_table(json_t *section, const char *const *headings)
{
    json_t *table = add_to(section, "blocks", json_pack("{s[]}", "rows"));
    for (; *headings; headings++)
        add_to(table, "columns", text_of("%s", *headings));
    return table;
}

json_t *add_row(json_t *table, const char *first_cell)
{
    return add_to(table, "rows", json_pack("[o]", text_of("%s", first_cell)));
}

static json_t *number_of(double value)
{
    if (!isfinite(value))
        return json_null();
    return value == trunc(value) && fabs(value) < 1e15 ? json_integer((json_int_t)value)
                                                       : json_real(value);
}

void add_number(json_t *row, double value)
{
    json_array_append_new(row, isinf(value) ? json_string(value > 0 ? "Inf" : "-Inf")
                                            : number_of(value));
}

json_t *add_figures(json_t *section, const char *size)
{
    return add_to(section, "blocks", json_pack("{ss s[]}", "size", size, "figures"));
}

json_t *add_plot(json_t *figures, const char *title, const char *x_label, const char *y_label)
{
    return add_to(figures, "figures",
                  json_pack("{so so so s[]}", "title", text_of("%s", title), "xLabel",
                            text_of("%s", x_label), "yLabel", text_of("%s", y_label), "layers"));
}

/* Keeps five digits of each value, or of the values' range if that is smaller. */
static json_t *numbers_of(const double *values, size_t count, size_t step)
{
    double low = INFINITY, high = -INFINITY;
    for (size_t k = 0; k < count; k += step) {
        low = fmin(low, values[k]);
        high = fmax(high, values[k]);
    }
    json_t *numbers = json_array();
    for (size_t k = 0; k < count; k += step) {
        double unit = pow(10, floor(log10(fmin(fabs(values[k]), high - low))) - 4);
        double rounded = round(values[k] / unit) * unit;
        json_array_append_new(numbers, number_of(isfinite(rounded) ? rounded : values[k]));
    }
    return numbers;
}

json_t *add_layer(json_t *plot, plot_layer layer)
{
    size_t step = (MAX(layer.count, 1) - 1) / MOST_POINTS + 1;
    json_t *added = json_pack("{ss ss ss* so}", "mark", layer.mark, "style", layer.style, "label",
                              layer.label, "y", numbers_of(layer.y, layer.count, step));
    json_object_set_new(added, layer.x ? "x" : "xStep",
                        layer.x ? numbers_of(layer.x, layer.count, step) : number_of((double)step));
    if (layer.y_end)
        json_object_set_new(added, "yEnd", numbers_of(layer.y_end, layer.count, step));
    if (step > 1)
        SET_TEXT(plot, "thinning", "One point in %zu is drawn.", step);
    return add_to(plot, "layers", added);
}

json_t *add_bars(json_t *plot, const char *style, const char *label, const histogram_bins *bins,
                 const double *heights)
{
    json_t *layer = add_layer(plot, (plot_layer){"bars", style, label, bins->count, .y = heights});
    json_object_set_new(layer, "xStart", number_of(bins->low));
    json_object_set_new(layer, "xStep", number_of(bins->width));
    json_object_set_new(plot, "isWhole", json_boolean(bins->is_whole));
    return layer;
}

json_t *add_picture(json_t *figures, const char *title, const char *scheme, double low, double high)
{
    if (!isfinite(high - low))
        low = high = 0;
    if (low == high) {
        double margin = low ? fabs(low) / 10 : 1;
        low -= margin;
        high += margin;
    }
    return add_to(figures, "figures",
                  json_pack("{so ss so so s[]}", "title", text_of("%s", title), "scheme", scheme,
                            "low", number_of(low), "high", number_of(high), "panels"));
}

json_t *add_panel(json_t *picture, const char *title, const double *values, size_t width,
                  size_t height)
{
    double low = json_number_value(json_object_get(picture, "low"));
    double high = json_number_value(json_object_get(picture, "high"));
    size_t across = (width - 1) / LONGEST_PICTURE_SIDE + 1;
    size_t along = (height - 1) / LONGEST_PICTURE_SIDE + 1;
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    for (size_t row = 0; row < height; row += along)
        for (size_t column = 0; column < width; column += across) {
            double level = (values[row * width + column] - low) / (high - low);
            guint8 byte =
                isnan(level) ? 0 : (guint8)(1 + lround(COLOUR_STEPS * CLAMP(level, 0, 1)));
            g_byte_array_append(bytes, &byte, 1);
        }
    g_autofree char *encoded = g_base64_encode(bytes->data, bytes->len);
    return add_to(picture, "panels",
                  json_pack("{so si s[ff] ss}", "title", text_of("%s", title), "columns",
                            (int)((width - 1) / across + 1), "sides", (double)width, (double)height,
                            "levels", encoded));
}
