/* The user's web browser. */
#pragma once

#include "base/common.h"

/* It does not wait for the browser, and says whether there was one to start. */
bool open_in_browser(const char *path);
