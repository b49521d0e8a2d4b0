/* A libFuzzer target for the readers and the binding. An input's first byte picks a command line,
 * and the rest is the file that the command names. tests/fuzz/run builds and runs it. */
#include "data/bind.h"
#include "data/doubts.h"

#include <stdio.h>
#include <stdlib.h>

#define MOST_BYTES_READ ((size_t)1 << 22)

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

enum { PLAIN, LEVELS, GRADIENTS };

static const char *const model_texts[] = {
    [PLAIN] = "data y[n]\ndata shift = 0\nparam mu[2]\ny[i] ~ normal(mu[0] + mu[1] * i + shift, 1)",
    [LEVELS] = "data g[n] : level(k)\ndata u[k]\nparam mu[k]\nu[g[i]] ~ normal(mu[g[i]], 1)",
    [GRADIENTS] = "data b[n]\ndata g[n, 3]\nparam mu\nb[i] ~ normal(mu * g[i, 0], 1)"};

/* reader_seeds.py follows this order. */
static const struct {
    const char *file;
    int model;
    const char *data, *by, *mask, *from;
} commands[] = {
    {"f.csv", PLAIN, .data = "f.csv", .by = "g"},
    {"f.csv", PLAIN, .data = "y=f.csv"},
    {"f.csv", PLAIN, .data = "f.csv y=:*"},
    {"f.csv", PLAIN, .data = "y=[[1,2],[3,4]]", .from = "f.csv"},
    {"f.csv", LEVELS, .data = "f.csv"},
    {"f.csv", LEVELS, .data = "g=a,b u=f.csv:u", .from = "f.csv"},
    {"f.json", PLAIN, .data = "f.json"},
    {"f.json", LEVELS, .data = "f.json"},
    {"f.npy", PLAIN, .data = "y=f.npy"},
    {"f.npy", PLAIN, .data = "shift=f.npy y=1,2", .mask = "f.npy"},
    {"f.npy", LEVELS, .data = "g=f.npy u=1,2"},
    {"f.nii", PLAIN, .data = "y=f.nii"},
    {"f.nii", PLAIN, .data = "shift=f.nii y=1,2", .mask = "f.nii"},
    {"f.nii", LEVELS, .data = "g=f.nii u=1,2"},
    {"f.bvec", GRADIENTS, .data = "b=0,1,1,2 g=f.bvec"},
};

static void read_everything(const bound_data *bound)
{
    for (size_t k = 0; k < bound->binding_count; k++) {
        const input_binding *binding = &bound->bindings[k];
        if (binding->layout != MODELC_PER_PROBLEM || !binding->feed)
            continue;
        size_t count = MIN(bound->grid.count, MOST_BYTES_READ / binding->feed->item_size);
        void *values = g_malloc(count * binding->feed->item_size);
        if (count)
            feed_read(binding->feed, bound->grid.count - count, count, values);
        g_free(values);
    }
    g_autoptr(GPtrArray) doubts = g_ptr_array_new_with_free_func(g_free);
    for (size_t k = 0; k < bound->catalog->entries->len; k++) {
        const catalog_entry *entry = bound->catalog->entries->pdata[k];
        if (entry->table)
            add_table_doubts(entry->table, doubts);
    }
    bound_data_check(bound, nullptr);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static modelc_model *models[G_N_ELEMENTS(model_texts)];
    if (size == 0)
        return 0;
    size_t k = bytes[0] % G_N_ELEMENTS(commands);
    modelc_model **model = &models[commands[k].model];
    if (!*model)
        *model =
            modelc_model_compile(model_texts[commands[k].model], "fuzz.model", nullptr, nullptr);
    if (!*model ||
        !g_file_set_contents_full(commands[k].file, (const char *)bytes + 1, (gssize)size - 1,
                                  G_FILE_SET_CONTENTS_NONE, 0600, nullptr))
        abort();

    g_auto(GStrv) data = g_strsplit(commands[k].data, " ", 0);
    char *by[] = {(char *)commands[k].by, nullptr};
    bind_request request = {
        .data = data, .by = *by ? by : nullptr, .mask = commands[k].mask, .from = commands[k].from};
    g_autoptr(GError) error = nullptr;
    bound_data *bound = bind_data(*model, &request, &error);
    /* Every refusal has a message, and only a refusal. */
    if (!bound == !error)
        abort();
    if (bound) {
        read_everything(bound);
        bound_data_free(bound);
    }
    return 0;
}
