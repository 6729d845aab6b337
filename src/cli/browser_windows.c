#include "cli/browser.h"

#include "base/match.h"
#include "base/windows/win32.h"

#include <shellapi.h>

enum {
    LAST_FAILURE = 32 /* among the results of ShellExecute() */
};

/* Windows goes by the extension, and would run a page that was named *.bat. */
bool open_in_browser(const char *path)
{
    CLEANUP(free_pointer) char *absolute = realpath(path, NULL);
    CLEANUP(free_pointer) wchar_t *wide = absolute ? wide_from_utf8(absolute) : NULL;

    return wide && (glob_match("*.html", absolute) || glob_match("*.htm", absolute)) &&
           (INT_PTR)ShellExecuteW(NULL, NULL, wide, NULL, NULL, SW_SHOWNORMAL) > LAST_FAILURE;
}
