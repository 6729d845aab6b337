#include "symbols/native/elf_symbols.h"

#include "base/file.h"
#include "base/limits.h"
#include "base/match.h"
#include "symbols/native/elf_sections.h"

#define MANAGED_SECTION "__managedcode"

enum {
    X86_64_CALL = 0xe8,
    ARM64_CALL = 0x25, /* in the top six bits */
};

static bool is_wanted(const struct symbol_table *table, const Elf64_Sym *symbol, const char *name)
{
    if (table->is_for_aot_data)
        return starts_with(name, AOT_TYPE_SYMBOL) || starts_with(name, AOT_STATICS_SYMBOL) ||
               starts_with(name, AOT_STATICS_TYPE_SYMBOL);
    return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_size > 0 && *name;
}

static struct error *add_section(struct symbol_table *table, const struct buffer *symbols,
                                 const struct buffer *strings)
{
    struct cursor cursor = cursor_over(symbols->data, symbols->size);
    char *names;

    TRY_ALLOC(names = arena_copy(&table->names, strings->data, strings->size));
    /* A name may end in its version: memcpy@GLIBC_2.14. Any number may share a long one. */
    for (char *at = names; at < names + strings->size; at++) {
        size_t length = strnlen(at, LONGEST_SYMBOL);
        at = memchr(at, '@', length) ?: at + length;
        *at = '\0';
    }

    while (cursor_left(&cursor) >= sizeof(Elf64_Sym)) {
        Elf64_Sym symbol;
        cursor_copy(&cursor, &symbol, sizeof(symbol));

        if (symbol.st_shndx == SHN_UNDEF || symbol.st_name >= strings->size ||
            !is_wanted(table, &symbol, names + symbol.st_name))
            continue;
        TRY(vec_push(&table->symbols, (struct native_symbol){
                                          symbol.st_value, symbol.st_value + MAX(symbol.st_size, 1),
                                          names + symbol.st_name}));
    }
    return NULL;
}

struct error *symbol_table_add_elf(struct symbol_table *table, int fd, bool *has_symtab)
{
    CLEANUP(elf_sections_deinit) struct elf_sections elf = elf_sections_read(fd);
    const Elf64_Shdr *managed = elf_section_named(&elf, MANAGED_SECTION);
    bool has_dynsym = false;

    *has_symtab = false;
    if (elf.header.e_ident[EI_CLASS] != ELFCLASS64)
        return error_new("not a 64-bit ELF file");
    vec_for_each (section, &elf.all) {
        bool *is_read = section->sh_type == SHT_SYMTAB ? has_symtab : &has_dynsym;
        if (*is_read || (section->sh_type != SHT_SYMTAB && section->sh_type != SHT_DYNSYM))
            continue;

        TRY(check_limit(MAX_ELF_SECTION_SIZE, section->sh_size));
        CLEANUP(buffer_deinit) struct buffer symbols = elf_section_read(&elf, section);
        if (symbols.size == 0)
            continue;
        CLEANUP(buffer_deinit)
        struct buffer strings = elf_section_read(&elf, elf_section_at(&elf, section->sh_link));
        *is_read = strings.size > 0;
        if (*is_read)
            TRY(add_section(table, &symbols, &strings));
    }
    if (managed) {
        table->managed_start = managed->sh_addr;
        table->managed_size = managed->sh_size;
    }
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
    CLEANUP(elf_sections_deinit) struct elf_sections elf = elf_sections_read(fd);
    const Elf64_Shdr *section = elf_section_named(&elf, MANAGED_SECTION);
    CLEANUP(buffer_deinit) struct buffer code = elf_section_read(&elf, section);
    uint64_t helper = 0;

    vec_for_each (symbol, &table->symbols)
        helper = strcmp(symbol->name, "RhpPInvoke") == 0 ? symbol->start : helper;
    if (!section || code.size == 0 || !helper)
        return error_new("it has no managed code");
    for (size_t end = 5; end <= code.size; end++) {
        if (is_call_to(elf.header.e_machine, (const uint8_t *)code.data + end,
                       section->sh_addr + end, helper))
            TRY(map_put(&table->native_calls, section->sh_addr + end, true));
    }
    return NULL;
}

void elf_append_debug_link(struct buffer *out, int fd)
{
    CLEANUP(elf_sections_deinit) struct elf_sections elf = elf_sections_read(fd);
    CLEANUP(buffer_deinit)
    struct buffer data = elf_section_read(&elf, elf_section_named(&elf, ".gnu_debuglink"));
    struct cursor link = cursor_over(data.data, data.size);

    buffer_puts(out, path_base_name(cursor_string(&link)));
}
