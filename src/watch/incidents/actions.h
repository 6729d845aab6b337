/* Takes from a running process what a rule asks for. */
#pragma once

#include "base/observer.h"
#include "jobs/pause_budget.h"
#include "watch/incidents/manifest.h"

/*
 * Writes the files into the current directory, and adds the findings that no file will give again.
 * An action that fails is told to the observer, and the others are still tried.
 */
void take_actions(const struct incident *incident, uint64_t quota, struct pause_budget *pauses,
                  struct observer *observer, struct outcome *outcome);
