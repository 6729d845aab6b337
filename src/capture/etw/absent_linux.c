#include "capture/etw/installed.h"
#include "capture/etw/session.h"

struct error *etw_check_system(void)
{
    return error_usage("ETW sessions are for Windows only, though .etl files can be read here");
}

struct error *etw_session_start(const struct etw_options *options, struct observer *observer,
                                struct etw_session **session)
{
    (void)options, (void)observer, (void)session;
    return etw_check_system();
}

bool etw_guard_if_asked(char **words)
{
    (void)words;
    return false;
}

struct error *etw_look_up_provider(const char *name, struct guid *guid)
{
    (void)name, (void)guid;
    return etw_check_system();
}

void etw_describe_installed(const struct etl_descriptor *descriptor, struct buffer *description)
{
    (void)descriptor, (void)description;
}

void etw_append_device(char drive_letter, struct buffer *device)
{
    (void)drive_letter, (void)device;
}
