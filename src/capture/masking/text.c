#include "capture/masking/text.h"

#include <ctype.h>
#include <strings.h>

enum {
    DIGITS_OF_AN_ID = 3,
    LONG_SEGMENT = 16,
    LONGEST_FLAG = 200,
};

static const char *const password_keys[] = {"password", "passwd", "pwd", "passphrase", NULL};
static const char *const other_keys[] = {
    "secret",    "token",   "apikey", "api-key",  "api_key", "accesskey", "accountkey", "secretkey",
    "signature", "user id", "userid", "username", ";uid",    ";user",     NULL};
/* Elsewhere than in a flag, these are mostly harmless. */
static const char *const flag_keys[] = {"key", "-pass", "credential", "credentials", NULL};

/* Whether the text from `start` to `end` ends with one of them. */
static bool ends_with_any(const char *start, const char *end, const char *const *endings)
{
    for (; *endings; endings++) {
        size_t size = strlen(*endings);
        if (size <= (size_t)(end - start) && strncasecmp(end - size, *endings, size) == 0)
            return true;
    }
    return false;
}

/* The first of the characters, or a NUL, or else the end. */
static char *find_any(char *at, const char *end, const char *characters)
{
    while (at < end && !strchr(characters, *at))
        at++;
    return at;
}

static char *mask(char *start, char *end)
{
    memset(start, '*', (size_t)(end - start));
    return end;
}

/* A password may have spaces and no quotes, so it lasts until what is plainly next. */
static char *mask_value(char *at, const char *end, bool may_have_spaces)
{
    while (at < end && *at == ' ')
        at++;
    char *stop = at;
    while (stop < end && *stop && strchr("'\"{", *stop)) {
        stop = find_any(stop + 1, end, (char[]){*stop == '{' ? '}' : *stop, '\0'});
        stop += stop < end && *stop;
    }
    stop = find_any(stop, end, may_have_spaces ? ";\n " : ";\n ,&");
    while (may_have_spaces && end - stop > 1 && stop[0] == ' ' && stop[1] != '-')
        stop = find_any(stop + 1, end, ";\n ");
    return mask(at, stop);
}

static char *mask_url(char *authority, const char *end)
{
    char *stop = find_any(authority, end, " \n\"");
    char *query = find_any(authority, stop, "?");
    char *host = memrchr(authority, '@', (size_t)(find_any(authority, query, "/") - authority));

    if (host)
        mask(authority, host);
    return query < stop ? mask(query + 1, stop) : stop;
}

static bool is_flag(const char *text, const char *word_end)
{
    const char *word = word_end;

    while (word > text && word_end - word < LONGEST_FLAG && !strchr(" =;", word[-1]))
        word--;
    /* Windows has /flag:value. */
    return *word == '-' ||
           (*word_end != ' ' && memrchr(word, '/', (size_t)(word_end - word)) == word);
}

/* Whether the "=", ":" or space at `at` stands between one of the keys and its value. */
static bool follows_key(const char *text, const char *at, const char *const *keys)
{
    bool is_json = *at == ':' && at > text && at[-1] == '"';
    bool is_spaced = *at == '=' && at > text && at[-1] == ' ';

    return ends_with_any(text, at - (is_json || is_spaced), keys) &&
           (*at == '=' || is_json || is_flag(text, at));
}

void mask_credentials(char *text, size_t size)
{
    const char *end = text + size;

    for (char *at = text; at < end; at++) {
        if (*at == ':' && end - at > 2 && at[1] == '/' && at[2] == '/') {
            /* A connection string may go on after its URL. */
            mask_url(at + 3, find_any(at + 3, end, "; "));
            continue;
        }
        if (*at != '=' && *at != ':' && *at != ' ')
            continue;
        bool is_password = follows_key(text, at, password_keys);
        if (is_password || follows_key(text, at, other_keys) ||
            (ends_with_any(text, at, flag_keys) && is_flag(text, at)))
            at = mask_value(at + 1, end, is_password) - 1;
    }
}

void mask_quoted_data(char *message, size_t size, const char *quotes)
{
    static const char *const before_names[] = {
        "table ",  "relation ", "column ", "constraint ", "index ",     "key ",       "object ",
        "schema ", "database ", "name ",   "function ",   "procedure ", "parameter ", NULL};
    static const char *const before_keys[] = {")=", "value is ", "contains ", NULL};
    const char *end = message + size;

    for (char *at = message; at < end; at++) {
        bool is_quote = *at && strchr(quotes, *at) && (at == message || !isalnum((uint8_t)at[-1]));
        if (!is_quote && !(*at == '(' && ends_with_any(message, at, before_keys)))
            continue;
        if (is_quote && ends_with_any(message, at, before_names)) {
            at = find_any(at + 1, end - 1, (char[]){*at, '\0'});
            continue;
        }
        /* Data may hold quotes too, so it lasts until the last. */
        char *last = memrchr(at + 1, is_quote ? *at : ')', (size_t)(end - at - 1));
        at = mask(at + 1, last ?: message + size) - !last;
    }
}

static bool is_data(const char *segment, size_t size)
{
    size_t digits = 0, capitals = 0;

    for (size_t i = 0; i < size; i++) {
        if (strchr("@=%", segment[i]))
            return true;
        digits += isdigit((unsigned char)segment[i]) != 0;
        capitals += isupper((unsigned char)segment[i]) != 0;
    }
    if (digits >= MIN(size, DIGITS_OF_AN_ID))
        return size > 0;
    /* The name of a gRPC service has dots, and may have a version. */
    return size >= LONG_SEGMENT && (capitals > size / 3 || (digits && !memchr(segment, '.', size)));
}

void append_masked_path(struct buffer *out, const char *path)
{
    while (*path && *path != '?') {
        size_t size = strcspn(path, "/?");
        if (is_data(path, size))
            buffer_puts(out, "{id}");
        else
            buffer_append(out, path, size);
        path += size;
        if (*path == '/')
            buffer_putc(out, *path++);
    }
}
