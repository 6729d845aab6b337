/* The report of requests, for those who show more of them than its tables do. */
#pragma once

#include "analysis/reports/request_causes.h"

/* Gets each request just after the endpoints have. */
typedef struct error *request_follower(void *context, struct endpoints *endpoints,
                                       const struct request *request);

void requests_report_follow(struct report *report, request_follower *follow, void *context);

/* Once the report is concluded. */
const struct inquiry *requests_report_inquiry(const struct report *report);
