#include "formats/foreign.h"

#define MAGIC(offset, literal) (offset), (literal), sizeof(literal) - 1

#define FOR_DUMPS "Open it with dotnet-dump. For a live process, use 'clrlens heap collect'."
#define FOR_LTTNG "Name the folder that holds it."
#define FOR_ARCHIVES "Unpack it first. Only zip and gzip are read as they are."
#define FOR_OTHERS "Name a .nettrace or .gcdump file."

struct foreign_kind {
    size_t offset;
    const char *magic;
    size_t magic_size;
    const char *name;
    const char *hint;
};

static const struct foreign_kind kinds[] = {
    {MAGIC(0, "MDMP"), "a Windows memory dump", FOR_DUMPS},
    {MAGIC(0, "PERFILE2"), "a perf.data file", "Open it with 'perf report'."},
    {MAGIC(0, "\xc1\x1f\xfc\xc1"), "one stream of an LTTng recording", FOR_LTTNG},
    {MAGIC(0, "\x57\x1d\xd1\x75"), "the metadata of an LTTng recording", FOR_LTTNG},
    {MAGIC(0, "/* CTF 1.8"), "the metadata of an LTTng recording", FOR_LTTNG},
    {MAGIC(0, "\x14\0\0\0!FastSerialization"), "a file of PerfView's own, such as an .etlx",
     "Name the trace that it was made from."},
    {MAGIC(0, "\x28\xb5\x2f\xfd"), "compressed with zstd", FOR_ARCHIVES},
    {MAGIC(0, "\3757zXZ"), "compressed with xz", FOR_ARCHIVES},
    {MAGIC(257, "ustar"), "a tar archive", FOR_ARCHIVES},
    {MAGIC(0, "PK\5\6"), "an empty zip archive", FOR_OTHERS},
};

static bool has_at(struct cursor start, size_t offset, const char *magic, size_t size)
{
    return cursor_left(&start) >= offset + size && memcmp(start.at + offset, magic, size) == 0;
}

/* Whether the word is there once the zeroes of UTF-16 are taken out. */
static bool has_word(struct cursor start, const char *word)
{
    char narrow[128];
    size_t size = 0;

    while (size < sizeof(narrow) && cursor_left(&start) > 0) {
        narrow[size] = (char)cursor_u8(&start);
        size += narrow[size] != 0;
    }
    return memmem(narrow, size, word, strlen(word));
}

static struct error *refuse(const char *name, const char *hint)
{
    return error_hint(error_new("it is %s, not a trace or heap dump", name), "%s", hint);
}

struct error *refuse_foreign_file(struct cursor start)
{
    bool has_magic = has_word(start, "Nettrace") || has_word(start, "!FastSerialization");

    if (has_magic &&
        (has_at(start, MAGIC(0, "\xff\xfe")) || has_at(start, MAGIC(0, "\xef\xbb\xbf"))))
        return error_hint(error_new("it was ruined by being saved as text, as PowerShell's > does"),
                          "Copy the original again as binary, with scp, kubectl cp or docker cp.");
    for (const struct foreign_kind *kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++) {
        if (has_at(start, kind->offset, kind->magic, kind->magic_size))
            return refuse(kind->name, kind->hint);
    }
    if (has_magic)
        return error_hint(error_new("other output precedes the trace or heap dump in it"),
                          "Copy the original again, with scp, kubectl cp or docker cp.");
    return error_hint(error_new("it is not a trace or heap dump"), FOR_OTHERS);
}
