#include "data/labels_writer.h"

#include "data/label_reader.h"
#include "data/table_writer.h"

bool write_level_labels(const GPtrArray *levels, output_staging *staging, const char *subfolder,
                        GError **error)
{
    for (size_t k = 0; k < levels->len; k++) {
        const label_list *list = levels->pdata[k];
        g_autoptr(GString) text = g_string_new(list->size);
        for (size_t place = 0; place < list->texts->len; place++)
            csv_dialect.append_text(g_string_append_c(text, '\n'), list->texts->pdata[place]);
        g_string_append_c(text, '\n');
        g_autofree char *name = labels_file_name(list->size);
        g_autofree char *path = g_build_filename(subfolder, name, nullptr);
        staged_file *file = staging_add(staging, path, error);
        if (!file || !staged_file_write(file, text->str, text->len, error))
            return false;
    }
    return true;
}
