#include "capture/process/assemblies.h"

#include "base/file.h"
#include "base/match.h"
#include "base/unicode.h"
#include "base/windows/win32.h"

#include <psapi.h>

/* What each drive letter stands for, such as \Device\HarddiskVolume3; or "". */
struct drives {
    wchar_t devices[26][MAX_PATH];
};

static void append_path(struct buffer *text, const struct drives *drives, const wchar_t *path)
{
    for (size_t i = 0; i < ARRAY_SIZE(drives->devices); i++) {
        size_t length = wcslen(drives->devices[i]);
        if (length > 0 && wcsncmp(path, drives->devices[i], length) == 0 && path[length] == '\\') {
            buffer_printf(text, "%c:", (int)('A' + i));
            path += length;
            break;
        }
    }
    path += wcsncmp(path, L"\\??\\", 4) == 0 ? 4 : 0;
    utf8_from_utf16(text, path, wcslen(path));
    buffer_putc(text, '\0');
}

/* The runtime maps many assemblies by itself, so the system's list of modules lacks them. */
static void append_mapped_files(struct buffer *text, HANDLE process)
{
    struct drives drives = {0};
    MEMORY_BASIC_INFORMATION region;
    wchar_t path[PATH_MAX];

    for (size_t i = 0; i < ARRAY_SIZE(drives.devices); i++)
        QueryDosDeviceW((wchar_t[]){(wchar_t)('A' + i), ':', 0}, drives.devices[i], MAX_PATH);
    for (char *at = NULL; VirtualQueryEx(process, at, &region, sizeof(region));
         at = (char *)region.BaseAddress + region.RegionSize) {
        if (region.State != MEM_FREE && region.Type != MEM_PRIVATE &&
            region.BaseAddress == region.AllocationBase &&
            GetMappedFileNameW(process, at, path, ARRAY_SIZE(path)))
            append_path(text, &drives, path);
    }
}

struct error *loaded_assemblies_init(struct loaded_assemblies *loaded,
                                     const struct process *process)
{
    CLEANUP(close_handle)
    HANDLE handle =
        OpenProcess(PROCESS_QUERY_INFORMATION | PROCESS_VM_READ, FALSE, (DWORD)process->pid);
    struct buffer *text = &loaded->list.text;

    *loaded = (struct loaded_assemblies){*process, .missing_file = -1};
    process_find_executable(process->pid, loaded->executable);
    if (handle)
        append_mapped_files(text, handle);
    TRY(buffer_check(text));
    for (size_t at = 0; at < text->size; at += strlen(text->data + at) + 1) {
        if (glob_match("*.dll", text->data + at))
            TRY(vec_push(&loaded->paths, text->data + at));
    }
    return NULL;
}

void loaded_assemblies_deinit(struct loaded_assemblies *loaded)
{
    buffer_deinit(&loaded->list.text);
    vec_deinit(&loaded->paths);
}

/* The process sees the files that we see, and Windows lets none be replaced while it is mapped. */
int loaded_assemblies_open(void *context, uint32_t process, const char *path)
{
    (void)context, (void)process;
    return is_local_path(path) ? open_regular_file(path) : -1;
}
