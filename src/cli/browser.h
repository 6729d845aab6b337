/* Showing a file in the user's browser. */
#pragma once

#include "base/common.h"

/*
 * Starts the program that $BROWSER names, or else xdg-open if there is a display, and does not wait
 * for it. It says whether there was one to start.
 */
bool browser_open(const char *path);
