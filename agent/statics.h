/* Tells which class declares each static field. A heap walk gives only the field's own name. */
#pragma once

#include "outbox.h"

/* It loads no class, and runs no code of the process's. No module may be unloaded meanwhile. */
void statics_name(struct runtime *runtime, struct outbox *outbox);
