#include "support/damage.h"
#include "support/ecma_sketch.h"
#include "support/test.h"
#include "symbols/ecma/assembly.h"
#include "symbols/ecma/pdb.h"
#include "symbols/ecma/pe.h"

enum {
    FIRST_METHOD = 0x06000001,
    ROUNDS = 20000
};

static struct error *parse(struct pdb *pdb)
{
    struct pdb_id id = pdb_id_parse(SKETCH_PDB_ID);

    return pdb_parse(pdb, &id);
}

static struct error *parse_embedded(struct pdb *pdb, int fd)
{
    struct pe_file pe;

    TRY(pe_open(&pe, fd));
    TRY(pe_read_embedded_pdb(&pe, &pdb->bytes));
    return parse(pdb);
}

static void assert_line(const struct pdb *pdb, uint32_t token, uint32_t il_offset, const char *file,
                        uint32_t line)
{
    CLEANUP(buffer_deinit) struct buffer found = {0};

    assert_int_equal(pdb_find_line(pdb, token, il_offset, &found), line);
    assert_string_equal(buffer_string(&found), file);
}

static void describe(const struct assembly *assembly, struct buffer *out)
{
    for (struct static_field field = {0}; assembly_next_static(assembly, &field);) {
        assembly_append_type(assembly, field.type, out);
        buffer_printf(out, "::%s ", field.name);
    }
}

TEST(compressed_integers_have_three_sizes)
{
    struct cursor plain = cursor_over("\x7f\xae\x57\xdf\xff\xff\xff\xc0", 8);
    struct cursor rotated = cursor_over("\x7b\x80\x01\xc0\x00\x40\x00\xc0\x00\x00\x01", 11);

    assert_int_equal(cursor_compressed(&plain), 0x7f);
    assert_int_equal(cursor_compressed(&plain), 0x2e57);
    assert_int_equal(cursor_compressed(&plain), 0x1fffffff);
    cursor_compressed(&plain);
    assert_true(plain.overrun);
    assert_int_equal(cursor_compressed_signed(&rotated), -3);
    assert_int_equal(cursor_compressed_signed(&rotated), -8192);
    assert_int_equal(cursor_compressed_signed(&rotated), 8192);
    assert_int_equal(cursor_compressed_signed(&rotated), -268435456);
}

TEST(an_offset_has_the_line_of_the_last_visible_point)
{
    CLEANUP(pdb_deinit) struct pdb pdb = {0};

    sketch_pdb(&pdb.bytes);
    assert_ok(parse(&pdb));
    assert_line(&pdb, FIRST_METHOD, 1, "", 0);
    assert_line(&pdb, FIRST_METHOD, 2, "/src/a.cs", 10);
    assert_line(&pdb, FIRST_METHOD, 7, "/src/a.cs", 10);
    assert_line(&pdb, FIRST_METHOD, 299, "/src/a.cs", 8);
    assert_line(&pdb, FIRST_METHOD, 300, "/src/b.cs", 20008);
    assert_line(&pdb, FIRST_METHOD + 2, 0, "", 0);
    assert_line(&pdb, FIRST_METHOD + 3, 0, "", 0);
    assert_line(&pdb, 0x02000001, 2, "", 0);
}

TEST(without_an_offset_only_a_method_on_one_line_has_it)
{
    CLEANUP(pdb_deinit) struct pdb pdb = {0};

    sketch_pdb(&pdb.bytes);
    assert_ok(parse(&pdb));
    assert_line(&pdb, FIRST_METHOD, ANY_IL_OFFSET, "", 0);
    assert_line(&pdb, FIRST_METHOD + 1, ANY_IL_OFFSET, "/src/b.cs", 5);
}

TEST(other_builds_and_formats_are_refused)
{
    CLEANUP(pdb_deinit) struct pdb pdb = {0};
    struct pdb_id other = pdb_id_parse("00112233-4455-6677-8899-aabbccddeef0");

    sketch_pdb(&pdb.bytes);
    assert_fails(pdb_parse(&pdb, &other), "not of the build that ran");
    assert_line(&pdb, FIRST_METHOD, 2, "", 0);
    buffer_clear(&pdb.bytes);
    buffer_puts(&pdb.bytes, "Microsoft C/C++ MSF 7.00\r\n");
    assert_fails(parse(&pdb), "Windows PDB");
}

TEST(an_assembly_gives_its_statics_and_its_pdb)
{
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    CLEANUP(assembly_deinit) struct assembly assembly = {0};
    CLEANUP(pdb_deinit) struct pdb pdb = {0};

    sketch_assembly(&bytes);
    CLEANUP(close_fd) int fd = memory_file(&bytes);
    assert_ok(assembly_read(&assembly, fd));
    assert_string_equal(assembly.pdb_id.digits, SKETCH_PDB_ID);
    buffer_clear(&bytes);
    describe(&assembly, &bytes);
    assert_string_equal(buffer_string(&bytes), "Shop.Cache::sessions Shop.Cache+Entry`1::empty ");
    assert_ok(parse_embedded(&pdb, fd));
    assert_line(&pdb, FIRST_METHOD, 9, "/src/a.cs", 8);
}

TEST(damaged_pdbs_are_read_within_their_bounds)
{
    CLEANUP(buffer_deinit) struct buffer original = {0};
    CLEANUP(buffer_deinit) struct buffer file = {0};
    uint64_t seed = 1;
    unsigned lines = 0;

    sketch_pdb(&original);
    for (unsigned round = 0; round < ROUNDS; round++) {
        CLEANUP(pdb_deinit) struct pdb pdb = {0};
        damaged_copy(&pdb.bytes, &original, &seed);
        error_destroy(parse(&pdb));
        buffer_clear(&file);
        lines += pdb_find_line(&pdb, FIRST_METHOD + round % 4, round % 400, &file) > 0;
    }
    assert_in_range(lines, 1, ROUNDS / 2);
}

TEST(damaged_assemblies_are_read_within_their_bounds)
{
    CLEANUP(buffer_deinit) struct buffer original = {0};
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    uint64_t seed = 2;
    unsigned refused = 0;

    sketch_assembly(&original);
    for (unsigned round = 0; round < ROUNDS / 2; round++) {
        CLEANUP(assembly_deinit) struct assembly assembly = {0};
        CLEANUP(pdb_deinit) struct pdb pdb = {0};
        damaged_copy(&bytes, &original, &seed);
        CLEANUP(close_fd) int fd = memory_file(&bytes);
        CLEANUP(error_cleanup) struct error *error = assembly_read(&assembly, fd);
        refused += error != NULL;
        describe(&assembly, &bytes);
        error_destroy(parse_embedded(&pdb, fd));
    }
    assert_in_range(refused, 1, ROUNDS / 2 - 1);
}

RUN_TESTS(cmocka_unit_test(compressed_integers_have_three_sizes),
          cmocka_unit_test(an_offset_has_the_line_of_the_last_visible_point),
          cmocka_unit_test(without_an_offset_only_a_method_on_one_line_has_it),
          cmocka_unit_test(other_builds_and_formats_are_refused),
          cmocka_unit_test(an_assembly_gives_its_statics_and_its_pdb),
          cmocka_unit_test(damaged_pdbs_are_read_within_their_bounds),
          cmocka_unit_test(damaged_assemblies_are_read_within_their_bounds))
