/* Summarises rows of draws, a team for each. R-hat and the bulk effective sample size are those of
 * Vehtari and others, "Rank-normalization, folding, and localization" (2021). This program is the
 * same for every model. */

/* Beyond it, the autocorrelation is taken to stay as it is. Such chains have not mixed anyway. */
#define LONGEST_LAG 4000
#define BLOCK 256

INLINE void meet(void)
{
    if (TEAM > 1)
        barrier(LOCAL_DRAWS ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE);
}

/* A sum may be reordered, so that a CPU can use its vectors. */
#if GROUP == 1
#define IN_ANY_ORDER _Pragma("clang loop vectorize(enable)")
#else
#define IN_ANY_ORDER
#endif

/* Adds `term` for this member's k in [0, count) to `total`, in blocks that limit the rounding. */
#define ADD_UP(total, k, count, term)                                                              \
    for (int block = 0; block < (count); block += BLOCK * TEAM) {                                  \
        real part = 0;                                                                             \
        int end = min(count, block + BLOCK * TEAM);                                                \
        IN_ANY_ORDER for (int k = block + team.member; k < end; k += TEAM) part += term;           \
        total += part;                                                                             \
    }

/* Up to LOCAL_DRAWS are sorted in local memory, if that is not 0. */
#if LOCAL_DRAWS
#define SORTED local
typedef ushort Place;
#else
#define SORTED global
typedef int Place;
#endif

/* Values, each with the place that it came from. */
typedef struct {
    SORTED real *values;
    SORTED Place *places;
} List;

/* The draws as chains cut in two. The middle draw of an odd chain is left out. */
typedef struct {
    Team team;
    int halves, length, count;
    int first, last; /* This member's share of a list. */
    List sorted, spare;
} Split;

INLINE void flip(Split *split)
{
    List was = split->sorted;
    split->sorted = split->spare;
    split->spare = was;
    meet();
}

/* This member's part of the merge of the runs [low, middle) and [middle, high). */
INLINE void merge(const Split *split, int low, int middle, int high)
{
    SORTED const real *values = split->sorted.values;
    int first = max(low, split->first), last = min(high, split->last), skipped = first - low;
    /* How many of the skipped elements come from the left run. */
    int fewest = max(0, skipped - (high - middle)), most = min(skipped, middle - low);
    while (first < last && fewest < most) {
        int tried = (fewest + most) / 2;
        if (values[low + tried] <= values[middle + skipped - tried - 1])
            fewest = tried + 1;
        else
            most = tried;
    }
    for (int at = first, left = low + fewest, right = middle + skipped - fewest; at < last; at++) {
        real left_value = values[min(left, high - 1)], right_value = values[min(right, high - 1)];
        int takes_left = (right >= high) | ((left < middle) & (left_value <= right_value));
        split->spare.values[at] = takes_left ? left_value : right_value;
        split->spare.places[at] = split->sorted.places[takes_left ? left : right];
        left += takes_left;
        right += 1 - takes_left;
    }
}

INLINE void sort(Split *split)
{
    for (int run = 1; run < split->count; run *= 2) {
        for (int low = split->first / (2 * run) * (2 * run); low < split->last; low += 2 * run)
            merge(split, low, min(low + run, split->count), min(low + 2 * run, split->count));
        flip(split);
    }
}

/* Equal slices of the 4 sds either side of the mean, with the rest in the two outermost. */
INLINE int slice_of(real value, real mean, real sd, int count)
{
    real place = (value - mean) * (count / (8 * sd)) + count / 2;
    return place > 0 ? min((int)(place < count ? place : count), count - 1) : 0;
}

/* The same order, for a team of one and several times as fast: it deals the values into as many
 * slices, and then sorts by insertion. False, with nothing changed, if they are too crowded. */
INLINE bool sort_by_slices(Split *split, real mean, real sd)
{
    enum { MOST_PAIRS_EACH = 24 };
    int count = split->count;
    SORTED real *values = split->sorted.values;
    SORTED Place *ends = split->spare.places;
    for (int slice = 0; slice < count; slice++)
        ends[slice] = 0;
    long pairs = 0;
    for (int at = 0; at < count; at++)
        pairs += ends[slice_of(values[at], mean, sd, count)]++;
    if (pairs > (long)MOST_PAIRS_EACH * count)
        return false;
    for (int slice = 1; slice < count; slice++)
        ends[slice] += ends[slice - 1];
    SORTED Place *places = split->sorted.places;
    for (int at = count - 1; at >= 0; at--)
        places[--ends[slice_of(values[at], mean, sd, count)]] = at;
    SORTED real *ordered = split->spare.values;
    for (int at = 0; at < count; at++) {
        int place = places[at], to = at;
        real value = values[place];
        for (; to > 0 && ordered[to - 1] > value; to--) {
            ordered[to] = ordered[to - 1];
            places[to] = places[to - 1];
        }
        ordered[to] = value;
        places[to] = place;
    }
    split->sorted.values = ordered;
    split->spare.values = values;
    return true;
}

/* How many sorted values are below `value`, or with `or_equal` not above it. */
INLINE int count_below(const Split *split, real value, bool or_equal, int low, int high)
{
    while (low < high) {
        int tried = low + (high - low) / 2;
        real found = split->sorted.values[tried];
        if (found < value || (or_equal && found == value))
            low = tried + 1;
        else
            high = tried;
    }
    return low;
}

INLINE real quantile(const Split *split, int percent)
{
    long scaled = (long)(split->count - 1) * percent;
    int below = scaled / 100;
    real low = split->sorted.values[below],
         high = split->sorted.values[min(below + 1, split->count - 1)];
    return low + (high - low) * (real)(scaled % 100) / 100;
}

/* Puts each draw's normal score in its place in `spare`. `scores` goes by half ranks, for ties. */
INLINE void score_ranks(const Split *split, global const real *scores)
{
    SORTED const real *values = split->sorted.values;
    for (int at = split->first, begin = 0, end = 0; at < split->last; at++) {
        if (at >= end) {
            begin = at == split->first ? count_below(split, values[at], false, 0, at) : at;
            end = at + 1;
            for (int reach = 1; end < split->count && values[end] == values[at]; reach *= 2)
                end = count_below(split, values[at], true, end, min(end + reach, split->count));
        }
        split->spare.values[split->sorted.places[at]] = scores[begin + end - 1];
    }
    meet();
}

/* Sorts the distances from the median, which are two sorted runs already. */
INLINE void fold(Split *split, real median)
{
    int middle = count_below(split, median, false, 0, split->count);
    meet();
    for (int at = split->first; at < split->last; at++) {
        int from = at < middle ? middle - 1 - at : at;
        split->spare.values[at] = fabs(split->sorted.values[from] - median);
        split->spare.places[at] = split->sorted.places[from];
    }
    flip(split);
    merge(split, 0, middle, split->count);
    flip(split);
}

/* The mean over the halves of their autocovariance. The scores must have been centred. */
INLINE real autocovariance(const Split *split, int lag)
{
    Team team = split->team;
    real total = 0;
    for (int piece = 0; piece < split->halves; piece++) {
        SORTED const real *z = split->spare.values + piece * split->length;
        ADD_UP(total, k, split->length - lag, z[k] * z[k + lag])
    }
    return team_sum(team, total) / split->count;
}

typedef struct {
    real within, pooled;
} Variances;

/* Also takes each half's mean from its scores. */
INLINE Variances compare_halves(const Split *split)
{
    Team team = split->team;
    real mean_of_means = 0, between = 0;
    for (int piece = 0; piece < split->halves; piece++) {
        SORTED real *z = split->spare.values + piece * split->length;
        real mean = 0;
        ADD_UP(mean, k, split->length, z[k])
        mean = team_sum(team, mean) / split->length;
        for (int k = team.member; k < split->length; k += TEAM)
            z[k] -= mean;
        real apart = mean - mean_of_means;
        mean_of_means += apart / (piece + 1);
        between += apart * (mean - mean_of_means);
    }
    meet();
    real biased = autocovariance(split, 0);
    Variances variances = {biased * split->length / (split->length - 1),
                           biased + between / (split->halves - 1)};
    return variances;
}

/* Geyer's initial monotone sequence: sums of pairs of autocorrelations, while they are positive. */
INLINE real effective_size(const Split *split, Variances variances)
{
    real time = -1, least_pair = INFINITY;
    for (int lag = 0;; lag += 2) {
        real even =
            lag ? 1 - (variances.within - autocovariance(split, lag)) / variances.pooled : 1;
        real pair =
            even + 1 - (variances.within - autocovariance(split, lag + 1)) / variances.pooled;
        if (!(pair > 0) || lag + 4 >= split->length) {
            time += even > 0 || pair >= 0 ? even : 0;
            break;
        }
        least_pair = fmin(least_pair, pair);
        time += least_pair * (lag < LONGEST_LAG ? 2 : split->length - lag);
        if (lag >= LONGEST_LAG)
            break;
    }
    return split->count / fmax(time, 1 / log10((real)split->count));
}

INLINE void load(Split *split, global const real *row, Options options, bool is_split)
{
    split->count = is_split ? split->halves * split->length : options.chains * options.draws;
    /* An odd share starts the members in different banks of local memory. */
    int share = (split->count + TEAM - 1) / TEAM | 1;
    split->first = min(split->team.member * share, split->count);
    split->last = min(split->first + share, split->count);
    meet();
    for (int at = split->team.member; at < split->count; at += TEAM) {
        int skipped = is_split && options.draws % 2 ? (at / split->length + 1) / 2 : 0;
        split->spare.values[at] = row[at + skipped];
        split->spare.places[at] = at;
    }
    flip(split);
}

INLINE void summarise_row(Split *split, global real *row, Options options,
                          global const real *scores, bool is_ranked)
{
    Team team = split->team;
    int count = options.chains * options.draws;
    real summaries[SUMMARY_COUNT], origin = row[0], mean = 0, variance = 0;
    ADD_UP(mean, k, count, row[k] - origin)
    mean = team_sum(team, mean) / count;
    ADD_UP(variance, k, count, (row[k] - origin - mean) * (row[k] - origin - mean))
    variance = team_sum(team, variance) / (count - 1);
    for (int k = 0; k < SUMMARY_COUNT; k++)
        summaries[k] = NAN;
    summaries[SUMMARY_MEAN] = origin + mean;
    summaries[SUMMARY_SD] = sqrt(variance);
    if (is_ranked && isfinite(mean)) {
        /* Quantiles take all draws, so chains of odd length are sorted again without their middles.
         */
        for (int pass = 0; pass <= options.draws % 2; pass++) {
            load(split, row, options, pass == options.draws % 2);
            if (TEAM > 1 || LOCAL_DRAWS || !sort_by_slices(split, origin + mean, sqrt(variance)))
                sort(split);
            if (pass)
                continue;
            summaries[SUMMARY_Q05] = quantile(split, 5);
            summaries[SUMMARY_Q50] = quantile(split, 50);
            summaries[SUMMARY_Q95] = quantile(split, 95);
        }
        bool varies = split->sorted.values[0] < split->sorted.values[split->count - 1];
        /* The bulk, then the tails. */
        for (int pass = 0; pass < 2 && varies; pass++) {
            if (pass)
                fold(split, quantile(split, 50));
            score_ranks(split, scores);
            Variances variances = compare_halves(split);
            summaries[SUMMARY_RHAT] =
                fmax(summaries[SUMMARY_RHAT], sqrt(variances.pooled / variances.within));
            if (!pass)
                summaries[SUMMARY_ESS] = effective_size(split, variances);
        }
    }
    meet();
    for (int k = 0; k < SUMMARY_COUNT && team.member == 0; k++)
        row[count + k] = summaries[k];
}

/* Each team has its own room for sorting, and takes every so many rows. */
APART void summarise_rows(EACH_ARGUMENT(DECLARE_ARGUMENT) int count, ulong item, Team team,
                          ulong teams, local real *local_room)
{
    Split split = {team, 2 * options.chains, options.draws / 2};
    split.count = options.chains * options.draws;
#if LOCAL_DRAWS
    local real *room = local_room;
#else
    global real *room =
        (global real *)(sorting + item / TEAM * SORTING_BYTES(split.count, sizeof(real)));
#endif
    SORTED Place *places = (SORTED Place *)(room + 2 * (size_t)split.count);
    List first = {room, places}, second = {room + split.count, places + split.count};
    split.sorted = first;
    split.spare = second;
    size_t stride = options.chains * options.draws + SUMMARY_COUNT;
    for (ulong row = item / TEAM; row < (ulong)count * options.rows; row += teams)
        summarise_row(&split, draws + row * stride, options, table + options.scores_at,
                      row % options.rows < options.ranked_rows);
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
summarise(EACH_ARGUMENT(DECLARE_ARGUMENT) int count)
{
    local real exchange[TEAM],
        room[2 * LOCAL_DRAWS + (2 * LOCAL_DRAWS * sizeof(Place)) / sizeof(real) + 1];
    summarise_rows(EACH_ARGUMENT(PASS_ARGUMENT) count, get_global_id(0), join_team(exchange),
                   get_num_groups(0), room);
}
