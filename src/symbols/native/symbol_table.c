#include "symbols/native/symbol_table.h"

#include <gelf.h>
#include <libiberty/demangle.h>
#include <setjmp.h>

#include "base/file.h"
#include "base/limits.h"

enum {

    LONGEST_NAME = 4096,
    LONGEST_KERNEL_FUNCTION = 64 << 10,
};

void symbol_table_deinit(struct symbol_table *table)
{
    vec_deinit(&table->symbols);
    arena_deinit(&table->names);
}

/* Of aliases, read comes after __libc_read, and is the one that is found. */
static int compare_symbols(const void *left, const void *right)
{
    const struct native_symbol *a = left;
    const struct native_symbol *b = right;

    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    return COMPARE(strspn(b->name, "_"), strspn(a->name, "_"))
               ?: COMPARE(strlen(b->name), strlen(a->name))
                      ?: strcmp(b->name, a->name);
}

const struct native_symbol *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
    size_t low = 0;

    for (size_t high = table->symbols.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (table->symbols.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 && address < table->symbols.items[low - 1].end ? &table->symbols.items[low - 1]
                                                                  : NULL;
}

static Elf *elf_open(int fd)
{
    elf_version(EV_CURRENT);
    return elf_begin(fd, ELF_C_READ, NULL);
}

static void elf_cleanup(Elf **elf)
{
    elf_end(*elf);
}

/* NULL for a section that is missing, damaged or absurdly large. */
static const Elf_Data *section_data(Elf_Scn *section)
{
    GElf_Shdr header;

    if (!gelf_getshdr(section, &header) || header.sh_size > MAX_ELF_SECTION_SIZE ||
        header.sh_flags & SHF_COMPRESSED)
        return NULL;
    const Elf_Data *data = elf_getdata(section, NULL);
    return data && data->d_buf ? data : NULL;
}

static struct error *add_section(struct symbol_table *table, const Elf_Data *symbols,
                                 const Elf_Data *strings)
{
    struct cursor cursor = cursor_over(symbols->d_buf, symbols->d_size);
    char *names;

    TRY_ALLOC(names = arena_copy(&table->names, strings->d_buf, strings->d_size));
    /* A name may end in its version: memcpy@GLIBC_2.14. Any number may share a long one. */
    for (char *at = names; at < names + strings->d_size; at++) {
        size_t length = strnlen(at, LONGEST_NAME);
        at = memchr(at, '@', length) ?: at + length;
        *at = '\0';
    }

    while (cursor_left(&cursor) >= sizeof(Elf64_Sym)) {
        Elf64_Sym symbol;
        cursor_copy(&cursor, &symbol, sizeof(symbol));

        unsigned type = ELF64_ST_TYPE(symbol.st_info);
        if (type != STT_FUNC || symbol.st_shndx == SHN_UNDEF || symbol.st_size == 0 ||
            symbol.st_name >= strings->d_size || !names[symbol.st_name])
            continue;
        TRY(vec_push(&table->symbols,
                     (struct native_symbol){symbol.st_value, symbol.st_value + symbol.st_size,
                                            names + symbol.st_name}));
    }
    return NULL;
}

struct error *symbol_table_add_elf(struct symbol_table *table, int fd, bool *has_symtab)
{
    CLEANUP(elf_cleanup) Elf *elf = elf_open(fd);
    bool has_dynsym = false;

    *has_symtab = false;
    if (gelf_getclass(elf) != ELFCLASS64)
        return error_new("not a 64-bit ELF file");
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
            continue;

        TRY(check_limit(MAX_ELF_SECTION_SIZE, header.sh_size));
        bool *is_read = header.sh_type == SHT_SYMTAB ? has_symtab : &has_dynsym;
        const Elf_Data *symbols = *is_read ? NULL : section_data(section);
        const Elf_Data *strings = symbols ? section_data(elf_getscn(elf, header.sh_link)) : NULL;
        if (strings)
            TRY(add_section(table, symbols, strings));
        *is_read |= strings != NULL;
    }
    vec_sort(&table->symbols, compare_symbols);
    return NULL;
}

void elf_append_debug_link(struct buffer *out, int fd)
{
    CLEANUP(elf_cleanup) Elf *elf = elf_open(fd);
    size_t names;

    if (elf_getshdrstrndx(elf, &names) != 0 || !section_data(elf_getscn(elf, names)))
        return;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) ||
            strcmp(elf_strptr(elf, names, header.sh_name) ?: "", ".gnu_debuglink") != 0)
            continue;

        const Elf_Data *data = section_data(section);
        struct cursor link = cursor_over(data ? data->d_buf : NULL, data ? data->d_size : 0);
        buffer_puts(out, path_base_name(cursor_string(&link)));
        return;
    }
}

/* Data, and the marks at the ends of the kernel's code, only end the function before them. */
static bool is_kernel_function(char type, const char *name)
{
    return strchr("tTwW", type) && strcmp(name, "_etext") != 0 && strcmp(name, "_einittext") != 0;
}

/* A line reads "ADDRESS TYPE NAME", and perhaps "\t[MODULE]". It gives no size. */
struct error *symbol_table_add_kallsyms(struct symbol_table *table, struct buffer *text)
{
    char *rest = *buffer_string(text) ? text->data : NULL;

    for (char *line; (line = strsep(&rest, "\n"));) {
        struct native_symbol symbol = {.start = strtoull(line, &line, 16)};
        if (symbol.start < KERNEL_START || strnlen(line, 4) < 4)
            continue;
        TRY_ALLOC(symbol.name = arena_copy(&table->names, line + 3, strcspn(line + 3, " \t")));
        if (is_kernel_function(line[1], symbol.name))
            symbol.end = symbol.start + LONGEST_KERNEL_FUNCTION;
        TRY(vec_push(&table->symbols, symbol));
    }
    vec_sort(&table->symbols, compare_symbols);

    uint64_t next_start = UINT64_MAX;
    for (size_t i = table->symbols.count; i-- > 0;) {
        struct native_symbol *symbol = &table->symbols.items[i];
        symbol->end = MIN(symbol->end, next_start);
        next_start = symbol->start;
    }
    return NULL;
}

struct demangling {
    struct buffer *out;
    size_t limit;
    jmp_buf give_up; /* a short name can unfold to gigabytes */
};

static void take_piece(const char *piece, size_t size, void *context)
{
    struct demangling *demangling = context;

    if (demangling->out->size + size > demangling->limit || demangling->out->failed)
        longjmp(demangling->give_up, 1);
    buffer_append(demangling->out, piece, size);
}

void append_demangled(struct buffer *out, const char *name)
{
    struct demangling demangling = {out, out->size + LONGEST_NAME};

    if (setjmp(demangling.give_up) == 0) {
        if (cplus_demangle_v3_callback(name, DMGL_NO_OPTS, take_piece, &demangling))
            return;
    }
    out->size = demangling.limit - LONGEST_NAME;
    buffer_append(out, name, strnlen(name, LONGEST_NAME));
}
