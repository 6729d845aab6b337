/* From a request's path to the endpoint that it belongs to: /orders/17 to /orders/{id}. */
#pragma once

#include "base/buffer.h"

/*
 * `values` are what routing took from the path, as .NET prints them: "[id, 17],[action, Get]". With
 * `guesses_ids`, other segments that look like numbers or GUIDs count as ids.
 */
void append_route(struct buffer *out, const char *path, const char *values, bool guesses_ids);
