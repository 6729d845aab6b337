/*
 * libclrlens: the events, profiles, heap and threads of a .NET process, live or from a file.
 *
 * Build with `pkg-config --cflags --libs clrlens`. base.h has the rules that hold for every call.
 */
#ifndef CLRLENS_CLRLENS_H
#define CLRLENS_CLRLENS_H

#include <clrlens/base.h>
#include <clrlens/findings.h>
#include <clrlens/heap.h>
#include <clrlens/process.h>
#include <clrlens/profile.h>
#include <clrlens/snapshot.h>
#include <clrlens/trace.h>
#include <clrlens/value.h>

#endif
