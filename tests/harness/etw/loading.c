/* Part of both the launcher and the stand-in, which lie in one folder. */
#include "stand_in.h"

#include <shlwapi.h>

extern IMAGE_DOS_HEADER __ImageBase;

/* The call is made once the program's own libraries are there, and before its first instruction. */
BOOL queue_stand_in(const PROCESS_INFORMATION *child)
{
    void *load = GetProcAddress(GetModuleHandleW(L"kernel32"), "LoadLibraryW");
    WCHAR path[MAX_PATH];
    void *copy = VirtualAllocEx(child->hProcess, NULL, sizeof(path), MEM_COMMIT, PAGE_READWRITE);

    GetModuleFileNameW((HMODULE)&__ImageBase, path, MAX_PATH);
    wcscpy(PathFindFileNameW(path), L"stand_in.dll");
    return WriteProcessMemory(child->hProcess, copy, path, sizeof(path), NULL) &&
           QueueUserAPC(load, child->hThread, (ULONG_PTR)copy);
}
