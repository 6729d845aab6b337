/* An exception's way from the throw through filters and finally blocks to its catch. */
#include "clr/events/table.h"

static const struct enumerator exception_flags[] = {
    {0, "None"},       {0x1, "HasInnerException"}, {0x2, "Nested"},
    {0x4, "ReThrown"}, {0x8, "CorruptedState"},    {0x10, "CLSCompliant"},
};

static const struct field thrown[] = {
    TEXT("ExceptionType", SINCE(1)),
    TEXT("ExceptionMessage"),
    POINTER("ExceptionEIP"),
    HEX32("ExceptionHRESULT"),
    U16("ExceptionFlags", FLAGS(exception_flags)),
    INSTANCE(),
};

static const struct field handler[] = {
    HEX64("EntryEIP"),
    HEX64("MethodID"),
    TEXT("MethodName"),
    INSTANCE(),
};

static const struct event_row events[] = {
    {80, 1, "ExceptionThrown", LEVEL_ERROR, KEYWORD_EXCEPTION | KEYWORD_MONITORING, FIELDS(thrown),
     OPCODE_START},
    {254, 0, "ExceptionFilterStart", INFO, KEYWORD_EXCEPTION, FIELDS(handler), OPCODE_START},
    {255, 0, "ExceptionFilterStop", INFO, KEYWORD_EXCEPTION, NO_FIELDS, OPCODE_STOP},
    {252, 0, "ExceptionFinallyStart", INFO, KEYWORD_EXCEPTION, FIELDS(handler), OPCODE_START},
    {253, 0, "ExceptionFinallyStop", INFO, KEYWORD_EXCEPTION, NO_FIELDS, OPCODE_STOP},
    {250, 0, "ExceptionCatchStart", INFO, KEYWORD_EXCEPTION, FIELDS(handler), OPCODE_START},
    {251, 0, "ExceptionCatchStop", INFO, KEYWORD_EXCEPTION, NO_FIELDS, OPCODE_STOP},
    {256, 0, "ExceptionThrownStop", INFO, KEYWORD_EXCEPTION, NO_FIELDS, OPCODE_STOP},
};

const struct event_table clr_exception_events = TABLE(CLR_RUNTIME, events);
