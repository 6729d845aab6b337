/*
 * The way leads from the method's descriptor to its native resolver, and through a handle to these
 * objects: DynamicResolver, its DynamicScope, a List<object> of all that the IL has tokens for, a
 * boxed RuntimeMethodHandle, and a RuntimeMethodInfo, which has a name and another descriptor.
 *
 * Fields move between versions of the runtime, so each is found by what it points to.
 */
#include "symbols/stubs/callees.h"

#include <unistd.h>

#include "base/cursor.h"
#include "base/unicode.h"

enum {
    SEARCHED_WORDS = 12,
    MOST_TOKENS = 256,
    WORD = sizeof(uint64_t),
    CHUNK_HEADER_SIZE = 3 * WORD,
    CHUNK_TOKEN_RANGE = 2 * WORD + 2,
    TYPE_MODULE_WORD = 3,
    METHOD_INFO_NAME_WORD = 2,
    STRING_CHARACTERS = WORD + 4,
};

/* The start of an object or a struct. What cannot be read is zero. */
struct words_at {
    uint64_t word[SEARCHED_WORDS];
};

static void read_bytes(int memory, uint64_t address, void *into, size_t size)
{
    memset(into, 0, size);
    if (address != 0 && address <= INT64_MAX && pread(memory, into, size, (off_t)address) < 0)
        memset(into, 0, size);
}

static struct words_at read_words(int memory, uint64_t address)
{
    struct words_at at;

    read_bytes(memory, address % WORD ? 0 : address, &at, sizeof(at));
    return at;
}

/* The descriptor points to its name, and in the next word to its resolver, which points back. */
static struct words_at find_resolver(int memory, uint64_t method_id, const char *name)
{
    struct words_at method = read_words(memory, method_id);
    char text[LONGEST_CALLEE_NAME];

    for (size_t i = 1; i + 1 < SEARCHED_WORDS; i++) {
        read_bytes(memory, method.word[i], text, sizeof(text));
        if (strncmp(text, name, sizeof(text)) != 0)
            continue;
        struct words_at resolver = read_words(memory, method.word[i + 1]);
        if (resolver.word[1] == method_id)
            return resolver;
    }
    return (struct words_at){0};
}

/* Gives the address of the first token, which is always null, and their count; or 0. */
static uint64_t read_scope(int memory, uint64_t scope, uint32_t *count)
{
    struct words_at list = read_words(memory, read_words(memory, scope).word[1]);
    struct words_at array = read_words(memory, list.word[1]);

    *count = (uint32_t)list.word[2];
    bool is_list = *count >= 2 && *count <= array.word[1] && array.word[1] <= INT32_MAX;
    return is_list && array.word[2] == 0 && array.word[3] != 0 ? list.word[1] + 2 * WORD : 0;
}

static uint64_t find_tokens(int memory, const struct words_at *resolver, uint32_t *count)
{
    for (size_t handle = 2; handle <= 3; handle++) {
        struct words_at object =
            read_words(memory, read_words(memory, resolver->word[handle]).word[0]);
        for (size_t field = 1; field <= 7; field++) {
            uint64_t tokens = read_scope(memory, object.word[field], count);
            if (tokens)
                return tokens;
        }
    }
    return 0;
}

static bool read_name(int memory, uint64_t string, char name[static LONGEST_CALLEE_NAME])
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    uint8_t bytes[STRING_CHARACTERS + 2 * LONGEST_CALLEE_NAME];

    read_bytes(memory, string, bytes, sizeof(bytes));
    utf8_from_utf16(&text, bytes + STRING_CHARACTERS,
                    MIN(load_u32(bytes + WORD), LONGEST_CALLEE_NAME));
    *stpncpy(name, buffer_string(&text), LONGEST_CALLEE_NAME - 1) = '\0';
    return *name;
}

/* Descriptors lie in chunks, whose header has their type, and the high bits of their rows. */
static bool read_descriptor(const struct callee_search *search, uint64_t address,
                            struct callee *callee)
{
    uint64_t start = read_words(search->memory, address).word[0];
    uint32_t low_bits = (uint16_t)start, place = (uint8_t)(start >> 16);
    struct words_at chunk = read_words(search->memory, address - place * WORD - CHUNK_HEADER_SIZE);
    uint32_t high_bits = load_u16((const uint8_t *)&chunk + CHUNK_TOKEN_RANGE);

    callee->module_id = read_words(search->memory, chunk.word[0]).word[TYPE_MODULE_WORD];
    callee->possible_rows[0] = (high_bits & 0xfff) << 12 | (low_bits & 0xfff);
    callee->possible_rows[1] = (high_bits & 0x3ff) << 14 | (low_bits & 0x3fff);
    return start != 0 && search->is_wanted(search->context, callee->module_id);
}

/* Its name is there once somebody has asked for it, as whoever routes requests to it has. */
static bool read_token(const struct callee_search *search, uint64_t token, struct callee *callee)
{
    struct words_at info = read_words(search->memory, read_words(search->memory, token).word[1]);

    if (!read_name(search->memory, info.word[METHOD_INFO_NAME_WORD], callee->name))
        return false;
    for (size_t i = SEARCHED_WORDS - 1; i >= SEARCHED_WORDS - 4; i--) {
        if (read_descriptor(search, info.word[i], callee))
            return true;
    }
    return false;
}

void find_callees(struct callee_search *search, uint64_t method_id, const char *name)
{
    struct words_at resolver = find_resolver(search->memory, method_id, name);
    uint64_t tokens[MOST_TOKENS];
    uint32_t count = 0;
    uint64_t first = find_tokens(search->memory, &resolver, &count);

    search->count = 0;
    if (!first || count > MOST_TOKENS)
        return;
    read_bytes(search->memory, first, tokens, count * sizeof(*tokens));
    for (size_t i = 0; i < count && search->count < MOST_CALLEES; i++)
        search->count += read_token(search, tokens[i], &search->found[search->count]);
}
