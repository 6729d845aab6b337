/* The flags that say where names come from, how they are spelt, and whose code is the user's. */
#include <errno.h>
#include <sys/stat.h>

#include "base/match.h"
#include "cli/options/options.h"
#include "symbols/settings.h"

#define SETTING(name) offsetof(struct symbol_settings, name)

static struct error *flag_directories(const struct flag *flag, const char *text, void *setting)
{
    struct stat status;

    if (stat(text, &status) != 0)
        return error_usage("%s: %s", text, strerror(errno));
    if (!S_ISDIR(status.st_mode))
        return error_hint(error_usage("%s is not a directory", text),
                          "Give the one that holds it.");
    return flag_words(flag, text, setting);
}

static struct error *flag_url(const struct flag *flag, const char *text, void *setting)
{
    if (!glob_match("http://?*", text) && !glob_match("https://?*", text))
        return error_usage("'%s' does not begin with http:// or https://", text);
    return flag_string(flag, text, setting);
}

static struct error *flag_name_style(const struct flag *flag, const char *text, void *setting)
{
    unsigned choice;

    TRY(flag_choice(flag, text, &choice));
    *(enum name_style *)setting = NAMES_SOURCE + choice;
    return NULL;
}

static const struct flag shared_flags[] = {
    {"symbols", 0, "DIR", flag_directories, SETTING(directories),
     "also look here for assemblies, PDBs, libraries and debug files; may be repeated"},
    {"mine", 0, "GLOB,...", flag_words, SETTING(mine),
     "treat exactly these assemblies, types or methods as your own code, such as 'Acme.*'"},
    {0},
};

const struct flag dac_flags[] = {
    {"dac", 0, "PATH", flag_string, SETTING(dac),
     "read a core or snapshot by running this libmscordaccore.so, or the one in this folder "
     "(default: that of the process's runtime, if it is installed here)"},
    {0},
};

const struct flag assembly_flags[] = {{.group = shared_flags}, {.group = dac_flags}, {0}};

const struct flag symbol_flags[] = {
    {.group = shared_flags},
    {"symbol-server", 0, "URL", flag_url, SETTING(server),
     "fetch the debug files of native libraries from here, with curl"},
    {"names", 0, "STYLE", flag_name_style, SETTING(names),
     "name methods as in the source (the default for text and pages) or as the runtime does: "
     "source or runtime",
     (const char *const[]){"source", "runtime", NULL}},
    {0},
};
