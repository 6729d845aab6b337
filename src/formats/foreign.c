#include "formats/foreign.h"

#define MAGIC(offset, literal) (offset), (literal), sizeof(literal) - 1

#define FOR_DUMPS "Open it with dotnet-dump. For a live process, use 'clrlens heap collect'."
#define FOR_LTTNG "Name the folder that holds it."
#define FOR_ARCHIVES "Unpack it first. Only zip and gzip are read as they are."

struct foreign_kind {
    size_t offset;
    const char *magic;
    size_t magic_size;
    const char *name;
    const char *hint;
};

static const struct foreign_kind kinds[] = {
    {MAGIC(0, "MDMP"), "a Windows memory dump", FOR_DUMPS},
    {MAGIC(0, "\177ELF"), "an ELF program or library"},
    {MAGIC(0, "MZ\x90"), "a .NET assembly or Windows program"},
    {MAGIC(0, "PERFILE2"), "a perf.data file", "Open it with 'perf report'."},
    {MAGIC(0, "\xc1\x1f\xfc\xc1"), "one stream of an LTTng recording", FOR_LTTNG},
    {MAGIC(0, "\x57\x1d\xd1\x75"), "the metadata of an LTTng recording", FOR_LTTNG},
    {MAGIC(0, "/* CTF 1.8"), "the metadata of an LTTng recording", FOR_LTTNG},
    {MAGIC(0, "SQLite format 3"), "an SQLite database"},
    {MAGIC(0, "JAVA PROFILE"), "a Java heap dump"},
    {MAGIC(0, "\x14\0\0\0!FastSerialization"), "a file of PerfView's own, such as an .etlx",
     "Name the trace that it was made from."},
    {MAGIC(0, "\x28\xb5\x2f\xfd"), "compressed with zstd", FOR_ARCHIVES},
    {MAGIC(0, "\3757zXZ"), "compressed with xz", FOR_ARCHIVES},
    {MAGIC(0, "BZh"), "compressed with bzip2", FOR_ARCHIVES},
    {MAGIC(0, "7z\xbc\xaf"), "a 7-Zip archive", FOR_ARCHIVES},
    {MAGIC(0, "Rar!"), "a RAR archive", FOR_ARCHIVES},
    {MAGIC(257, "ustar"), "a tar archive", FOR_ARCHIVES},
    {MAGIC(0, "PK\5\6"), "an empty zip archive"},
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

/* What a text is, or NULL if these bytes are none. */
static const char *kind_of_text(struct cursor start)
{
    bool is_wide = has_at(start, MAGIC(0, "\xff\xfe"));
    uint16_t first = 0;

    cursor_take(&start, is_wide ? 2 : has_at(start, MAGIC(0, "\xef\xbb\xbf")) ? 3 : 0);
    while (cursor_left(&start) > is_wide) {
        uint16_t character = is_wide ? cursor_u16(&start) : cursor_u8(&start);
        if (character < ' ' && (character < '\t' || character > '\r') && character != '\033')
            return NULL;
        if (!first && character > ' ')
            first = character;
    }
    return first == '{' || first == '[' ? "JSON" : first == '<' ? "XML or HTML" : "text";
}

static struct error *refuse(const char *name, const char *hint)
{
    return error_hint(error_new("it is %s, not a trace or heap dump", name), "%s",
                      hint ?: "Name a .nettrace or .gcdump file.");
}

struct error *refuse_foreign_file(struct cursor start)
{
    bool has_magic = has_word(start, "Nettrace") || has_word(start, "!FastSerialization");

    if (has_magic &&
        (has_at(start, MAGIC(0, "\xff\xfe")) || has_at(start, MAGIC(0, "\xef\xbb\xbf"))))
        return error_hint(error_new("it was ruined by being saved as text, as PowerShell's > does"),
                          "Copy the original again as binary, with scp, kubectl cp or docker cp.");
    if (has_at(start, MAGIC(0, "\177ELF")) && has_at(start, MAGIC(16, "\4\0")))
        return refuse("an ELF core dump", FOR_DUMPS);
    for (const struct foreign_kind *kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++) {
        if (has_at(start, kind->offset, kind->magic, kind->magic_size))
            return refuse(kind->name, kind->hint);
    }
    if (kind_of_text(start))
        return refuse(kind_of_text(start), NULL);
    if (has_magic)
        return error_hint(error_new("other output precedes the trace or heap dump in it"),
                          "Copy the original again, with scp, kubectl cp or docker cp.");
    return refuse("of an unknown kind", NULL);
}
