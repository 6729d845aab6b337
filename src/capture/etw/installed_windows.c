#include "capture/etw/installed.h"

#include "base/unicode.h"
#include "base/windows/win32.h"

/* These need what <windows.h> declares. */
#include <bcrypt.h>
#include <evntcons.h>
#include <tdh.h>

/* Windows has it since 8.1, but mingw-w64's header does not. */
ULONG WINAPI TdhGetManifestEventInformation(GUID *provider, EVENT_DESCRIPTOR *descriptor,
                                            TRACE_EVENT_INFO *information, ULONG *size);

enum {
    SHA1_SIZE = 20
};

static struct error *list_installed(struct buffer *list)
{
    ULONG size = 0, status;

    /* One may be installed between two calls. */
    while ((status = TdhEnumerateProviders((void *)list->data, &size)) ==
               ERROR_INSUFFICIENT_BUFFER &&
           buffer_reserve(list, size))
        continue;
    TRY(buffer_check(list));
    return status || !list->data ? error_windows(status, "cannot list the installed providers")
                                 : NULL;
}

static struct error *find_installed(const char *name, struct guid *guid, bool *is_found)
{
    CLEANUP(buffer_deinit) struct buffer list = {0};
    CLEANUP(buffer_deinit) struct buffer wide = {0};

    *is_found = false;
    utf16_from_utf8(&wide, name);
    TRY(buffer_check(&wide));
    TRY(list_installed(&list));

    const PROVIDER_ENUMERATION_INFO *all = (const void *)list.data;
    const TRACE_PROVIDER_INFO *provider = all->TraceProviderInfoArray;
    for (ULONG i = 0; i < all->NumberOfProviders && !*is_found; i++, provider++) {
        *is_found = _wcsicmp((const void *)(list.data + provider->ProviderNameOffset),
                             (const void *)wide.data) == 0;
        if (*is_found)
            memcpy(guid, &provider->ProviderGuid, sizeof(*guid));
    }
    return NULL;
}

/* It is the SHA-1 of a fixed prefix and the name in upper case, as big-endian UTF-16. */
static struct error *derive_guid(const char *name, struct guid *guid)
{
    static const uint8_t prefix[] = {0x48, 0x2c, 0x2d, 0xb2, 0xc3, 0x90, 0x47, 0xc8,
                                     0x87, 0xf8, 0x1a, 0x15, 0xbf, 0xc1, 0x30, 0xfb};
    CLEANUP(buffer_deinit) struct buffer text = {0};
    BCRYPT_ALG_HANDLE sha1;
    uint8_t digest[SHA1_SIZE];

    buffer_append(&text, prefix, sizeof(prefix));
    utf16_from_utf8(&text, name);
    TRY(buffer_check(&text));
    text.size -= sizeof(WCHAR);

    WCHAR *units = (void *)(text.data + sizeof(prefix));
    int count = (int)((text.size - sizeof(prefix)) / sizeof(WCHAR));
    LCMapStringW(LOCALE_INVARIANT, LCMAP_UPPERCASE, units, count, units, count);
    for (int i = 0; i < count; i++)
        units[i] = __builtin_bswap16(units[i]);

    NTSTATUS status = BCryptOpenAlgorithmProvider(&sha1, BCRYPT_SHA1_ALGORITHM, NULL, 0);
    if (status == 0) {
        status =
            BCryptHash(sha1, NULL, 0, (UCHAR *)text.data, (ULONG)text.size, digest, sizeof(digest));
        BCryptCloseAlgorithmProvider(sha1, 0);
    }
    if (status != 0)
        return error_new("cannot derive a GUID from '%s': status 0x%08lx", name, status);
    memcpy(guid, digest, sizeof(*guid));
    guid->bytes[7] = (guid->bytes[7] & 0x0f) | GUID_VERSION_OF_NAMES << 4;
    return NULL;
}

struct error *etw_look_up_provider(const char *name, struct guid *guid)
{
    bool is_found;

    TRY(find_installed(name, guid, &is_found));
    return is_found ? NULL : derive_guid(name, guid);
}

void etw_describe_installed(const struct etl_descriptor *descriptor, struct buffer *description)
{
    EVENT_DESCRIPTOR event = {.Id = descriptor->id, .Version = descriptor->version};
    ULONG size = 0;
    GUID provider;

    memcpy(&provider, &descriptor->provider, sizeof(provider));
    if (TdhGetManifestEventInformation(&provider, &event, NULL, &size) ==
            ERROR_INSUFFICIENT_BUFFER &&
        buffer_reserve(description, size) &&
        TdhGetManifestEventInformation(&provider, &event,
                                       (void *)(description->data + description->size), &size) == 0)
        description->size += size;
}

void etw_append_device(char drive_letter, struct buffer *device)
{
    WCHAR name[MAX_PATH];

    if (QueryDosDeviceW((WCHAR[]){(WCHAR)drive_letter, L':', 0}, name, ARRAY_SIZE(name)))
        utf8_from_utf16(device, name, wcslen(name));
}
