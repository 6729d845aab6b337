/* What the processes share. */
#include <stdio.h>

#include "stand_in.h"

struct machine *machine;

static HANDLE mutex, log_file;

static HANDLE open_shared(const char *name, DWORD access)
{
    char path[2 * MAX_PATH];

    snprintf(path, sizeof(path), "%s/%s", getenv("ETW_STAND_IN"), name);
    return CreateFileA(path, access, FILE_SHARE_READ | FILE_SHARE_WRITE, NULL, OPEN_ALWAYS, 0,
                       NULL);
}

void machine_open(void)
{
    HANDLE mapping = CreateFileMappingA(open_shared("machine", GENERIC_READ | GENERIC_WRITE), NULL,
                                        PAGE_READWRITE, 0, sizeof(*machine), NULL);

    machine = MapViewOfFile(mapping, FILE_MAP_WRITE, 0, 0, 0);
    mutex = CreateMutexA(NULL, FALSE, "etw-stand-in");
    log_file = open_shared("calls.log", FILE_APPEND_DATA);
}

void lock(void)
{
    WaitForSingleObject(mutex, INFINITE);
}

void unlock(void)
{
    ReleaseMutex(mutex);
}

HANDLE open_records(ULONG session_id)
{
    char name[32];

    snprintf(name, sizeof(name), "records-%lu", session_id);
    return open_shared(name, GENERIC_READ | GENERIC_WRITE);
}

struct session *session_named(const WCHAR *name)
{
    for (size_t i = 0; i < COUNT(machine->sessions); i++) {
        if (machine->sessions[i].id && _wcsicmp(machine->sessions[i].name, name) == 0)
            return &machine->sessions[i];
    }
    return NULL;
}

/* If the session has enabled the provider in this process; or any provider, for NULL. */
struct enabling *enabling_here(struct session *session, const GUID *provider)
{
    for (size_t i = 0; session->id && i < COUNT(session->enablings); i++) {
        struct enabling *enabling = &session->enablings[i];
        for (size_t j = 0; enabling->change && j < MOST_PIDS; j++) {
            if (enabling->pids[j] == GetCurrentProcessId() &&
                (!provider || IsEqualGUID(&enabling->provider, provider)))
                return enabling;
        }
    }
    return NULL;
}

void record_add(struct record *record, USHORT type, const void *bytes, size_t size)
{
    record->bytes[record->stored.part_count] = bytes;
    record->stored.parts[record->stored.part_count++] = (struct part){type, (USHORT)size};
}

/* Under the lock. It gets its time now, and the other processor than the record before. */
void record_store(struct session *session, struct record *record)
{
    static HANDLE files[COUNT(machine->sessions)];
    static ULONG file_ids[COUNT(machine->sessions)];
    static BYTE whole[sizeof(record->stored) + COUNT(record->bytes) * UINT16_MAX];
    struct stored_record *stored = &record->stored;
    size_t place = (size_t)(session - machine->sessions);
    DWORD size = sizeof(*stored);

    if (file_ids[place] != session->id)
        files[place] = open_records(file_ids[place] = session->id);
    QueryPerformanceCounter(&stored->header.TimeStamp);
    stored->header.Flags |= EVENT_HEADER_FLAG_64_BIT_HEADER;
    stored->cpu = session->records++ % 2;
    memcpy(whole, stored, size);
    for (ULONG i = 0; i < stored->part_count; size += stored->parts[i++].size)
        memcpy(whole + size, record->bytes[i], stored->parts[i].size);
    WriteFile(files[place], whole, size, &size,
              &(OVERLAPPED){.Offset = UINT32_MAX, .OffsetHigh = UINT32_MAX});
}

bool has_fault(const char *name)
{
    return strcmp(getenv("ETW_STAND_IN_FAULT") ?: "", name) == 0;
}

void note(const char *format, ...)
{
    char line[2048];
    va_list arguments;
    DWORD size;

    va_start(arguments, format);
    size = (DWORD)vsnprintf(line, sizeof(line) - 1, format, arguments);
    va_end(arguments);
    line[size++] = '\n';
    WriteFile(log_file, line, size, &size, NULL);
}

ULONG violation(const char *rule)
{
    note("violation %s", rule);
    return ERROR_INVALID_PARAMETER;
}
