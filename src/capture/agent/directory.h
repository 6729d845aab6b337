/* Opens a directory of the target's, which may be hostile, as a place for code that it will run. */
#pragma once

#include "base/error.h"

/*
 * Opens `path` beneath the directory `root`, following no link and no "..". It fails, and says why,
 * unless code may be run from there and nobody could swap a file in it but `user`, this process's
 * user, and the owner of `root`.
 */
MUST_USE struct error *open_safe_directory(int root, const char *path, uid_t user, int *directory);
