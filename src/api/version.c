#include <clrlens/base.h>

const char *clrlens_version(void)
{
    return CLRLENS_VERSION;
}
