#include "report/survey.h"

#include <math.h>
#include <string.h>

static constexpr int MOST_COLUMNS = 24;
static constexpr size_t MOST_SAMPLED = 20000;
static constexpr size_t LONGEST_ARRAY_IN_FULL = 8;
static constexpr size_t LONGEST_RESULT = 1 << 22;
static constexpr size_t POOL_VALUES = 1 << 22;

bool is_good(unsigned status)
{
    return status == MODELC_STATUS_OK || status == MODELC_STATUS_AT_BOUND;
}

static bool is_summary(const modelc_result *result, const char *suffix)
{
    return result->kind == MODELC_RESULT_SUMMARY && !strcmp(result_suffix(result), suffix);
}

bool is_estimate(const modelc_result *result)
{
    return result->kind == MODELC_RESULT_ESTIMATE || is_summary(result, "_mean");
}

const modelc_result *survey_result(const result_survey *survey, const char *subject,
                                   const char *suffix)
{
    for (size_t k = 0; k < survey->set.count; k++) {
        const modelc_result *result = &survey->set.results[k];
        if (result->kind != MODELC_RESULT_DRAWS && !strcmp(result->subject, subject) &&
            !strcmp(result_suffix(result), suffix))
            return result;
    }
    return nullptr;
}

static size_t place_of(const result_survey *self, const char *name, modelc_result_kind kind)
{
    const modelc_result *result = survey_result(self, name, "");
    return result && result->kind == kind ? (size_t)(result - self->set.results) : SIZE_MAX;
}

static void add_column(result_survey *self, size_t index, size_t element)
{
    const modelc_result *result = &self->set.results[index];
    row_column column = {row_element_name(&self->set, result, element, result_suffix(result)),
                         index, element};
    g_array_append_val(self->columns, column);
}

static void add_estimates(result_survey *self, bool are_scalars)
{
    for (size_t k = 0; k < self->set.count; k++) {
        const modelc_result *result = &self->set.results[k];
        if (!is_estimate(result) || (result->length == 1) != are_scalars)
            continue;
        size_t shown = result->length > LONGEST_ARRAY_IN_FULL ? 2 : result->length;
        shown = survey_reads(self, k) ? MIN(shown, MOST_COLUMNS - self->columns->len) : 0;
        self->columns_left += result->length - shown;
        for (size_t element = 0; element < shown; element++)
            add_column(self, k, element);
    }
}

static void choose_columns(result_survey *self)
{
    static const char *const statistics[] = {"loglik", "objective", "iterations", "acceptance"};
    add_estimates(self, true);
    add_estimates(self, false);
    for (size_t k = 0; k < G_N_ELEMENTS(statistics); k++) {
        size_t place = place_of(self, statistics[k], MODELC_RESULT_STATISTIC);
        if (place != SIZE_MAX)
            add_column(self, place, 0);
    }
}

static void lay_out_rows(result_survey *self)
{
    self->offsets = g_new(size_t, self->set.count);
    for (size_t k = 0; k < self->set.count; k++) {
        const modelc_result *result = &self->set.results[k];
        bool is_kept = result->length <= LONGEST_RESULT &&
                       result->kind != MODELC_RESULT_COVARIANCE &&
                       (result->kind != MODELC_RESULT_DRAWS || self->set.grid->count == 1);
        self->offsets[k] = is_kept ? self->row_length : SIZE_MAX;
        self->row_length += is_kept ? result->length : 0;
        self->is_sampled |= result->kind == MODELC_RESULT_SUMMARY;
    }
    self->pool_room = CLAMP(POOL_VALUES / MAX(self->row_length, 1), 1, SURVEY_POOL);
}

result_survey *survey_new(const result_set *set)
{
    result_survey *self = g_new(result_survey, 1);
    *self = (result_survey){.set = *set,
                            .columns = g_array_new(false, false, sizeof(row_column)),
                            .sample_room = MIN(set->grid->count, MOST_SAMPLED),
                            .random = g_rand_new_with_seed(1)};
    row_layout_init(&self->keys, &(result_set){.grid = set->grid, .groups = set->groups}, nullptr);
    self->status = place_of(self, "status", MODELC_RESULT_STATUS);
    self->loglik = place_of(self, "loglik", MODELC_RESULT_STATISTIC);
    self->n_obs = place_of(self, "n_obs", MODELC_RESULT_STATISTIC);
    self->objective = place_of(self, "objective", MODELC_RESULT_STATISTIC);
    self->status_counts[MODELC_STATUS_NOT_RUN] = set->grid->size - set->grid->count;
    lay_out_rows(self);
    choose_columns(self);
    self->sample = g_new(double, self->sample_room * self->columns->len);
    self->slices = slices_new(set->grid, self->columns->len + 1);
    return self;
}

bool survey_reads(const result_survey *survey, size_t result)
{
    return survey->offsets[result] != SIZE_MAX;
}

/* A problem among those of one call. */
typedef struct {
    const void *const *arrays;
    size_t index;
} arrival;

static void read_numbers(const result_survey *self, arrival from, size_t result, size_t element,
                         size_t count, double *into)
{
    const modelc_result *described = &self->set.results[result];
    size_t start = (from.index * described->length + element) * modelc_type_size(described->type);
    modelc_convert(into, MODELC_FLOAT64, (const char *)from.arrays[result] + start, described->type,
                   count);
}

static double read_number(const result_survey *self, arrival from, size_t result, size_t element)
{
    double value = NAN;
    if (result != SIZE_MAX)
        read_numbers(self, from, result, element, 1, &value);
    return value;
}

static double badness_of(const result_survey *self, arrival from)
{
    double worst = NAN;
    for (size_t k = 0; self->is_sampled && k < self->set.count; k++)
        if (survey_reads(self, k) && is_summary(&self->set.results[k], "_rhat"))
            for (size_t element = 0; element < self->set.results[k].length; element++)
                worst = fmax(worst, read_number(self, from, k, element));
    if (self->is_sampled)
        return worst;
    if (self->objective != SIZE_MAX)
        return read_number(self, from, self->objective, 0);
    return -read_number(self, from, self->loglik, 0) /
           fmax(read_number(self, from, self->n_obs, 0), 1);
}

static void fill_row(const result_survey *self, survey_row *row, survey_row facts, arrival from)
{
    facts.values = row->values ? row->values : g_new(double, self->row_length);
    *row = facts;
    for (size_t k = 0; k < self->set.count; k++)
        if (survey_reads(self, k))
            read_numbers(self, from, k, 0, self->set.results[k].length,
                         row->values + self->offsets[k]);
}

/* Reservoir sampling: where the item of that number goes. It is dropped unless below `room`. */
static size_t reservoir_place(result_survey *self, size_t number, size_t room)
{
    return number < room ? number : (size_t)(g_rand_double(self->random) * (double)(number + 1));
}

static void rank_among_worst(result_survey *self, survey_row facts, arrival from)
{
    size_t place = SURVEY_WORST;
    while (place &&
           (!self->worst[place - 1].values || facts.badness > self->worst[place - 1].badness))
        place--;
    if (place == SURVEY_WORST)
        return;
    survey_row dropped = self->worst[SURVEY_WORST - 1];
    memmove(self->worst + place + 1, self->worst + place,
            (SURVEY_WORST - 1 - place) * sizeof dropped);
    self->worst[place] = dropped;
    fill_row(self, &self->worst[place], facts, from);
}

static void take_rows(result_survey *self, survey_row facts, arrival from)
{
    size_t place = reservoir_place(self, self->seen++, self->pool_room);
    if (place < self->pool_room)
        fill_row(self, &self->pool[place], facts, from);
    if (!self->first_with[facts.status].values)
        fill_row(self, &self->first_with[facts.status], facts, from);
    if ((is_good(facts.status) || facts.status == MODELC_STATUS_NOT_MIXED) && !isnan(facts.badness))
        rank_among_worst(self, facts, from);
}

static void take_columns(result_survey *self, size_t position, unsigned status, arrival from)
{
    size_t place =
        is_good(status) ? reservoir_place(self, self->good_count++, self->sample_room) : SIZE_MAX;
    size_t cells[MOST_SLICES], columns = self->columns->len;
    size_t cell_count = self->slices ? slices_find(self->slices, position, cells) : 0;
    for (size_t k = 0; (place < self->sample_room || cell_count) && k <= columns; k++) {
        const row_column *column =
            k < columns ? &g_array_index(self->columns, row_column, k) : nullptr;
        double value = column ? read_number(self, from, column->result, column->element) : status;
        if (column && place < self->sample_room)
            self->sample[k * self->sample_room + place] = value;
        for (size_t cell = 0; cell < cell_count; cell++)
            slices_layer(self->slices, k)[cells[cell]] = value;
    }
}

void survey_take(result_survey *survey, size_t first, size_t count, const void *const *arrays)
{
    size_t position = grid_position(survey->set.grid, first);
    for (size_t k = 0; k < count; k++) {
        arrival from = {arrays, k};
        double code = read_number(survey, from, survey->status, 0);
        unsigned status = code >= 0 && code < MODELC_STATUS_COUNT ? (unsigned)code : 0;
        survey->status_counts[status]++;
        take_rows(survey, (survey_row){first + k, status, badness_of(survey, from), nullptr}, from);
        take_columns(survey, position, status, from);
        position = grid_find(survey->set.grid, position + 1, true);
    }
}

const double *survey_values(const result_survey *survey, const survey_row *row,
                            const modelc_result *result)
{
    size_t offset = result ? survey->offsets[result - survey->set.results] : SIZE_MAX;
    return offset == SIZE_MAX ? nullptr : row->values + offset;
}

char *survey_label(const result_survey *survey, size_t problem)
{
    const result_set *set = &survey->set;
    const GPtrArray *keys = survey->keys.keys;
    bool is_tuple = !set->groups && keys->len > 1;
    GString *label = g_string_new(set->groups ? "" : set->grid->image ? "voxel " : "problem ");
    g_autoptr(GString) key = g_string_new(nullptr);
    for (size_t k = 0; k < keys->len; k++) {
        row_key(&survey->keys, grid_position(set->grid, problem), k, key);
        g_string_append(label, k ? ", " : is_tuple ? "(" : "");
        if (set->groups)
            g_string_append_printf(label, "%s = ", (char *)keys->pdata[k]);
        g_string_append(label, key->str);
    }
    return g_strchomp(g_string_free(g_string_append(label, is_tuple ? ")" : ""), false));
}

static void clear_rows(survey_row *rows, size_t count)
{
    for (size_t k = 0; k < count; k++)
        g_free(rows[k].values);
}

void survey_free(result_survey *survey)
{
    for (size_t k = 0; k < survey->columns->len; k++)
        g_free(g_array_index(survey->columns, row_column, k).name);
    g_array_unref(survey->columns);
    clear_rows(survey->pool, SURVEY_POOL);
    clear_rows(survey->worst, SURVEY_WORST);
    clear_rows(survey->first_with, MODELC_STATUS_COUNT);
    g_clear_pointer(&survey->slices, slices_free);
    row_layout_clear(&survey->keys);
    g_rand_free(survey->random);
    g_free(survey->offsets);
    g_free(survey->sample);
    g_free(survey);
}
