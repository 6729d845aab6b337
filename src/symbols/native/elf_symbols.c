#include "symbols/native/elf_symbols.h"

#include <gelf.h>

#include "base/file.h"
#include "base/limits.h"
#include "base/match.h"

#define MANAGED_SECTION "__managedcode"

enum {
    X86_64_CALL = 0xe8,
    ARM64_CALL = 0x25, /* in the top six bits */
};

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

static bool is_wanted(const struct symbol_table *table, const Elf64_Sym *symbol, const char *name)
{
    if (table->is_for_aot_data)
        return starts_with(name, AOT_TYPE_SYMBOL) || starts_with(name, AOT_STATICS_SYMBOL) ||
               starts_with(name, AOT_STATICS_TYPE_SYMBOL);
    return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_size > 0 && *name;
}

static struct error *add_section(struct symbol_table *table, const Elf_Data *symbols,
                                 const Elf_Data *strings)
{
    struct cursor cursor = cursor_over(symbols->d_buf, symbols->d_size);
    char *names;

    TRY_ALLOC(names = arena_copy(&table->names, strings->d_buf, strings->d_size));
    /* A name may end in its version: memcpy@GLIBC_2.14. Any number may share a long one. */
    for (char *at = names; at < names + strings->d_size; at++) {
        size_t length = strnlen(at, LONGEST_SYMBOL);
        at = memchr(at, '@', length) ?: at + length;
        *at = '\0';
    }

    while (cursor_left(&cursor) >= sizeof(Elf64_Sym)) {
        Elf64_Sym symbol;
        cursor_copy(&cursor, &symbol, sizeof(symbol));

        if (symbol.st_shndx == SHN_UNDEF || symbol.st_name >= strings->d_size ||
            !is_wanted(table, &symbol, names + symbol.st_name))
            continue;
        TRY(vec_push(&table->symbols, (struct native_symbol){
                                          symbol.st_value, symbol.st_value + MAX(symbol.st_size, 1),
                                          names + symbol.st_name}));
    }
    return NULL;
}

static Elf_Scn *find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    size_t names;

    if (elf_getshdrstrndx(elf, &names) != 0 || !section_data(elf_getscn(elf, names)))
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (gelf_getshdr(section, header) &&
            strcmp(elf_strptr(elf, names, header->sh_name) ?: "", name) == 0)
            return section;
    }
    return NULL;
}

static void note_managed_code(struct symbol_table *table, Elf *elf)
{
    GElf_Shdr header;

    if (!find_section(elf, MANAGED_SECTION, &header))
        return;
    table->managed_start = header.sh_addr;
    table->managed_size = header.sh_size;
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
    note_managed_code(table, elf);
    symbol_table_sort(table);
    return NULL;
}

/* Whether the instruction that ends at `end`, and has the address `next` after it, calls `target`.
 */
static bool is_call_to(uint16_t machine, const uint8_t *end, uint64_t next, uint64_t target)
{
    uint32_t last = load_u32(end - sizeof(last));

    if (machine == EM_AARCH64)
        return last >> 26 == ARM64_CALL &&
               next - 4 + (uint64_t)((int32_t)(last << 6) >> 4) == target;
    return end[-5] == X86_64_CALL && next + (uint64_t)(int32_t)last == target;
}

/* A method leaves managed code through this helper, which notes its own return address. */
struct error *symbol_table_add_native_calls(struct symbol_table *table, int fd)
{
    CLEANUP(elf_cleanup) Elf *elf = elf_open(fd);
    GElf_Shdr section;
    GElf_Ehdr file;
    const Elf_Data *code = section_data(find_section(elf, MANAGED_SECTION, &section));
    uint64_t helper = 0;

    vec_for_each (symbol, &table->symbols)
        helper = strcmp(symbol->name, "RhpPInvoke") == 0 ? symbol->start : helper;
    if (!code || !helper || !gelf_getehdr(elf, &file))
        return error_new("it has no managed code");
    for (size_t end = 5; end <= code->d_size; end++) {
        if (is_call_to(file.e_machine, (const uint8_t *)code->d_buf + end, section.sh_addr + end,
                       helper))
            TRY(map_put(&table->native_calls, section.sh_addr + end, true));
    }
    return NULL;
}

void elf_append_debug_link(struct buffer *out, int fd)
{
    CLEANUP(elf_cleanup) Elf *elf = elf_open(fd);
    GElf_Shdr header;
    const Elf_Data *data = section_data(find_section(elf, ".gnu_debuglink", &header));
    struct cursor link = cursor_over(data ? data->d_buf : NULL, data ? data->d_size : 0);

    buffer_puts(out, path_base_name(cursor_string(&link)));
}
