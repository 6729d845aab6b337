/*
 * Makes up the kernel's events. Whenever an event's stack is walked, its thread is also sampled,
 * and fails to open a file. A stranger's thread does the same, since the kernel reports every
 * process.
 */
#include "stand_in.h"

#include <psapi.h>

#define KERNEL_BASE UINT64_C(0xfffff80000000000)
#define NO_OWNER UINT32_MAX

enum {
    STRANGER = 4242, /* as a pid and as a thread's id */
    OPCODE_RUNDOWN = 3,
    OPCODE_STACK = 32,
    OPCODE_SAMPLE = 46,
    OPCODE_CREATE = 64,
    OPCODE_INTERVAL = 73,
    OPCODE_END = 76,
};

/* clang-format off */
static const GUID processes = {0x3d6fa8d0, 0xfe05, 0x11d0, "\x9d\xda\x00\xc0\x4f\xd7\xba\x7c"};
static const GUID threads = {0x3d6fa8d1, 0xfe05, 0x11d0, "\x9d\xda\x00\xc0\x4f\xd7\xba\x7c"};
static const GUID images = {0x2cb15d1d, 0x5fc1, 0x11d2, "\xab\xe1\x00\xa0\xc9\x11\xf5\x18"};
static const GUID files = {0x90cbdc39, 0x4a3e, 0x11d1, "\x84\xf4\x00\x00\xf8\x04\x64\xe3"};
static const GUID profile = {0xce1dbfb4, 0x137e, 0x4da6, "\x87\xb0\x3f\x59\xaa\x10\x2c\xbc"};
static const GUID stacks = {0xdef2fe46, 0x7bd6, 0x4b80, "\xbd\x94\xf5\x7f\xe2\x0d\x0c\xe3"};
/* clang-format on */

struct owner {
    uint32_t pid;
    uint32_t tid;
};

static const struct owner nobody = {NO_OWNER, NO_OWNER}, stranger = {STRANGER, STRANGER};

static int64_t emit(struct session *session, const GUID *group, UCHAR opcode, struct owner owner,
                    const void *payload, size_t size)
{
    struct record record = {{{
        .Flags = EVENT_HEADER_FLAG_CLASSIC_HEADER,
        .ThreadId = owner.tid,
        .ProcessId = owner.pid,
        .ProviderId = *group,
        .EventDescriptor = {.Version = 3, .Opcode = opcode},
    }}};

    record_add(&record, 0, payload, size);
    record_store(session, &record);
    return record.stored.header.TimeStamp.QuadPart;
}

/* Turns "C:\x" into "\Device\HarddiskVolume1\x", and gives its size. */
static size_t kernel_path(const WCHAR *path, WCHAR result[2 * MAX_PATH])
{
    QueryDosDeviceW((WCHAR[]){path[0], L':', 0}, result, MAX_PATH);
    return (wcslen(wcscat(result, path + 2)) + 1) * sizeof(WCHAR);
}

static void list_image(struct session *session, uint32_t pid, uint64_t base, uint64_t size,
                       const WCHAR *path)
{
    struct {
        uint64_t base, size;
        uint32_t pid, rest[9];
        WCHAR path[2 * MAX_PATH];
    } image = {base, size, pid};
    size_t path_size = kernel_path(path, image.path);

    emit(session, &images, OPCODE_RUNDOWN, stranger, &image,
         sizeof(image) - sizeof(image.path) + path_size);
}

static void list_process(struct session *session, uint32_t pid, const char *name)
{
    struct {
        uint64_t key;
        uint32_t pid, parent, session, status;
        uint64_t directory, token[2];
        BYTE sid[12];
        char names[64]; /* the narrow one, and then the command line */
    } process = {.pid = pid, .sid = {1, 1, 0, 0, 0, 0, 0, 5, 18}};
    static const WCHAR command[] = L"run --password=hunter2";
    size_t size = strlen(name) + 1;

    memcpy(process.names, name, size);
    memcpy(process.names + size, command, sizeof(command));
    emit(session, &processes, OPCODE_RUNDOWN, stranger, &process,
         offsetof(typeof(process), names) + size + sizeof(command));
}

void kernel_describe_process(struct session *session)
{
    static ULONG described; /* the last session */
    const uint32_t interval[] = {0, 10000, 10000};
    HMODULE modules[512];
    DWORD size;

    if (!session->properties.EnableFlags || session->id == described ||
        !enabling_here(session, NULL))
        return;
    described = session->id;
    EnumProcessModules(GetCurrentProcess(), modules, sizeof(modules), &size);
    lock();
    emit(session, &profile, OPCODE_INTERVAL, nobody, interval, sizeof(interval));
    list_process(session, GetCurrentProcessId(), "Traced.exe");
    list_process(session, STRANGER, "Strange.exe");
    list_image(session, 0, KERNEL_BASE, 1 << 20, L"C:\\Windows\\System32\\ntoskrnl.exe");
    list_image(session, STRANGER, 1 << 22, 1 << 20, L"C:\\Strange.exe");
    for (size_t i = 0; i < size / sizeof(*modules); i++) {
        WCHAR path[MAX_PATH];
        MODULEINFO module;
        GetModuleFileNameW(modules[i], path, MAX_PATH);
        GetModuleInformation(GetCurrentProcess(), modules[i], &module, sizeof(module));
        list_image(session, GetCurrentProcessId(), (uintptr_t)module.lpBaseOfDll,
                   module.SizeOfImage, path);
    }
    unlock();
}

struct walk {
    int64_t ticks;
    struct owner owner;
    uint64_t frames[256];
    size_t depth;
};

static void add_stack(struct session *session, const GUID *group, UCHAR opcode, struct walk *walk)
{
    for (size_t i = 0; i < COUNT(session->stack_events); i++) {
        const CLASSIC_EVENT_ID *event = &session->stack_events[i];
        if (IsEqualGUID(&event->EventGuid, group) && event->Type == opcode)
            emit(session, &stacks, OPCODE_STACK, nobody, walk,
                 offsetof(struct walk, frames) + walk->depth * sizeof(*walk->frames));
    }
}

static void sample(struct session *session, struct walk *walk)
{
    struct {
        uint64_t address;
        uint32_t tid, count;
    } payload = {walk->frames[0], walk->owner.tid, 1};

    walk->ticks = emit(session, &profile, OPCODE_SAMPLE, nobody, &payload, sizeof(payload));
    add_stack(session, &profile, OPCODE_SAMPLE, walk);
}

static void fail_to_open(struct session *session, struct walk *walk)
{
    struct {
        uint64_t request, file;
        uint32_t tid, options, attributes, sharing;
        WCHAR path[2 * MAX_PATH];
    } create = {walk->owner.tid, .tid = walk->owner.tid};
    const uint32_t end[] = {walk->owner.tid, 0, 0, 0, 0xc0000034};
    size_t size = sizeof(create) - sizeof(create.path) + kernel_path(L"C:\\absent", create.path);

    walk->ticks = emit(session, &files, OPCODE_CREATE, walk->owner, &create, size);
    add_stack(session, &files, OPCODE_CREATE, walk);
    emit(session, &files, OPCODE_END, stranger, end, sizeof(end));
}

void kernel_observe_thread(struct session *session, void *const *frames, size_t depth)
{
    const struct owner owners[] = {{GetCurrentProcessId(), GetCurrentThreadId()}, stranger};
    ULONG flags = session->properties.EnableFlags;

    for (size_t i = 0; i < COUNT(owners); i++) {
        struct walk walk = {0, owners[i], {KERNEL_BASE + 0x1000}, 1 + depth};
        const uint32_t thread[18] = {owners[i].pid, owners[i].tid};
        memcpy(walk.frames + 1, frames, depth * sizeof(*frames));
        if (flags & EVENT_TRACE_FLAG_THREAD)
            emit(session, &threads, OPCODE_RUNDOWN, stranger, thread, sizeof(thread));
        if (flags & EVENT_TRACE_FLAG_PROFILE)
            sample(session, &walk);
        if ((flags & EVENT_TRACE_FLAG_FILE_IO_INIT) && (flags & EVENT_TRACE_FLAG_FILE_IO))
            fail_to_open(session, &walk);
    }
}
