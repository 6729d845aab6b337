#include "cli/help/topics.h"

#include "cli/options/options.h"
#include "cli/printer.h"

const struct shared_options shared_options[] = {
    {"Target options", target_flags}, {"Session options", live_flags}, {"Heap options", heap_flags},
    {"Trace options", trace_flags},   {"Table options", print_flags},  {0},
};

static const struct definition arguments[] = {
    {"TARGET", "A running process: '-p PID', '-n NAME' or '--diagnostic-port PATH'. Or, last on "
               "the line, '-- COMMAND...', which clrlens starts."},
    {"FILE", "A trace or a heap dump: nettrace, gcdump, ETL, or a folder of CTF, zipped or not. "
             "Its content tells which it is. '-' is standard input."},
    {"HEAP", "A .gcdump, a core, a trace that holds a heap walk, or a TARGET."},
    {"CORE", "An ELF core file, or a TARGET."},
    {"TIME", "'30' and '30s' are seconds; also '500ms', '5m', '2h', 'hh:mm:ss' and 'dd:hh:mm:ss'."},
    {"SIZE", "Bytes, or with a unit: '64KB', '100MB', '1.5GB'."},
    {"GLOB",
     "A name in which '*' matches any text and '?' any one character. Case does not matter."},
    {0},
};

const struct topic arguments_topic = {
    .heading = "Arguments",
    .opening = "Options and operands may come in any order. A value follows its option after a "
               "space, '=' or ':'. A switch is turned off by '=false'. Every command takes --help.",
    .terms = "Argument",
    .meanings = "Meaning",
    .definitions = arguments,
    .closing = "Results go to standard output, and progress and warnings to standard error. Only "
               "their owner may read the files that clrlens makes, and a failed run never damages "
               "a file that was there before. A link is followed if -o names it, and never at a "
               "name that clrlens chose. SIGINT and SIGTERM end a recording cleanly.",
};

static const struct definition exit_codes[] = {
    {"0", "Done. Reading an incomplete file warns, and still counts as done."},
    {"1", "Failed. Standard error names the cause."},
    {"2", "Wrong usage."},
    {"3", "A capture was saved, but is incomplete."},
    {"4", "A row matches the condition of --fail-if."},
    {0},
};

const struct topic exit_codes_topic = {
    .heading = "Exit status",
    .terms = "Code",
    .meanings = "Meaning",
    .definitions = exit_codes,
    .closing = "If the program after '--' fails by itself, its exit code is passed on.",
};

static const struct definition variables[] = {
    {"TMPDIR", "Where scratch files and the diagnostic port of a launched command go. The default "
               "is /tmp, and for 'sql' /var/tmp."},
    {"NO_COLOR", "If it is not empty, nothing is coloured."},
    {"TERM", "If it is 'dumb', no escape sequences are written."},
    {"BROWSER", "Programs, separated by colons, with which 'view' tries to open its page."},
    {"DISPLAY, WAYLAND_DISPLAY", "If one is set, 'view' falls back on xdg-open."},
    {"PATH", "Where a launched command, a hook and the programs that clrlens runs are looked for."},
    {"XDG_CACHE_HOME",
     "'--symbol-server' keeps its files in clrlens/symbols there, or in ~/.cache."},
    {"LOCALAPPDATA, SystemRoot", "On Windows: the place of that cache, and of its curl."},
    {"DOTNET_ROOT, NUGET_PACKAGES", "More places where the runtime of a core may be installed."},
    {"DOTNET_DiagnosticPorts", "A launched command keeps these ports, and gets one more."},
    {"LTTNG_HOME, HOME", "With '--via lttng': the folder in which LTTng's daemon has its sockets."},
    {"LD_LIBRARY_PATH, LD_PRELOAD",
     "With '--via lttng': a launched command keeps them, and may find lttng-ust through them."},
    {0},
};

const struct topic environment_topic = {
    .heading = "Environment",
    .terms = "Variable",
    .meanings = "Meaning",
    .definitions = variables,
};
