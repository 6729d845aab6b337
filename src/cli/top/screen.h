/* `top` on a terminal: what is shown, and what the keys do. */
#pragma once

#include "jobs/counter_watch.h"

/* Starts the watch, and returns when its session has ended. */
MUST_USE struct error *top_screen_run(struct counter_watch *watch);
