/* The C library converts exactly, but takes longer than a fit does. Ordinary numbers therefore take
 * an exact integer path here, and the rest go to the library. */
#include "data/number.h"

#include <float.h>
#include <glib.h>
#include <math.h>
#include <string.h>

__extension__ typedef unsigned __int128 uint128;

static constexpr size_t LONGEST_TYPED_NUMBER = 128;
static constexpr size_t LARGEST_EXACT_POWER = 22;
static const double powers_of_ten[LARGEST_EXACT_POWER + 1] = {
    1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

static bool parse_word(const char *text, size_t length, double *value)
{
    static const struct {
        const char *word;
        double value;
    } words[] = {{"", NAN},           {"na", NAN},
                 {"nan", NAN},        {"-nan", NAN},
                 {"n/a", NAN},        {"#n/a", NAN},
                 {"null", NAN},       {"true", 1},
                 {"false", 0},        {"inf", INFINITY},
                 {"+inf", INFINITY},  {"infinity", INFINITY},
                 {"-inf", -INFINITY}, {"-infinity", -INFINITY}};
    for (size_t k = 0; k < G_N_ELEMENTS(words); k++) {
        if (strlen(words[k].word) == length && !g_ascii_strcasecmp(text, words[k].word)) {
            *value = words[k].value;
            return true;
        }
    }
    return false;
}

static size_t take_digits(const char **text, uint64_t *digits)
{
    const char *first = *text;
    for (; **text >= '0' && **text <= '9'; ++*text)
        *digits = *digits * 10 + (uint64_t)(**text - '0');
    return (size_t)(*text - first);
}

bool number_parse(const char *text, size_t length, double *value)
{
    const char *at = text + (*text == '-' || *text == '+');
    uint64_t digits = 0;
    size_t count = take_digits(&at, &digits), decimals = 0;
    if (*at == '.') {
        at++;
        decimals = take_digits(&at, &digits);
    }
    count += decimals;
    if (count == 0)
        return parse_word(text, length, value);
    /* The quotient of two exact doubles is correctly rounded (Clinger, 1990). */
    if (at == text + length && count <= 19 && digits <= UINT64_C(1) << DBL_MANT_DIG) {
        *value = copysign((double)digits / powers_of_ten[decimals], *text == '-' ? -1 : 1);
        return true;
    }
    if (*at && *at != 'e' && *at != 'E')
        return false;
    char *end;
    *value = g_ascii_strtod(text, &end);
    return end == text + length && isfinite(*value);
}

bool number_parse_as_typed(const char *text, size_t length, double *value)
{
    static const struct {
        const char *typed;
        char plain;
    } spellings[] = {
        {",", '.'}, {"\u2212", '-'}, {"\u2013", '-'}, {"\u00a0", ' '}, {"\u202f", ' '}};
    if (number_parse(text, length, value))
        return true;
    if (length >= LONGEST_TYPED_NUMBER || memchr(text, 0, length))
        return false;
    char plain[LONGEST_TYPED_NUMBER], *end = plain;
    for (const char *at = text; *at; end++) {
        size_t k = g_ascii_isdigit(*at) ? G_N_ELEMENTS(spellings) : 0;
        while (k < G_N_ELEMENTS(spellings) &&
               strncmp(at, spellings[k].typed, strlen(spellings[k].typed)) != 0)
            k++;
        bool is_plain = k == G_N_ELEMENTS(spellings);
        *end = *(is_plain ? at : &spellings[k].plain);
        at += is_plain ? 1 : strlen(spellings[k].typed);
    }
    *end = 0;
    g_strstrip(plain);
    /* "1," is the start of a list. */
    return !g_str_has_suffix(plain, ".") && number_parse(plain, strlen(plain), value);
}

char *number_format_whole(char *into, uint64_t value)
{
    char digits[20];
    size_t first = sizeof digits;
    do
        digits[--first] = (char)('0' + value % 10);
    while (value /= 10);
    memcpy(into, digits + first, sizeof digits - first);
    return into + sizeof digits - first;
}

static uint128 power_of_five(int exponent)
{
    uint128 power = 1, square = 5;
    for (; exponent; exponent >>= 1, square *= square)
        power *= exponent & 1 ? square : 1;
    return power;
}

/* Finds the fewest digits for which digits * 10^exponent rounds to the positive `value`. False
 * outside the range where 128 bits hold the scaled value, about 1e-14 to 1e15 for a double. */
static bool shortest_digits(double value, bool is_single, uint64_t *digits, int *exponent)
{
    int binary;
    double fraction = frexp(value, &binary);
    int scale = (is_single ? 8 : 16) - (int)floor((binary - 1) * (G_LN2 / G_LN10));
    int shift = DBL_MANT_DIG + 2 - binary - scale;
    if (scale < 0 || scale > 31 || shift < 1)
        return false;

    /* In quarters of a double's last place: the value, and half the gaps to its neighbours. A
     * single's gaps are cut short, since readers round to double first. */
    uint128 unit = power_of_five(scale), middle = (uint64_t)(fraction * 0x1p55) * unit;
    uint64_t above = is_single ? UINT64_C(2) << (DBL_MANT_DIG - FLT_MANT_DIG) : 2;
    uint64_t below = fraction == 0.5 ? above / 2 : above, margin = is_single ? 4 : 0;
    uint64_t low = (uint64_t)((middle - (below - margin) * unit) >> shift) + 1;
    uint64_t high = (uint64_t)((middle + (above - margin) * unit - 1) >> shift);
    uint64_t twice = (uint64_t)(middle >> (shift - 1));

    for (*exponent = -scale; (low + 9) / 10 <= high / 10; ++*exponent) {
        low = (low + 9) / 10;
        high /= 10;
        twice /= 10;
    }
    *digits = CLAMP((twice + 1) / 2, low, high);
    return true;
}

static char *append(char *into, const char *text, int length)
{
    memcpy(into, text, (size_t)length);
    return into + length;
}

static char *place_point(char *into, uint64_t digits, int exponent)
{
    static const char zeros[] = "0000000000000000";
    char text[NUMBER_TEXT_SIZE];
    int count = (int)(number_format_whole(text, digits) - text), whole = count + exponent;
    if (exponent >= 0)
        return append(append(into, text, count), zeros, exponent);
    if (whole > 0)
        return append(append(append(into, text, whole), ".", 1), text + whole, count - whole);
    if (whole > -4)
        return append(append(append(into, "0.", 2), zeros, -whole), text, count);
    into = append(append(append(into, text, 1), ".", count > 1), text + 1, count - 1);
    return number_format_whole(append(into, "e-", 2), (uint64_t)(1 - whole));
}

char *number_format(char *into, double value, bool is_single)
{
    if (isnan(value))
        return append(into, "NaN", 3);
    into = append(into, "-", signbit(value) != 0);
    value = fabs(value);
    if (isinf(value))
        return append(into, "Inf", 3);
    if (value == 0)
        return append(into, "0", 1);
    uint64_t digits;
    int exponent;
    if (shortest_digits(value, is_single, &digits, &exponent))
        return place_point(into, digits, exponent);
    return into +
           strlen(g_ascii_formatd(into, NUMBER_TEXT_SIZE - 1, is_single ? "%.9g" : "%.17g", value));
}
