/* What the ranks say to each other. A follower sends a request, and the leader a reply. If that
 * says to go on, the request's freight follows. */
#ifndef CLI_RANK_PROTOCOL_H
#define CLI_RANK_PROTOCOL_H

#include "cli/rank_link.h"
#include "cli/ranks.h"

/* A follower can wait to deliver while another of its threads claims, so those replies differ. */
enum { TAG_REQUEST, TAG_REPLY, TAG_REPLY_TO_DELIVER, TAG_FREIGHT, TAG_RESULTS };

typedef enum {
    ASK_TO_JOIN, /* Its freight is the run's description. */
    ASK_TO_CLAIM,
    ASK_TO_GO_ON,
    ASK_TO_DELIVER, /* The packed parcel, under TAG_RESULTS. */
    ASK_TO_LEAVE,   /* Each input's checksums so far. */
    ASK_TO_FAIL     /* A message. */
} request_kind;

typedef struct {
    request_kind kind;
    modelc_precision precision;
    problem_range range;
    run_tally tally;
    double gain;
    size_t freight_bytes;
} rank_request;

typedef struct {
    bool goes_on;
    problem_range range;
} rank_reply;

typedef struct rank_server rank_server;

struct rank_team {
    const rank_link *link;
    rank_place place;
    bool are_waiting;    /* The followers, for the leader to serve them. */
    bool has_lost_touch; /* With some follower, so the job cannot end in order. */
    rank_server *server;
};

/* MPI waits by spinning, which would take a core from a CPU device. This sleeps, for longer the
 * longer `since` is ago. */
void rest_briefly(gint64 since);

#endif
