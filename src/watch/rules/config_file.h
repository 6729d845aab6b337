/* The YAML file of rules. Every mistake is a usage error that begins with "FILE:LINE: ". */
#pragma once

#include "watch/rules/config.h"

/* Both add to a config that has been initialised. */
MUST_USE struct error *config_file_read(const char *path, struct incident_config *config);
MUST_USE struct error *config_file_parse(const char *name, const struct buffer *text,
                                         struct incident_config *config);
