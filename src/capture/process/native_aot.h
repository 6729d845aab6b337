/* Recognises a program that was compiled with Native AOT, without asking it anything. */
#pragma once

#include "capture/process/process.h"

bool process_is_native_aot(const struct process *process);

/* Whether it runs the threads of the server GC. */
bool process_has_server_gc(const struct process *process);
