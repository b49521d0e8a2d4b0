/* The summaries of long arrays, from each chain's running mean and sum of squares. R-hat compares
 * whole chains, as Gelman and Rubin (1992) do. */

/* It is called from many unrolled loops, which would take a GPU long to build. */
static __attribute__((noinline)) real running_summary(global const uchar *scratch, Options options,
                                                      ulong at, int place, int which)
{
    ulong first = at * options.chains;
    real origin = RUNNING_MEANS(first)[place], shift = 0, within = 0, between = 0;
    for (int k = 0; k < options.chains; k++)
        shift += (RUNNING_MEANS(first + k)[place] - origin) / options.chains;
    for (int k = 0; k < options.chains; k++) {
        real apart = RUNNING_MEANS(first + k)[place] - origin - shift;
        between += options.draws * apart * apart;
        within += RUNNING_SQUARES(first + k)[place];
    }
    real draws = options.draws, chains = options.chains;
    if (which != SUMMARY_RHAT)
        return which == SUMMARY_MEAN ? origin + shift
                                     : sqrt((within + between) / (chains * draws - 1));
    real ratio = between / (chains - 1) / (within / (chains * (draws - 1)));
    return options.chains > 1 ? sqrt((draws - 1 + ratio) / draws) : NAN;
}
