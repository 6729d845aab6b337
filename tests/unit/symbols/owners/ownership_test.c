#include "symbols/owners/ownership.h"

#include <sys/mman.h>

#include "base/file.h"
#include "base/limits.h"
#include "support/test.h"
#include "symbols/bundle.h"

#define FRAMEWORK "/nowhere/dotnet/shared/Microsoft.NETCore.App/10.0.0/"

struct file {
    const char *path;
    const char *contents;
    size_t size; /* 0 for a text */
};

struct verdict {
    const char *path;
    const char *pdb_path;
    enum owner owner;
};

static int open_file(void *files, __attribute__((unused)) uint32_t process, const char *path)
{
    for (const struct file *file = files; file->path; file++) {
        if (strcmp(file->path, path) != 0)
            continue;
        int fd = memfd_create("file", 0);
        assert_int_equal(write_all(fd, file->contents, file->size ?: strlen(file->contents)), 0);
        return fd;
    }
    return -1;
}

/* Both lists end with a zeroed entry. */
static void expect(const char *entry, const struct file *files, const struct verdict *verdicts)
{
    CLEANUP(module_list_deinit) struct module_list modules = {0};
    CLEANUP(locator_deinit) struct locator locator = {.open_live = open_file, (void *)files};
    CLEANUP(ownership_deinit) struct ownership ownership = {&modules, &locator};

    assert_ok(module_list_set_command(&modules, 0, "", entry));
    for (const struct verdict *each = verdicts; each->path; each++) {
        assert_ok(module_list_add(&modules, 0, each->path));
        vec_last(&modules.all)->pdb_path = each->pdb_path;
    }
    assert_ok(ownership_update(&ownership));
    vec_for_each (module, &modules.all) {
        if (ownership_of_module(&ownership, module) != verdicts[module->number].owner)
            fail_msg("%s: %s", module->path, owner_name(ownership_of_module(&ownership, module)));
    }
}

static const struct file no_files[] = {{0}};

#define DEPS(libraries, types)                                                                     \
    "{\"runtimeTarget\":{\"name\":\"T\"},\"targets\":{\"T\":{" libraries "}},"                     \
    "\"libraries\":{" types "}}"
#define LIBRARY(name) "\"" name "/1\":{\"runtime\":{\"lib/net8.0/" name ".dll\":{}}}"
#define TYPE(name, type) "\"" name "/1\":{\"type\":\"" type "\"}"

/* clang-format off */
static const char deps[] = DEPS(
    LIBRARY("Microsoft.Tool") "," LIBRARY("System.Mine") "," LIBRARY("Acme.Log") "," LIBRARY("Linq"),
    TYPE("Microsoft.Tool", "project") "," TYPE("System.Mine", "project") ","
    TYPE("Acme.Log", "package") "," TYPE("Linq", "runtimepack"));
/* clang-format on */

TEST(deps_json_decides_whatever_the_names_are)
{
    const struct file files[] = {
        {"/nowhere/Microsoft.Tool.deps.json", deps},
        {"/nowhere/Acme.Log.pdb", "shipped with the package"},
        {"/nowhere/Acme.Log.deps.json", DEPS(LIBRARY("Acme.Log"), TYPE("Acme.Log", "project"))},
        {"/nowhere/plugins/Mail.pdb", "built here"},
        {"/nowhere/plugins/Fax.deps.json", "{ damaged"},
        {0},
    };

    expect("/nowhere/Microsoft.Tool.dll", files,
           (struct verdict[]){{FRAMEWORK "System.Private.CoreLib.dll", "", OWNER_RUNTIME},
                              {"/nowhere/Microsoft.Tool.dll", "", OWNER_USER},
                              {"/nowhere/System.Mine.dll", "", OWNER_USER},
                              {"/nowhere/Acme.Log.dll", "", OWNER_PACKAGE},
                              {"/nowhere/Linq.dll", "", OWNER_RUNTIME},
                              {"/nowhere/System.Extra.dll", "", OWNER_PACKAGE},
                              {"/nowhere/plugins/Mail.dll", "", OWNER_USER},
                              {"/nowhere/plugins/Fax.dll", "", OWNER_PACKAGE},
                              {"Anonymously Hosted DynamicMethods Assembly", "", OWNER_PACKAGE},
                              {0}});
}

TEST(a_deps_json_past_the_limit_is_left_out)
{
    CLEANUP(buffer_deinit) struct buffer padded = {0};

    buffer_puts(&padded, deps);
    buffer_repeat(&padded, ' ', MAX_DEPS_SIZE + 1 - padded.size);
    for (size_t size = MAX_DEPS_SIZE; size <= padded.size; size++)
        expect("/nowhere/App.dll",
               (struct file[]){{"/nowhere/App.deps.json", padded.data, size}, {0}},
               (struct verdict[]){
                   {"/nowhere/App.dll", "", OWNER_USER},
                   {"/nowhere/Linq.dll", "", size > MAX_DEPS_SIZE ? OWNER_PACKAGE : OWNER_RUNTIME},
                   {0}});
}

TEST(a_test_host_is_a_package_of_the_tests)
{
    const struct file files[] = {
        {"/nowhere/Tests.deps.json",
         DEPS(LIBRARY("Tests") "," LIBRARY("testhost"),
              TYPE("Tests", "project") "," TYPE("testhost", "package"))},
        {0},
    };

    expect("/nowhere/testhost.dll", files,
           (struct verdict[]){{"/nowhere/testhost.dll", "", OWNER_PACKAGE},
                              {"/nowhere/Tests.dll", "", OWNER_USER},
                              {"/nowhere/Tests.Unlisted.dll", "", OWNER_USER},
                              {0}});
}

TEST(without_files_the_paths_of_pdbs_decide)
{
    expect("/nowhere/Web.dll", no_files,
           (struct verdict[]){
               {"/nowhere/System.Private.CoreLib.dll", "/_/artifacts/obj/a/b.pdb", OWNER_RUNTIME},
               {"/nowhere/Hook.dll", "/vendor/Hook/obj/Hook.pdb", OWNER_PACKAGE},
               {"/nowhere/Web.dll", "/src/Web/obj/Release/Web.pdb", OWNER_USER},
               {"/nowhere/Data.dll", "/src/Data/obj/Release/Data.pdb", OWNER_USER},
               {"/nowhere/Web.Other.dll", "/srcs/Other/obj/Other.pdb", OWNER_PACKAGE},
               {"/nowhere/System.Linq.dll", "/_/artifacts/obj/c/d.pdb", OWNER_RUNTIME},
               {0}});
    expect("/nowhere/Acme.Web.dll", no_files,
           (struct verdict[]){
               {"/nowhere/Acme.Web.dll", "/_/src/Web/obj/Web.pdb", OWNER_USER},
               {"/nowhere/Acme.Data.dll", "/_/src/Data/obj/Data.pdb", OWNER_USER},
               {"/nowhere/Serilog.dll", "/_/src/Serilog/obj/Serilog.pdb", OWNER_PACKAGE},
               {"/nowhere/shared/Acme.App/bin/Acme.Ui.dll", "", OWNER_USER},
               {0}});
    expect(
        "", no_files,
        (struct verdict[]){{"C:\\Windows\\Microsoft.NET\\assembly\\System.dll", "", OWNER_RUNTIME},
                           {"C:\\app\\Tool.exe", "D:\\s\\Tool\\obj\\Tool.pdb", OWNER_USER},
                           {"C:\\app\\Core.dll", "D:\\s\\Core\\obj\\Core.pdb", OWNER_USER},
                           {0}});
}

/* Of version 6, with one file. */
static void sketch_bundle(struct buffer *out, const char *name, const char *contents)
{
    static const char signature[] = "\x8b\x12\x02\xb9\x6a\x61\x20\x38\x72\x7b\x93\x02\x14\xd7\xa0"
                                    "\x32\x13\xf5\xb9\xe6\xef\xae\x33\x18\xee\x3b\x2d\xce\x24\xb3"
                                    "\x6a\xae";
    size_t start = sizeof(uint64_t) + strlen(signature);

    buffer_u64(out, start + strlen(contents));
    buffer_printf(out, "%s%s", signature, contents);
    buffer_u64(out, 6);
    buffer_u32(out, 1);
    buffer_repeat(out, 0, 1 + 5 * sizeof(uint64_t));
    buffer_u64(out, start);
    buffer_u64(out, strlen(contents));
    buffer_repeat(out, 0, sizeof(uint64_t) + 1);
    buffer_printf(out, "%c%s", (int)strlen(name), name);
}

TEST(a_bundle_holds_its_deps_json_and_any_damage_is_safe)
{
    CLEANUP(buffer_deinit) struct buffer bytes = {0};

    sketch_bundle(&bytes, "Microsoft.Tool.deps.json", deps);
    struct file files[] = {{"/nowhere/Microsoft.Tool", bytes.data, bytes.size}, {0}};
    expect("Microsoft.Tool", files,
           (struct verdict[]){{"/nowhere/Microsoft.Tool.dll", "", OWNER_USER},
                              {"/nowhere/System.Mine.dll", "", OWNER_USER},
                              {"/nowhere/Linq.dll", "", OWNER_RUNTIME},
                              {0}});
    for (size_t i = 0; i < bytes.size; bytes.data[i++] ^= (char)0xff) {
        bytes.data[i] ^= (char)0xff;
        CLEANUP(close_fd) int fd = open_file(files, 0, files[0].path);
        CLEANUP(bundle_deinit) struct bundle bundle = {0};
        error_destroy(bundle_read(&bundle, fd));
        CLEANUP(close_fd) int copy = bundle_open_file(&bundle, "Microsoft.Tool.deps.json");
        assert_true(copy < 0 || lseek(copy, 0, SEEK_END) < (off_t)bytes.size);
    }
}

TEST(the_users_word_replaces_the_verdict)
{
    static const struct symbol_settings settings = {.mine = {{"Acme.*, Serilog", "*.Cache"}, 2}};

    assert_int_equal(owner_by_choice(NULL, OWNER_USER, "/a/Web.dll", "Web.Main"), OWNER_USER);
    assert_int_equal(owner_by_choice(&settings, OWNER_USER, "/a/Web.dll", "Web.Main"),
                     OWNER_PACKAGE);
    assert_int_equal(owner_by_choice(&settings, OWNER_PACKAGE, "/a/Serilog.dll", "X"), OWNER_USER);
    assert_int_equal(owner_by_choice(&settings, OWNER_PACKAGE, "/a/B.dll", "Acme.X"), OWNER_USER);
    assert_int_equal(owner_by_choice(&settings, OWNER_UNKNOWN, "", "Web.Cache"), OWNER_USER);
    assert_int_equal(owner_by_choice(&settings, OWNER_RUNTIME, "/a/B.dll", "X"), OWNER_RUNTIME);
}

RUN_TESTS(cmocka_unit_test(deps_json_decides_whatever_the_names_are),
          cmocka_unit_test(a_deps_json_past_the_limit_is_left_out),
          cmocka_unit_test(a_test_host_is_a_package_of_the_tests),
          cmocka_unit_test(without_files_the_paths_of_pdbs_decide),
          cmocka_unit_test(a_bundle_holds_its_deps_json_and_any_damage_is_safe),
          cmocka_unit_test(the_users_word_replaces_the_verdict))
