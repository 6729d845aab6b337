/* The finding on a process's death, which the daemon knows more about than any trace does. */
#pragma once

#include "watch/incidents/manifest.h"

/* Adds it to the findings of the incident's captures, and drops the guesses that it replaces. */
MUST_USE struct error *judge_death(const struct incident *incident, struct outcome *outcome);
