/* Every sampler's last kernel, which judges the chains together and reports. It follows
 * summarise.cl, and reads the `status`, `observations` and `accepted` of each saved Chain. */

#define WORST_RHAT R(1.05)
#define LEAST_ESS 100

#if !IS_SPREAD
typedef char chain_fits_its_room[sizeof(Chain) <= STATE_BYTES ? 1 : -1];
#endif

#if WANTS_JOINT
/* The covariance of the means of batches of `length` draws, times that length. */
INLINE void batch_covariance(const Record *record, Options options, int length, Quadratic *q)
{
    clear_quadratic(q, q->gradient);
    int each = options.draws / length, batches = each * options.chains;
    for (int batch = 0; batch < batches; batch++) {
        int first = batch / each * options.draws + batch % each * length;
        real apart[P];
        EACH (k, FREE) {
            apart[k] = 0;
            for (int draw = first; draw < first + length; draw++)
                apart[k] += (DRAW(record, k, draw) - SUMMARY(record, k, SUMMARY_MEAN)) / length;
        }
        add_outer_product(q, apart, apart, length / (real)(batches - 1));
    }
}

/* Vats, Flegal and Jones, "Multivariate output analysis for Markov chain Monte Carlo" (2019): the
 * draws, times the ratio of the determinants of the two covariances to the power 1 / FREE. */
INLINE void judge_jointly(const Record *record, Options options, Outcome *outcome,
                          Workspace *workspace)
{
    Factor factor;
    PLACE(factor.lower, TRIANGLE, workspace);
    real log_ratio = 0;
    int length = (int)sqrt((float)options.draws);
    for (int pass = 0; pass < 2; pass++) {
        batch_covariance(record, options, pass ? 1 : length, &outcome->covariance);
        factorise_covariance(&factor, &outcome->covariance);
        EACH (k, FREE)
            log_ratio += (pass ? -1 : 1) * log(factor.per_pivot[k]);
    }
    bool has_batches = options.draws / length * options.chains > FREE;
    outcome->multivariate_ess = has_batches ? record->count * exp(log_ratio / FREE) : NAN;
}
#endif

APART void conclude_problem(EACH_ARGUMENT(DECLARE_ARGUMENT) int count, ulong at, Team team,
                            Workspace workspace)
{
    Record record = open_record(draws, options, at);
    Outcome outcome = {0};
    int status = STATUS_OK, flag = 0;
    bool is_frozen = false;
    for (int number = 0; number < options.chains; number++) {
        global const Chain *chain = &SAVED_CHAIN((at * options.chains + number) * TEAM);
        flag |= chain->status & STATUS_UNSETTLED;
        status = max(status, chain->status & ~STATUS_UNSETTLED);
        outcome.observations = chain->observations;
        outcome.acceptance += chain->accepted / options.chains;
        is_frozen |= chain->accepted == 0;
#ifdef MAX_DEPTH
        add_diagnostics(&outcome, chain, number, options);
#endif
    }
    /* Divergences and coarse rounding can bias chains that agree. */
    bool is_mixed = !is_frozen && !flag && !outcome.has_diverged;
    for (int row = 0; row < JUDGED; row++) {
        real rhat = SUMMARY(&record, row, SUMMARY_RHAT);
        /* A whole number can rightly have one value in every draw. */
        bool is_certain = model_is_whole(row) && SUMMARY(&record, row, SUMMARY_SD) == 0;
        is_mixed &=
            is_certain || (rhat <= WORST_RHAT && SUMMARY(&record, row, SUMMARY_ESS) >= LEAST_ESS);
    }
    if (WANTS_BEST)
        for (int draw = 0; draw < record.count; draw++)
            if (DRAW(&record, ROWS - 1, draw) > DRAW(&record, ROWS - 1, record.draw))
                record.draw = draw;
#if WANTS_JOINT
    PLACE(outcome.covariance.curvature, TRIANGLE, &workspace);
    judge_jointly(&record, options, &outcome, &workspace);
#endif
    Output out = {results,
                  at,
                  PADDED_COUNT(count),
                  true,
                  status == STATUS_OK,
                  max(status, is_mixed ? STATUS_OK : STATUS_NOT_MIXED) | flag};
    model_summarise(&record, &outcome, &out);
}

KERNEL(conclude, conclude_problem, count)

#ifdef WANTS_WAIC
APART void weigh_problem(EACH_ARGUMENT(DECLARE_ARGUMENT) int count, ulong item, Team team,
                         Workspace workspace)
{
    ulong at = item / TEAM;
    OPEN_PROBLEM(problem, at);
    /* Chains that did not run have left NaN. */
    Output out = {results, at, PADDED_COUNT(count), team.member == 0, true};
    model_waic(&problem, open_record(draws, options, at).rows, &out);
}

KERNEL(weigh, weigh_problem, (ulong)count *TEAM)
#endif
