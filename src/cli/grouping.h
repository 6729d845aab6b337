/* The flag --by of a report. */
#pragma once

#include "cli/flags.h"

/* enum grouping. Its choices are those of "type", "method" and "stack" that the report has. */
flag_parser flag_grouping;
