/* A few times in the warm-up, a problem's chains compare where they are. One that is caught in a
 * mode with next to none of the mass moves to where another is. Modes of like mass keep their
 * chains, so R-hat still shows them.
 *
 * A launch ends at each meeting, and the next reads the offers. It may also write those of the next
 * meeting, so two places take turns. */

#define MOST_MET 16
/* The cost alone has an sd of sqrt(FREE / 2) in each chain. */
#define HOPELESS (10 + 4 * sqrt((real)FREE))

/* The kept vector with the offered point, or 0 if no meeting follows `done` iterations. */
INLINE int offer_after(Options options, int done)
{
    int every = options.between_meetings;
    bool meets = every && done % every == 0 && done / every <= MEETINGS;
    return meets ? KEPT_OFFERS + done / every % 2 * 2 : 0;
}

/* The next vector has minus the log of the mass around the point, as density times volume. */
INLINE void make_offer(Store store, int offer, real cost)
{
    real volume = 0;
    EACH_COORDINATE (k) {
        ELEMENT(offer, k) = ELEMENT(KEPT_DRAW, k);
        volume += ELEMENT(KEPT_SCALE, k) > 0 ? log(ELEMENT(KEPT_SCALE, k)) : 0;
    }
    join_sums(store, &volume, 1);
    if (KEEPS(0))
        ELEMENT(offer + 1, 0) = cost - volume;
}

INLINE real element_of(Store store, int vector, int k)
{
    return ELEMENT(vector, k);
}

INLINE void take_offer(global uchar *scratch, ulong item, Team team, int offer, Tuning *tuning,
                       Options options)
{
    Store store = open_store(scratch, item, team);
    ulong best = item;
    int number = item / TEAM % options.chains;
    real least = ELEMENT(offer + 1, 0) - HOPELESS;
    SLOWLY (turn, 1, min(options.chains, MOST_MET)) {
        ulong other = item + (long)((number + turn) % options.chains - number) * TEAM;
        real offered = element_of(open_store(scratch, other, team), offer + 1, 0);
        best = offered < least ? other : best;
        least = fmin(least, offered);
    }
    if (best == item)
        return;
    EACH_COORDINATE (k)
        ELEMENT(KEPT_DRAW, k) = element_of(open_store(scratch, best, team), offer, k);
    clear_window(store);
    tuning->window_start = options.first;
}
