#include "analysis/viewer/request_sample.h"

static void keep_only(struct request_sample *sample, size_t count)
{
    for (; sample->all.count > count; sample->all.count--) {
        kept_request_deinit(&vec_last(&sample->all)->kept);
        vec_deinit(&vec_last(&sample->all)->calls);
    }
}

void request_sample_deinit(struct request_sample *sample)
{
    keep_only(sample, 0);
    vec_deinit(&sample->all);
}

static int slowest_first(const void *left, const void *right)
{
    const struct sampled_request *a = left, *b = right;

    return kept_slowest_first(&a->kept, &b->kept);
}

static int by_endpoint(const void *left, const void *right)
{
    const struct sampled_request *a = left, *b = right;

    return COMPARE(a->kept.endpoint, b->kept.endpoint) ?: slowest_first(a, b);
}

static int by_rank(const void *left, const void *right)
{
    const struct sampled_request *a = left, *b = right;

    return COMPARE(a->rank, b->rank) ?: slowest_first(a, b);
}

/* Every endpoint gets its slowest request in before any gets its second. */
static void prune(struct request_sample *sample)
{
    uint64_t place = 0;

    vec_sort(&sample->all, by_endpoint);
    vec_for_each (request, &sample->all) {
        bool is_first =
            request == sample->all.items || request[-1].kept.endpoint != request->kept.endpoint;
        place = is_first ? 0 : place + 1;
        request->rank = place < SLOWEST_OF_AN_ENDPOINT
                            ? place
                            : SLOWEST_OF_AN_ENDPOINT + (uint64_t)request->draw;
    }
    vec_sort(&sample->all, by_rank);
    keep_only(sample, MAX_SAMPLED_REQUESTS);
}

struct error *request_sample_add(struct request_sample *sample, struct endpoints *endpoints,
                                 const struct request *request)
{
    /* Multiples of the golden ratio spread evenly, and the same trace gives the same page. */
    uint32_t draw = (uint32_t)(++sample->seen * UINT64_C(0x9e3779b97f4a7c15) >> 32);

    if (sample->all.count / 2 == MAX_SAMPLED_REQUESTS)
        prune(sample);
    TRY(vec_push(&sample->all, (struct sampled_request){.draw = draw}));

    struct sampled_request *added = vec_last(&sample->all);
    TRY(kept_request_init(&added->kept, endpoints, request));
    return request->calls.count == 0
               ? NULL
               : vec_append(&added->calls, request->calls.items,
                            MIN(request->calls.count, MAX_CALLS_OF_A_REQUEST));
}

void request_sample_finish(struct request_sample *sample)
{
    prune(sample);
    vec_sort(&sample->all, slowest_first);
}
