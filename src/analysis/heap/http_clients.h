/* Finds a program that makes an HttpClient for each call, which costs sockets but little memory. */
#pragma once

#include "analysis/findings.h"
#include "model/heap_graph.h"

/* `earlier` is another heap of the process, or NULL. */
MUST_USE struct error *judge_http_clients(const struct heap_graph *graph,
                                          const struct heap_graph *earlier,
                                          struct findings *findings);
