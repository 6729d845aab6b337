#include "symbols/native/code.h"

#include <elf.h>

#include "base/file.h"
#include "support/damage.h"
#include "support/test.h"
#include "symbols/native/demangle.h"
#include "symbols/native/elf_symbols.h"
#include "symbols/native/kallsyms.h"

#define FUNCTION(name, start, size)                                                                \
    {                                                                                              \
        name, ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), 0, 1, start, size                               \
    }
#define NAMES "\0__read\0read@@V2\0_ZN3WKS7gc_heap8allocateEm\0data"

enum {
    MAPPED_AT = 0x70000000,
    CODE_OFFSET = 0x1000,
    CODE_ADDRESS = 0x5000,
};

struct image {
    Elf64_Ehdr header;
    Elf64_Phdr segments[2];
    Elf64_Nhdr note;
    char note_body[12];
    Elf64_Sym symbols[5];
    Elf64_Shdr sections[3];
    char names[sizeof(NAMES)];
};

#define AT(member) offsetof(struct image, member)

static const struct image image = {
    {{ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
     ET_DYN,
     EM_X86_64,
     EV_CURRENT,
     0,
     AT(segments),
     AT(sections),
     0,
     sizeof(Elf64_Ehdr),
     sizeof(Elf64_Phdr),
     2,
     sizeof(Elf64_Shdr),
     3,
     2},
    {{PT_NOTE, PF_R, AT(note), .p_filesz = 24, .p_align = 4},
     {PT_LOAD, PF_R | PF_X, CODE_OFFSET, CODE_ADDRESS, .p_filesz = 0x1000}},
    {4, 8, NT_GNU_BUILD_ID},
    {'G', 'N', 'U', 0, 1, 2, 3, 4, 5, 6, 7, 8},
    {{0},
     FUNCTION(8, 0x5000, 0x10),
     FUNCTION(1, 0x5000, 0x10),
     FUNCTION(17, 0x5100, 0x20),
     {44, ELF64_ST_INFO(STB_GLOBAL, STT_OBJECT), 0, 1, 0x5200, 8}},
    {{0},
     {0, SHT_SYMTAB, .sh_offset = AT(symbols), 5 * sizeof(Elf64_Sym), 2,
      .sh_entsize = sizeof(Elf64_Sym)},
     {0, SHT_STRTAB, .sh_offset = AT(names), sizeof(NAMES)}},
    NAMES,
};

static const struct buffer image_bytes = {(char *)&image, sizeof(image)};

struct trace {
    struct catalog catalog;
    struct dispatcher dispatcher;
    struct native_emitter emitter;
    struct native_code code;
    struct native_place place;
};

static struct error *deliver(void *dispatcher, const struct event *event)
{
    return dispatch(dispatcher, event);
}

static void trace_deinit(struct trace *trace)
{
    native_code_deinit(&trace->code);
    native_emitter_deinit(&trace->emitter);
    dispatcher_deinit(&trace->dispatcher);
    catalog_deinit(&trace->catalog);
}

static uint64_t map_file(struct trace *trace, const char *path, const char *build_id)
{
    struct native_mapping mapping = {
        MAPPED_AT, MAPPED_AT + 0x1000, CODE_OFFSET, path, {"", CODE_ADDRESS, CODE_OFFSET}};
    uint32_t process;
    uint64_t id = 0;

    if (!trace->emitter.catalog) {
        trace->emitter = (struct native_emitter){&trace->catalog, deliver, &trace->dispatcher};
        assert_ok(native_code_subscribe(&trace->code, &trace->dispatcher));
    }
    memcpy(mapping.elf.build_id, build_id, strlen(build_id) + 1);
    assert_ok(catalog_intern_process(&trace->catalog, 0, 42, &process));
    trace->emitter.time += 10;
    assert_ok(native_emitter_mapping(&trace->emitter, process, &mapping, &id));
    return id;
}

static const char *name_at(struct trace *trace, uint64_t offset, int64_t time)
{
    assert_ok(native_code_find(&trace->code, &(struct locator){0}, 0, MAPPED_AT + offset, time,
                               &trace->place));
    return trace->place.symbol.name ?: "";
}

TEST(a_file_of_the_same_build_names_exactly_its_functions)
{
    CLEANUP(trace_deinit) struct trace trace = {0};
    CLEANUP(close_fd) int fd = memory_file(&image_bytes);

    map_file(&trace, descriptor_path(fd).text, "0102030405060708");
    assert_string_equal(name_at(&trace, 0xf, 0), "read");
    assert_string_equal(name_at(&trace, 0x10, 0), "");
    assert_int_equal(trace.place.offset, 0x5010);
    assert_string_equal(name_at(&trace, 0x100, 0), "WKS::gc_heap::allocate");
    assert_int_equal(trace.place.symbol.end, MAPPED_AT + 0x120);
    assert_string_equal(name_at(&trace, 0x200, 0), "");
    name_at(&trace, 0x1000, 0);
    assert_null(trace.place.path);
}

TEST(other_builds_and_other_things_name_nothing)
{
    CLEANUP(close_fd) int fd = memory_file(&image_bytes);
    struct descriptor_path path = descriptor_path(fd);
    const char *const cases[][2] = {
        {path.text, "0102030405060709"}, {path.text, ""}, {"/dev/zero", "010203"}, {"/", "010203"}};

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        CLEANUP(trace_deinit) struct trace trace = {0};
        map_file(&trace, cases[i][0], cases[i][1]);
        assert_string_equal(name_at(&trace, 1, 0), "");
        assert_string_equal(trace.place.path, cases[i][0]);
    }
}

TEST(symbols_in_the_trace_follow_their_mapping_through_time)
{
    CLEANUP(trace_deinit) struct trace trace = {0};
    uint64_t first = map_file(&trace, "/gone/first.so", "");
    uint64_t second = map_file(&trace, "/gone/second.so", "");

    assert_ok(native_emitter_symbol(&trace.emitter, 0, first,
                                    &(struct native_symbol){MAPPED_AT, MAPPED_AT + 8, "one"}));
    assert_ok(native_emitter_symbol(&trace.emitter, 0, second,
                                    &(struct native_symbol){MAPPED_AT, MAPPED_AT + 8, "two"}));
    assert_string_equal(name_at(&trace, 7, 15), "one");
    assert_string_equal(name_at(&trace, 7, 25), "two");
    assert_string_equal(name_at(&trace, 8, 25), "");
}

static const char kallsyms[] = "ffffffff81000000 T _stext\nffffffff81000000 T startup\n"
                               "ffffffff81000100 t vfs_read\nffffffff81000200 T _etext\n"
                               "0000000000000000 T hidden\nffffffffc0000000 t ext4_open\t[ext4]\n";

TEST(a_kernel_function_ends_at_the_next_symbol)
{
    CLEANUP(symbol_table_deinit) struct symbol_table table = {0};
    CLEANUP(buffer_deinit) struct buffer text = {0};

    buffer_puts(&text, kallsyms);
    assert_ok(symbol_table_add_kallsyms(&table, &text));
    assert_string_equal(symbol_table_find(&table, 0xffffffff810000ff)->name, "startup");
    assert_string_equal(symbol_table_find(&table, 0xffffffff81000100)->name, "vfs_read");
    assert_string_equal(symbol_table_find(&table, 0xffffffffc0000010)->name, "ext4_open");
    assert_null(symbol_table_find(&table, 0xffffffff81000200));
    assert_null(symbol_table_find(&table, 0xffffffffc1000000));
    assert_null(symbol_table_find(&table, 0));
}

TEST(a_name_that_unfolds_without_end_stays_mangled)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};
    CLEANUP(buffer_deinit) struct buffer out = {0};

    const char *digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";

    buffer_puts(&name, "_Z1fI1AIiE");
    for (int i = 1; i < 36; i++)
        buffer_printf(&name, "S0_IS%c_S%c_E", digits[i], digits[i]);
    buffer_puts(&name, "Evv");
    append_demangled(&out, buffer_string(&name));
    assert_string_equal(buffer_string(&out), buffer_string(&name));
}

TEST(damaged_files_are_read_within_their_bounds)
{
    const struct buffer kernel = {(char *)kallsyms, sizeof(kallsyms) - 1};
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    uint64_t seed = 1;
    unsigned found = 0;

    for (unsigned round = 0; round < 5000; round++) {
        CLEANUP(symbol_table_deinit) struct symbol_table table = {0};
        struct elf_identity identity;
        bool has_symtab;
        damaged_copy(&bytes, &image_bytes, &seed);
        CLEANUP(close_fd) int fd = memory_file(&bytes);
        elf_identify(fd, 0, CODE_OFFSET, &identity);
        elf_append_debug_link(&bytes, fd);
        error_destroy(symbol_table_add_elf(&table, fd, &has_symtab));
        damaged_copy(&bytes, &kernel, &seed);
        assert_ok(symbol_table_add_kallsyms(&table, &bytes));
        vec_for_each (symbol, &table.symbols)
            append_demangled(&bytes, symbol->name);
        found += has_symtab;
    }
    assert_in_range(found, 1, 4999);
}

RUN_TESTS(cmocka_unit_test(a_file_of_the_same_build_names_exactly_its_functions),
          cmocka_unit_test(other_builds_and_other_things_name_nothing),
          cmocka_unit_test(symbols_in_the_trace_follow_their_mapping_through_time),
          cmocka_unit_test(a_kernel_function_ends_at_the_next_symbol),
          cmocka_unit_test(a_name_that_unfolds_without_end_stays_mangled),
          cmocka_unit_test(damaged_files_are_read_within_their_bounds))
