/* Points a program's imports of ETW at the stand-in, and those of each library that it loads. */
#include "stand_in.h"

enum {
    MODULE_WAS_LOADED = 1
};

struct load_notice {
    ULONG flags;
    const void *names[2];
    BYTE *base;
};

typedef void CALLBACK load_callback(ULONG reason, const struct load_notice *notice, void *context);
LONG NTAPI LdrRegisterDllNotification(ULONG flags, load_callback *callback, void *context,
                                      void **cookie);

static void *substitute_for(const char *name);

/* Managed code finds native functions through this. */
static void *WINAPI look_up(HMODULE module, const char *name)
{
    return (IS_INTRESOURCE(name) ? NULL : substitute_for(name)) ?: GetProcAddress(module, name);
}

/* A detached child gets the stand-in too, and outlives the launcher. */
static BOOL WINAPI create_process(const WCHAR *program, WCHAR *line,
                                  SECURITY_ATTRIBUTES *of_process, SECURITY_ATTRIBUTES *of_thread,
                                  BOOL inherits, DWORD flags, void *environment,
                                  const WCHAR *folder, STARTUPINFOW *startup,
                                  PROCESS_INFORMATION *child)
{
    DWORD more = flags & DETACHED_PROCESS ? CREATE_SUSPENDED | CREATE_BREAKAWAY_FROM_JOB : 0;

    return CreateProcessW(program, line, of_process, of_thread, inherits, flags | more, environment,
                          folder, startup, child) &&
           (!more || (queue_stand_in(child) && ResumeThread(child->hThread)));
}

static void *substitute_for(const char *name)
{
    static const struct substitute own[] = {
        {"GetProcAddress", look_up}, {"CreateProcessW", create_process}, {0}};
    const struct substitute *lists[] = {own, controller_calls, consumer_calls, provider_calls,
                                        installed_calls};

    for (size_t i = 0; i < COUNT(lists); i++) {
        for (const struct substitute *call = lists[i]; call->name; call++) {
            if (strcmp(call->name, name) == 0)
                return call->function;
        }
    }
    return NULL;
}

static void redirect_imports(BYTE *base)
{
    const IMAGE_NT_HEADERS *headers = (void *)(base + ((IMAGE_DOS_HEADER *)base)->e_lfanew);
    DWORD table =
        headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress;

    if (headers->OptionalHeader.Magic != IMAGE_NT_OPTIONAL_HDR64_MAGIC || !table)
        return;
    for (const IMAGE_IMPORT_DESCRIPTOR *from = (void *)(base + table); from->Name; from++) {
        const ULONGLONG *wanted = (void *)(base + from->OriginalFirstThunk);
        for (void **slot = (void *)(base + from->FirstThunk); *wanted; wanted++, slot++) {
            const IMAGE_IMPORT_BY_NAME *import = (void *)(base + *wanted);
            void *function =
                IMAGE_SNAP_BY_ORDINAL(*wanted) ? NULL : substitute_for((const char *)import->Name);
            DWORD protection;
            if (!function)
                continue;
            VirtualProtect(slot, sizeof(*slot), PAGE_READWRITE, &protection);
            *slot = function;
            VirtualProtect(slot, sizeof(*slot), protection, &protection);
        }
    }
}

static void CALLBACK on_module(ULONG reason, const struct load_notice *notice, void *context)
{
    if (reason == MODULE_WAS_LOADED)
        redirect_imports(notice->base);
}

BOOL WINAPI DllMain(HINSTANCE self, DWORD reason, void *reserved)
{
    if (reason == DLL_PROCESS_ATTACH) {
        machine_open();
        redirect_imports((BYTE *)GetModuleHandleW(NULL));
        LdrRegisterDllNotification(0, on_module, NULL, &(void *){NULL});
    }
    return TRUE;
}
