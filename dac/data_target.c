#include "data_target.h"

#include <string.h>

#include "channel.h"

/* The first word of an interface's id tells it from all others that the DAC asks for. */
#define ID_UNKNOWN UINT32_C(0)
#define ID_DATA_TARGET UINT32_C(0x3e11ccee)
#define ID_RUNTIME_LOCATOR UINT32_C(0xb760bf44)

/* Where a Windows CONTEXT has its flags, and from which word on it has those of NT_PRSTATUS. */
#if defined(__x86_64__)
enum {
    PE_MACHINE = 0x8664,
    CONTEXT_FLAGS_OFFSET = 0x30,
    CONTEXT_FIRST_WORD = 15
};
/* rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8 to r15, rip */
static const uint8_t context_registers[] = {10, 11, 12, 5, 19, 4, 13, 14, 9,
                                            8,  7,  6,  3, 2,  1, 0,  16};
#elif defined(__aarch64__)
enum {
    PE_MACHINE = 0xaa64,
    CONTEXT_FLAGS_OFFSET = 0,
    CONTEXT_FIRST_WORD = 1
};
/* x0 to x30, sp, pc */
static const uint8_t context_registers[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                            11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                            22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32};
#endif

static uint64_t base;
static void (*number_filter)(uint64_t address, uint32_t *number);

static hresult query_interface(void *self, const struct com_id *id, void **object);

static uint32_t count_reference(void)
{
    return 1;
}

static hresult not_implemented(void)
{
    return RESULT_NOT_IMPLEMENTED;
}

static hresult get_runtime_base(void *self, uint64_t *address)
{
    (void)self;
    *address = base;
    return RESULT_OK;
}

static hresult get_image_base(void *self, const char16_t *name, uint64_t *address)
{
    (void)name;
    return get_runtime_base(self, address);
}

static hresult get_machine(void *self, uint32_t *machine)
{
    (void)self;
    *machine = PE_MACHINE;
    return RESULT_OK;
}

static hresult get_pointer_size(void *self, uint32_t *size)
{
    (void)self;
    *size = sizeof(void *);
    return RESULT_OK;
}

static hresult read_virtual(void *self, uint64_t address, void *into, uint32_t size, uint32_t *got)
{
    (void)self;
    *got = (uint32_t)read_memory(address, into, size);
    if (number_filter && size == sizeof(uint32_t) && *got == size)
        number_filter(address, into);
    return *got > 0 || size == 0 ? RESULT_OK : RESULT_FAILED;
}

/* It must succeed even without registers: a suspended thread is then walked from its last frame. */
static hresult get_thread_context(void *self, uint32_t tid, uint32_t flags, uint32_t size,
                                  uint8_t *context)
{
    uint64_t registers[DAC_REGISTERS];

    (void)self;
    if (size < (CONTEXT_FIRST_WORD + sizeof(context_registers)) * sizeof(uint64_t))
        return RESULT_FAILED;
    read_registers(tid, registers);
    memset(context, 0, size);
    memcpy(context + CONTEXT_FLAGS_OFFSET, &flags, sizeof(flags));
    for (size_t i = 0; i < sizeof(context_registers); i++)
        memcpy(context + (CONTEXT_FIRST_WORD + i) * sizeof(uint64_t),
               &registers[context_registers[i]], sizeof(uint64_t));
    return RESULT_OK;
}

static com_method *const target_methods[] = {
    (com_method *)query_interface,    (com_method *)count_reference,  (com_method *)count_reference,
    (com_method *)get_machine,        (com_method *)get_pointer_size, (com_method *)get_image_base,
    (com_method *)read_virtual,       (com_method *)not_implemented, /* WriteVirtual */
    (com_method *)not_implemented,                                   /* GetTLSValue */
    (com_method *)not_implemented,                                   /* SetTLSValue */
    (com_method *)not_implemented,                                   /* GetCurrentThreadID */
    (com_method *)get_thread_context, (com_method *)not_implemented, /* SetThreadContext */
    (com_method *)not_implemented,                                   /* Request */
};

static com_method *const locator_methods[] = {
    (com_method *)query_interface,
    (com_method *)count_reference,
    (com_method *)count_reference,
    (com_method *)get_runtime_base,
};

static com_method *const *target = target_methods;
static com_method *const *locator = locator_methods;

static hresult query_interface(void *self, const struct com_id *id, void **object)
{
    (void)self;
    *object = id->first == ID_UNKNOWN || id->first == ID_DATA_TARGET ? &target
              : id->first == ID_RUNTIME_LOCATOR                      ? &locator
                                                                     : NULL;
    return *object ? RESULT_OK : RESULT_NO_INTERFACE;
}

void *data_target(uint64_t runtime_base)
{
    base = runtime_base;
    return &target;
}

void filter_numbers(void (*filter)(uint64_t address, uint32_t *number))
{
    number_filter = filter;
}
