#include "capture/etw/images_windows.h"

#include "base/windows/win32.h"
#include "formats/etl/system_events.h"

#include <tlhelp32.h>

struct image_payload {
    uint64_t base;
    uint64_t size;
    uint32_t pid;
    uint32_t unknown[9];
    WCHAR path[MAX_PATH];
};

void etw_list_images(struct etw_inbox *inbox, uint32_t pid, int64_t ticks)
{
    CLEANUP(close_handle)
    HANDLE modules = CreateToolhelp32Snapshot(TH32CS_SNAPMODULE | TH32CS_SNAPMODULE32, pid);
    MODULEENTRY32W module = {sizeof(module)};
    struct etl_record record = {{.id = IMAGE_RUNDOWN_ID,
                                 RECORD_KERNEL,
                                 .version = 2,
                                 .opcode = IMAGE_RUNDOWN_ID & 0xff,
                                 .pointer_size = sizeof(uint64_t)},
                                ticks,
                                NO_OWNER,
                                NO_OWNER};

    for (bool has_more = Module32FirstW(modules, &module); has_more;
         has_more = Module32NextW(modules, &module)) {
        struct image_payload image = {(uintptr_t)module.modBaseAddr, module.modBaseSize, pid};
        wcscpy(image.path, module.szExePath);
        record.payload = cursor_over(&image, offsetof(struct image_payload, path) +
                                                 (wcslen(image.path) + 1) * sizeof(WCHAR));
        etw_inbox_put(inbox, &record, 0);
    }
}
