/* Fetches debug files by their build ids, through curl, and keeps them in the user's cache. */
#pragma once

#include "symbols/locator.h"

/* Zero-initialised, it has not been asked yet. */
struct symbol_server {
    unsigned requests;
    bool has_failed; /* then it is not asked again */
};

/*
 * Goes on with a search in the cache, and then at the server that the locator's settings name, if
 * they name one. `key` is the file's path there, and `library` is for messages.
 */
void search_server(struct file_search *search, struct symbol_server *server, const char *key,
                   const char *library);
