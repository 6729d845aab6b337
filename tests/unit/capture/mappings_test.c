#include "capture/process/mappings.h"

#include "support/damage.h"
#include "support/test.h"

static const char maps[] = "1000-2000 r--p 00000000 08:01 7    /opt/my app/libx.so (deleted)\n"
                           "2000-3000 r-xp 00001000 08:01 7    /opt/my app/libx.so (deleted)\n"
                           "4000-5000 r--s 00000000 08:01 8    /opt/App.dll\n"
                           "6000-7000 r-xs 00002000 00:01 9    /memfd:doublemapper (deleted)\n"
                           "7000-8000 rwxp 00000000 00:00 0 \n";

TEST(executable_memory_and_assemblies_are_listed)
{
    CLEANUP(mapping_list_deinit) struct mapping_list list = {0};

    buffer_puts(&list.text, maps);
    assert_ok(mapping_list_parse(&list));
    assert_int_equal(list.mappings.count, 3);
    assert_string_equal(list.mappings.items[0].mapping.path, "/opt/my app/libx.so");
    assert_int_equal(list.mappings.items[0].mapping.end, 0x3000);
    assert_int_equal(list.mappings.items[0].mapping.file_offset, 0x1000);
    assert_int_equal(list.mappings.items[0].image_start, 0x1000);
    assert_string_equal(list.mappings.items[1].mapping.path, "");
    assert_int_equal(list.assemblies.count, 1);
    assert_string_equal(list.assemblies.items[0].mapping.path, "/opt/App.dll");
}

TEST(memory_gives_the_same_build_id_as_the_file)
{
    CLEANUP(mapping_list_deinit) struct mapping_list list = {0};
    struct process process;
    unsigned compared = 0;

    assert_ok(process_read(getpid(), &process));
    assert_ok(mapping_list_read(&list, process.pid));
    vec_for_each (live, &list.mappings) {
        struct live_mapping gone = *live;
        gone.inode = gone.mapping.end = 0;
        if (*live->mapping.path != '/')
            continue;
        CLEANUP(close_fd) int fd = mapping_open(&process, live);
        assert_true(fd >= 0);
        assert_int_equal(mapping_open(&process, &gone), -1);
        assert_string_equal(gone.mapping.elf.build_id, live->mapping.elf.build_id);
        compared += *live->mapping.elf.build_id != '\0';
    }
    assert_true(compared > 0);
}

TEST(damaged_lists_are_read_within_their_bounds)
{
    const struct buffer original = {(char *)maps, sizeof(maps) - 1};
    CLEANUP(mapping_list_deinit) struct mapping_list list = {0};

    for (uint64_t seed = 1, round = 0; round < 5000; round++) {
        damaged_copy(&list.text, &original, &seed);
        assert_ok(mapping_list_parse(&list));
    }
}

RUN_TESTS(cmocka_unit_test(executable_memory_and_assemblies_are_listed),
          cmocka_unit_test(memory_gives_the_same_build_id_as_the_file),
          cmocka_unit_test(damaged_lists_are_read_within_their_bounds))
