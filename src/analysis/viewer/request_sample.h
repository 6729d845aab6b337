/* The single requests that a page lists: the slowest of each endpoint, and others at random. */
#pragma once

#include "analysis/requests/endpoints.h"

enum {
    MAX_SAMPLED_REQUESTS = 3000,
    SLOWEST_OF_AN_ENDPOINT = 200,
    MAX_CALLS_OF_A_REQUEST = 300,
};

struct sampled_request {
    struct kept_request kept;
    call_list calls; /* its first ones */
    uint32_t draw;   /* at random */
    uint64_t rank;   /* the lowest are kept */
};

/* Zero-initialised, it is empty. */
struct request_sample {
    VEC(struct sampled_request) all;
    uint64_t seen;
};

void request_sample_deinit(struct request_sample *sample);

/* For the request that the endpoints have just been given. */
MUST_USE struct error *request_sample_add(struct request_sample *sample,
                                          struct endpoints *endpoints,
                                          const struct request *request);

/* Leaves no more than the most, the slowest first. */
void request_sample_finish(struct request_sample *sample);
