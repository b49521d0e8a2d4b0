#include "data/npy.h"

#include <string.h>

static constexpr size_t MAGIC_SIZE = 6;
static constexpr size_t PREFIX_SIZE =
    12; /* The magic, the version, and the longer form of the header's size. */
static constexpr size_t LONGEST_HEADER = 65535;
static constexpr size_t LONGEST_TEXT = 65536;
static constexpr size_t ALIGNMENT = 64;
static constexpr char NATIVE_ORDER = G_BYTE_ORDER == G_LITTLE_ENDIAN ? '<' : '>';
static constexpr char FOREIGN_ORDER = G_BYTE_ORDER == G_LITTLE_ENDIAN ? '>' : '<';

static const char *const type_codes[] = {
    [MODELC_INT8] = "i1",    [MODELC_UINT8] = "u1",  [MODELC_INT16] = "i2", [MODELC_UINT16] = "u2",
    [MODELC_INT32] = "i4",   [MODELC_UINT32] = "u4", [MODELC_INT64] = "i8", [MODELC_UINT64] = "u8",
    [MODELC_FLOAT32] = "f4", [MODELC_FLOAT64] = "f8"};

/* The header is a Python dictionary. Returns the first group of `value` after the key, or null. */
static char *find_entry(const char *header, const char *key, const char *value)
{
    g_autofree char *pattern = g_strdup_printf("['\"]%s['\"]\\s*:\\s*%s", key, value);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, nullptr);
    g_autoptr(GMatchInfo) match = nullptr;
    return g_regex_match(regex, header, 0, &match) ? g_match_info_fetch(match, 1) : nullptr;
}

static bool parse_type(const char *description, data_array *array)
{
    const char *code = description + (strspn(description, "<>|=") > 0);
    array->is_swapped = description[0] == FOREIGN_ORDER;
    if (!strcmp(code, "b1"))
        code = type_codes[MODELC_UINT8];
    bool is_half = !strcmp(code, "f2");
    if (is_half ||
        (code[0] == 'f' && g_ascii_strtoull(code + 1, nullptr, 10) == sizeof(long double))) {
        array->stored_size = is_half ? 2 : sizeof(long double);
        code = type_codes[is_half ? MODELC_FLOAT32 : MODELC_FLOAT64];
    }
    for (size_t type = 0; type < G_N_ELEMENTS(type_codes); type++) {
        if (!strcmp(code, type_codes[type])) {
            array->type = (modelc_type)type;
            return true;
        }
    }
    return false;
}

static bool parse_shape(const char *text, extents *shape)
{
    while (*(text += strspn(text, " ,L"))) {
        if (shape->rank == EXTENTS_MAX_RANK)
            return false;
        char *end;
        shape->axes[shape->rank++] = g_ascii_strtoull(text, &end, 10);
        text = end;
    }
    return true;
}

/* "<U12" is 12 code points, and "|S12" as many bytes. Returns the size of one, or 0. */
static size_t parse_text_type(const char *description, data_array *array)
{
    guint64 length;
    const char *code = description + (strspn(description, "<>|=") > 0);
    if ((*code != 'U' && *code != 'S') ||
        !g_ascii_string_to_unsigned(code + 1, 10, 1, LONGEST_TEXT, &length, nullptr))
        return 0;
    size_t unit = *code == 'U' ? sizeof(gunichar) : 1;
    array->stored_size = length * unit;
    return unit;
}

/* Takes text only if there is a `text_unit` to set. */
static bool parse_header(const char *header, data_array *array, size_t *text_unit, GError **error)
{
    g_autofree char *type = find_entry(header, "descr", "['\"]?(\\[|[!#-&(-~]+)");
    g_autofree char *order = find_entry(header, "fortran_order", "(True|False)");
    g_autofree char *shape = find_entry(header, "shape", "\\(([0-9L, ]*)\\)");
    if (!type || !order || !shape)
        return FAIL(error, "%s is damaged: its NPY header cannot be read", array->origin);
    bool is_numeric = parse_type(type, array);
    if (!is_numeric && text_unit)
        *text_unit = parse_text_type(type, array);
    if (!is_numeric && !(text_unit && *text_unit))
        return FAIL(error, "%s has the NumPy type %s; save %s", array->origin,
                    type[0] == '[' ? "of a record array" : type,
                    strchr(type, 'c') ? "the real and imaginary parts, or the magnitude, instead"
                    : text_unit       ? "it as numbers, or as text with astype(str)"
                                      : "it as booleans, integers or floating-point numbers");
    if (!parse_shape(shape, &array->shape))
        return FAIL(error, "%s has more than %zu axes", array->origin, EXTENTS_MAX_RANK);
    array->is_column_major = !strcmp(order, "True");
    return true;
}

static char *read_header(input_file *file, size_t *end, GError **error)
{
    unsigned char prefix[PREFIX_SIZE] = {};
    if (!input_file_read(file, 0, MIN(sizeof prefix, file->size), prefix, error))
        return nullptr;
    if (memcmp(prefix, NPY_MAGIC, MAGIC_SIZE) != 0)
        return FAIL_NULL(error, "%s is not an NPY file", file->path);
    unsigned version = prefix[MAGIC_SIZE];
    if (version < 1 || version > 3)
        return FAIL_NULL(error, "%s has NPY version %u; 1 to 3 can be read", file->path, version);

    size_t start = version == 1 ? PREFIX_SIZE - 2 : PREFIX_SIZE, size = 0;
    for (size_t k = start; k-- > MAGIC_SIZE + 2;)
        size = size << 8 | prefix[k];
    if (size > LONGEST_HEADER)
        return FAIL_NULL(error, "%s is damaged: its NPY header claims %zu bytes", file->path, size);
    *end = start + size;
    g_autofree char *header = g_strnfill(size, ' ');
    return input_file_read(file, start, size, header, error) ? g_steal_pointer(&header) : nullptr;
}

static data_array *open_array(input_file *file, size_t *text_unit, GError **error)
{
    g_autoptr(data_array) array = data_array_new(file->path, MODELC_FLOAT64, &(extents){});
    array->file = file;
    g_autofree char *header = read_header(file, &array->file_offset, error);
    if (!header || !parse_header(header, array, text_unit, error))
        return nullptr;
    size_t size = array->stored_size ? array->stored_size : modelc_type_size(array->type);
    size_t held = file->size - array->file_offset;
    size_t claimed = extents_bytes(&array->shape, size);
    if (claimed != held)
        return FAIL_NULL(error,
                         "%s %s: its header says %s numbers of %zu bytes, but %zu bytes follow",
                         file->path, claimed > held ? "ends early" : "holds more than one array",
                         SHOW_EXTENTS(&array->shape), size, held);
    return g_steal_pointer(&array);
}

data_array *npy_open(input_file *file, GError **error)
{
    return open_array(file, nullptr, error);
}

/* Null if it is not Unicode. */
static char *decode_text(const data_array *stored, size_t unit, char *bytes)
{
    size_t length = stored->stored_size / unit;
    if (unit == 1)
        return g_utf8_validate(bytes, (gssize)strnlen(bytes, length), nullptr)
                   ? g_strndup(bytes, length)
                   : nullptr;
    gunichar *characters = (void *)bytes;
    for (size_t k = 0; stored->is_swapped && k < length; k++)
        characters[k] = GUINT32_SWAP_LE_BE(characters[k]);
    return g_ucs4_to_utf8(characters, (glong)length, nullptr, nullptr, nullptr);
}

static data_array *read_labels(const data_array *stored, size_t unit, GError **error)
{
    size_t count = extents_count(&stored->shape), size = stored->stored_size;
    g_autofree char *bytes = checked_alloc(count, size, stored->origin, error);
    if (!bytes || !input_file_read(stored->file, stored->file_offset, count * size, bytes, error))
        return nullptr;
    g_autoptr(data_array) array = data_array_of_doubles(stored->origin, &stored->shape, error);
    if (!array)
        return nullptr;
    array->labels = label_list_new(nullptr);
    for (size_t k = 0; k < count; k++) {
        g_autofree char *text = decode_text(stored, unit, bytes + k * size);
        if (!text)
            return FAIL_NULL(error, "%s: element %zu is not Unicode text", stored->origin, k);
        size_t index = stored->is_column_major ? extents_reorder(&stored->shape, true, k) : k;
        ((double *)array->values)[index] = label_list_add(array->labels, text);
    }
    return g_steal_pointer(&array);
}

data_array *npy_open_labels(input_file *file, GError **error)
{
    size_t text_unit = 0;
    g_autoptr(data_array) array = open_array(file, &text_unit, error);
    return array && text_unit ? read_labels(array, text_unit, error) : g_steal_pointer(&array);
}

GString *npy_header(modelc_type type, const extents *shape)
{
    GString *header = g_string_new_len(NPY_MAGIC "\1\0\0\0", PREFIX_SIZE - 2);
    g_string_append_printf(header, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                           modelc_type_size(type) == 1 ? '|' : NATIVE_ORDER, type_codes[type]);
    for (size_t axis = 0; axis < shape->rank; axis++)
        g_string_append_printf(header, "%zu, ", shape->axes[axis]);
    g_string_append(header, "), }");
    while ((header->len + 1) % ALIGNMENT)
        g_string_append_c(header, ' ');
    g_string_append_c(header, '\n');
    guint16 size = GUINT16_TO_LE((guint16)(header->len - (PREFIX_SIZE - 2)));
    memcpy(header->str + MAGIC_SIZE + 2, &size, sizeof size);
    return header;
}
