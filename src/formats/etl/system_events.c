#include "formats/etl/system_events.h"

#include "clr/events/table.h"
#include "formats/etl/field_types.h"

/* The reader takes an event's owner from the fields ProcessID and ThreadID, if it has to. */
#define OWNER U32("ProcessID"), U32("ThreadID")
#define PROCESS_HEAD                                                                               \
    POINTER("UniqueProcessKey"), U32("ProcessID"), U32("ParentID"), U32("SessionID"),              \
        I32("ExitStatus"), POINTER("DirectoryTableBase")
#define PROCESS_TAIL                                                                               \
    POINTER("UserToken"), POINTER("UserAttributes"), STRUCT("UserSID", sid_fields),                \
        NARROW_TEXT("ImageFileName"), TEXT("CommandLine")
#define CREATE_TAIL                                                                                \
    HEX32("CreateOptions"), HEX32("FileAttributes"), HEX32("ShareAccess"), TEXT("FileName")
#define IPV4(name) FIELD(FIELD_IPV4, name)
#define IPV6(name) FIELD(FIELD_IPV6_BYTE, name, .repeat = REPEAT_FIXED, .count = IPV6_SIZE)
#define PACKET(ADDRESS)                                                                            \
    U32("ProcessID"), U32("Size"), ADDRESS("DestinationAddress"), ADDRESS("SourceAddress"),        \
        FIELD(FIELD_PORT, "DestinationPort"), FIELD(FIELD_PORT, "SourcePort")

static const struct field process_v3[] = {PROCESS_HEAD, PROCESS_TAIL};
static const struct field process[] = {PROCESS_HEAD, HEX32("Flags"), PROCESS_TAIL,
                                       TEXT("PackageFullName"), TEXT("ApplicationID")};
static const struct field process_only[] = {U32("ProcessID")};
static const struct field thread[] = {
    OWNER,
    POINTER("StackBase"),
    POINTER("StackLimit"),
    POINTER("UserStackBase"),
    POINTER("UserStackLimit"),
    POINTER("Affinity"),
    POINTER("StartAddress"),
    POINTER("TebBase"),
    U32("SubProcessTag"),
    U8("BasePriority"),
    U8("PagePriority"),
    U8("IoPriority"),
    U8("ThreadFlags"),
    TEXT("ThreadName"),
};
static const struct field thread_name[] = {OWNER, TEXT("ThreadName")};
static const struct field context_switch[] = {
    U32("ThreadID"),         U32("OldThreadID"),   U8("Priority"),
    U8("OldPriority"),       U8("PreviousCState"), U8("Spare"),
    U8("OldWaitReason"),     U8("OldWaitMode"),    U8("OldState"),
    U8("OldIdealProcessor"), U32("WaitTime"),      U32("Reserved"),
};
static const struct field image[] = {
    POINTER("ImageBase"),   SIZE("ImageSize"),
    U32("ProcessID"),       HEX32("ImageChecksum"),
    HEX32("TimeDateStamp"), HEX32("Signature"),
    POINTER("DefaultBase"), BYTES("Reserved", .repeat = REPEAT_FIXED, .count = 16),
    TEXT("FileName"),
};
static const struct field sample[] = {POINTER("InstructionPointer"), U32("ThreadID"), U16("Count"),
                                      U8("Flags"), U8("Rank")};
static const struct field interval[] = {U32("Source"), U32("NewInterval"), U32("OldInterval"),
                                        TEXT("SourceName")};
static const struct field file_name[] = {POINTER("FileKey"), TEXT("FileName")};
static const struct field create_old[] = {POINTER("Irp"), SIZE("IssuingThreadID"),
                                          POINTER("FileObject"), CREATE_TAIL};
static const struct field create[] = {POINTER("Irp"), POINTER("FileObject"), U32("IssuingThreadID"),
                                      CREATE_TAIL};
static const struct field file_transfer[] = {
    U64("Offset"),          POINTER("Irp"), POINTER("FileObject"), POINTER("FileKey"),
    U32("IssuingThreadID"), U32("IoSize"),  HEX32("IoFlags"),
};
static const struct field operation_end[] = {POINTER("Irp"), POINTER("ExtraInformation"),
                                             HEX32("Status")};
static const struct field disk_transfer[] = {
    U32("DiskNumber"),  HEX32("IrpFlags"), U32("TransferSize"),  U32("Reserved"), U64("ByteOffset"),
    POINTER("FileKey"), POINTER("Irp"),    U64("ResponseTicks"), U32("ThreadID"),
};
static const struct field disk_start[] = {POINTER("Irp"), U32("ThreadID")};
static const struct field disk_flush[] = {U32("DiskNumber"), HEX32("IrpFlags"),
                                          U64("ResponseTicks"), POINTER("Irp"), U32("ThreadID")};
static const struct field hard_fault[] = {U64("InitialTicks"),       U64("ReadOffset"),
                                          POINTER("VirtualAddress"), POINTER("FileKey"),
                                          U32("ThreadID"),           U32("ByteCount")};
static const struct field packet[] = {PACKET(IPV4)};
static const struct field packet_ipv6[] = {PACKET(IPV6)};
static const struct field image_id[] = {POINTER("ImageBase"), SIZE("ImageSize"), U32("ProcessID"),
                                        HEX32("TimeDateStamp"), TEXT("OriginalFileName")};
static const struct field pdb_id[] = {POINTER("ImageBase"), U32("ProcessID"), GUID("PdbSignature"),
                                      U32("PdbAge"), NARROW_TEXT("PdbFileName")};
static const struct field volume[] = {TEXT("NtPath"), TEXT("DosPath")};
static const struct field system_paths[] = {TEXT("SystemDirectory"), TEXT("WindowsDirectory")};

/* The kernel's groups, and after them numbers of our own for the providers that have a GUID. */
enum group {
    SESSION = 0,
    DISK = 1,
    MEMORY = 2,
    PROCESS = 3,
    FILE_IO = 4,
    THREAD = 5,
    TCP = 6,
    UDP = 8,
    CONFIGURATION = 11,
    PROFILE = 15,
    IMAGE = 20,
    STACK = 24,
    IMAGE_NOTES = 256,
    EVENT_NOTES,
    SYSTEM_NOTES,
    KERNEL_FILE,
};

static const struct {
    const char *name;
    enum group group;
    struct guid guid;
} providers[] = {
    {ETL_MERGER, IMAGE_NOTES, GUID_OF(0xb3e675d7, 0x2554, 0x4f18, 0x830b, 0x2762732560de)},
    {ETL_MERGER, EVENT_NOTES, GUID_OF(0xbbccf6c1, 0x6cd1, 0x48c4, 0x80ff, 0x839482e37671)},
    {ETL_MERGER, SYSTEM_NOTES, GUID_OF(0x9b79ee91, 0xb5fd, 0x41c0, 0xa243, 0x4248e266e9d0)},
    {ETL_KERNEL_FILE, KERNEL_FILE, GUID_OF(0xedd08927, 0x9cc4, 0x4e65, 0xb970, 0xc2560fb5c289)},
};

static const struct {
    enum group group;
    struct guid guid;
} kernel_groups[] = {
    {SESSION, GUID_OF(0x68fdd900, 0x4a3e, 0x11d1, 0x84f4, 0x0000f80464e3)},
    {PROCESS, GUID_OF(0x3d6fa8d0, 0xfe05, 0x11d0, 0x9dda, 0x00c04fd7ba7c)},
    {FILE_IO, GUID_OF(0x90cbdc39, 0x4a3e, 0x11d1, 0x84f4, 0x0000f80464e3)},
    {THREAD, GUID_OF(0x3d6fa8d1, 0xfe05, 0x11d0, 0x9dda, 0x00c04fd7ba7c)},
    {CONFIGURATION, GUID_OF(0x01853a65, 0x418f, 0x4f36, 0xaefc, 0xdc0f1d2fd235)},
    {PROFILE, GUID_OF(0xce1dbfb4, 0x137e, 0x4da6, 0x87b0, 0x3f59aa102cbc)},
    {IMAGE, GUID_OF(0x2cb15d1d, 0x5fc1, 0x11d2, 0xabe1, 0x00a0c911f518)},
    {STACK, GUID_OF(0xdef2fe46, 0x7bd6, 0x4b80, 0xbd94, 0xf57fe20d0ce3)},
};

/* The last row that is not too new for an event describes it. */
static const struct system_row {
    enum group group;
    uint16_t number; /* the opcode, or a modern event's id */
    uint8_t since;
    const char *name;
    struct layout layout;
    enum record_role role;
} rows[] = {
    {SESSION, 0, 0, "SessionHeader"},
    {SESSION, 5, 0, "SessionExtension"},
    {SESSION, 8, 0, "RundownComplete"},
    {SESSION, 32, 0, "SessionEndExtension"},
    {SESSION, 80, 0, "SessionPartition"},
    {DISK, 10, 2, "DiskRead", FIELDS(disk_transfer)},
    {DISK, 11, 2, "DiskWrite", FIELDS(disk_transfer)},
    {DISK, 12, 2, "DiskReadInit", FIELDS(disk_start)},
    {DISK, 13, 2, "DiskWriteInit", FIELDS(disk_start)},
    {DISK, 14, 2, "DiskFlush", FIELDS(disk_flush)},
    {DISK, 15, 2, "DiskFlushInit", FIELDS(disk_start)},
    {MEMORY, 32, 2, "HardFault", FIELDS(hard_fault)},
    {PROCESS, 1, 3, "ProcessStart", FIELDS(process_v3), ROLE_PROCESS},
    {PROCESS, 1, 4, "ProcessStart", FIELDS(process), ROLE_PROCESS},
    {PROCESS, 2, 3, "ProcessStop", FIELDS(process_v3), ROLE_PROCESS},
    {PROCESS, 2, 4, "ProcessStop", FIELDS(process), ROLE_PROCESS},
    {PROCESS, 3, 3, "ProcessDCStart", FIELDS(process_v3), ROLE_PROCESS},
    {PROCESS, 3, 4, "ProcessDCStart", FIELDS(process), ROLE_PROCESS},
    {PROCESS, 4, 3, "ProcessDCEnd", FIELDS(process_v3), ROLE_PROCESS},
    {PROCESS, 4, 4, "ProcessDCEnd", FIELDS(process), ROLE_PROCESS},
    {PROCESS, 10, 2, "ImageLoad", FIELDS(image)},
    {PROCESS, 32, 2, "ProcessCounters", FIELDS(process_only)},
    {PROCESS, 33, 2, "ProcessCountersDCEnd", FIELDS(process_only)},
    {PROCESS, 39, 3, "ProcessDefunct", FIELDS(process_v3)},
    {PROCESS, 39, 4, "ProcessDefunct", FIELDS(process)},
    {FILE_IO, 0, 2, "FileName", FIELDS(file_name)},
    {FILE_IO, 32, 2, "FileNameCreate", FIELDS(file_name)},
    {FILE_IO, 35, 2, "FileNameDelete", FIELDS(file_name)},
    {FILE_IO, 36, 2, "FileNameDCEnd", FIELDS(file_name)},
    {FILE_IO, 64, 2, "FileCreate", FIELDS(create_old)},
    {FILE_IO, 64, 3, "FileCreate", FIELDS(create)},
    {FILE_IO, 67, 3, "FileRead", FIELDS(file_transfer)},
    {FILE_IO, 68, 3, "FileWrite", FIELDS(file_transfer)},
    {FILE_IO, 76, 2, "FileOperationEnd", FIELDS(operation_end), ROLE_OPERATION_END},
    {THREAD, 1, 2, "ThreadStart", FIELDS(thread), ROLE_THREAD},
    {THREAD, 2, 2, "ThreadStop", FIELDS(thread), ROLE_THREAD},
    {THREAD, 3, 2, "ThreadDCStart", FIELDS(thread), ROLE_THREAD},
    {THREAD, 4, 2, "ThreadDCEnd", FIELDS(thread), ROLE_THREAD},
    {THREAD, 36, 2, "ContextSwitch", FIELDS(context_switch)},
    {THREAD, 72, 2, "ThreadSetName", FIELDS(thread_name)},
    {TCP, 10, 2, "TcpSend", FIELDS(packet)},
    {TCP, 11, 2, "TcpReceive", FIELDS(packet)},
    {TCP, 26, 2, "TcpSendIPv6", FIELDS(packet_ipv6)},
    {TCP, 27, 2, "TcpReceiveIPv6", FIELDS(packet_ipv6)},
    {UDP, 10, 2, "UdpSend", FIELDS(packet)},
    {UDP, 11, 2, "UdpReceive", FIELDS(packet)},
    {UDP, 26, 2, "UdpSendIPv6", FIELDS(packet_ipv6)},
    {UDP, 27, 2, "UdpReceiveIPv6", FIELDS(packet_ipv6)},
    {CONFIGURATION, 10, 0, "ConfigCPU"},
    {CONFIGURATION, 11, 0, "ConfigPhysicalDisk"},
    {CONFIGURATION, 12, 0, "ConfigLogicalDisk"},
    {CONFIGURATION, 13, 0, "ConfigNIC"},
    {CONFIGURATION, 15, 0, "ConfigService"},
    {CONFIGURATION, 16, 0, "ConfigPower"},
    {CONFIGURATION, 17, 0, "ConfigNetwork"},
    {CONFIGURATION, 22, 0, "ConfigDevice"},
    {CONFIGURATION, 23, 0, "ConfigIDEChannel"},
    {CONFIGURATION, 25, 0, "ConfigPlatform"},
    {PROFILE, 46, 0, "Sample", FIELDS(sample), ROLE_SAMPLE},
    {PROFILE, 72, 0, "SampleIntervalSet", FIELDS(interval), ROLE_SAMPLE_INTERVAL},
    {PROFILE, 73, 0, "SamplingBegin", FIELDS(interval), ROLE_SAMPLE_INTERVAL},
    {PROFILE, 74, 0, "SamplingEnd", FIELDS(interval)},
    {IMAGE, 2, 2, "ImageUnload", FIELDS(image)},
    {IMAGE, 3, 2, "ImageDCStart", FIELDS(image)},
    {IMAGE, 4, 2, "ImageDCEnd", FIELDS(image)},
    {IMAGE, 10, 2, "ImageLoad", FIELDS(image)},
    {IMAGE, 33, 0, "KernelBase"},
    {STACK, 32, 0, "Stack", .role = ROLE_STACK},
    {STACK, 35, 0, "StackKeyDelete", .role = ROLE_STACK_DEFINITION},
    {STACK, 36, 0, "StackKeyDCEnd", .role = ROLE_STACK_DEFINITION},
    {STACK, 37, 0, "StackKeyKernel", .role = ROLE_STACK_REFERENCE},
    {STACK, 38, 0, "StackKeyUser", .role = ROLE_STACK_REFERENCE},
    {IMAGE_NOTES, 0, 0, "ImageID", FIELDS(image_id)},
    {IMAGE_NOTES, 32, 0, "ImageWithoutPdb"},
    {IMAGE_NOTES, 36, 0, "ImagePdb", FIELDS(pdb_id)},
    {IMAGE_NOTES, 37, 0, "ImageILPdb", FIELDS(pdb_id)},
    {IMAGE_NOTES, 64, 0, "ImageFileVersion"},
    {EVENT_NOTES, 32, 0, "EventInfo", .role = ROLE_EVENT_NOTE},
    {EVENT_NOTES, 33, 0, "EventMapInfo", .role = ROLE_MAP_NOTE},
    {SYSTEM_NOTES, 32, 0, "BuildInfo"},
    {SYSTEM_NOTES, 33, 0, "SystemPaths", FIELDS(system_paths)},
    {SYSTEM_NOTES, 34, 0, "UnknownVolume"},
    {SYSTEM_NOTES, 35, 0, "VolumeMapping", FIELDS(volume), ROLE_VOLUME},
    {KERNEL_FILE, 12, 0, "Create", FIELDS(create_old)},
    {KERNEL_FILE, 12, 1, "Create", FIELDS(create)},
    {KERNEL_FILE, 24, 0, "OperationEnd", FIELDS(operation_end), ROLE_OPERATION_END},
};

static void describe_in_group(enum group group, unsigned number, struct event_type *type,
                              enum record_role *role)
{
    for (const struct system_row *row = rows; row < rows + ARRAY_SIZE(rows); row++) {
        if (row->group != group || row->number != number || row->since > type->version)
            continue;
        type->name = row->name;
        type->layout = row->layout;
        type->is_built_in = true;
        *role = row->role;
    }
    if (group == IMAGE_NOTES)
        *role = ROLE_IMAGE_NOTE;
}

void describe_system_event(const struct etl_descriptor *descriptor, struct event_type *type,
                           enum record_role *role)
{
    if (descriptor->kind == RECORD_KERNEL) {
        type->provider = ETL_KERNEL;
        type->opcode = OPCODE_INFO; /* the kernel's starts and stops are of no one thread */
        describe_in_group(descriptor->id >> 8, descriptor->opcode, type, role);
        return;
    }
    for (size_t i = 0; i < ARRAY_SIZE(providers); i++) {
        if (!guid_equals(&providers[i].guid, &descriptor->provider))
            continue;
        type->provider = providers[i].name;
        if (descriptor->kind == RECORD_CLASSIC)
            type->id = KERNEL_ID(providers[i].group - IMAGE_NOTES, descriptor->opcode);
        describe_in_group(providers[i].group, descriptor->id, type, role);
    }
}

int kernel_group_of(const struct guid *guid)
{
    for (size_t i = 0; i < ARRAY_SIZE(kernel_groups); i++) {
        if (guid_equals(&kernel_groups[i].guid, guid))
            return kernel_groups[i].group;
    }
    return -1;
}

struct guid kernel_group_guid(unsigned group)
{
    for (size_t i = 0; i < ARRAY_SIZE(kernel_groups); i++) {
        if (kernel_groups[i].group == group)
            return kernel_groups[i].guid;
    }
    return (struct guid){0};
}

/* The idle thread is at work when it serves a deferred call or an interrupt. */
bool is_idle_sample(const struct etl_record *record)
{
    struct cursor fields = record->payload;

    cursor_take(&fields, record->descriptor.pointer_size);
    uint32_t tid = cursor_u32(&fields);
    cursor_take(&fields, sizeof(uint16_t));
    return tid == 0 && (cursor_u8(&fields) & 3) == 0;
}
