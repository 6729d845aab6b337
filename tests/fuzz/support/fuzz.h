/* What every fuzz target has in common. A fault is whatever ends the program. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "model/event.h"

/* Each target defines it. The bytes are a block of their own, so ASan sees a step past them. */
void fuzz(struct cursor input);

/* What libFuzzer calls, and in its place replay.c. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* Whether there are few inputs, so that each should get every treatment and not just one. */
extern bool is_replay;

#define require(condition)                                                                         \
    ((condition) ? (void)0 : fault("%s:%d: %s", __FILE__, __LINE__, #condition))

__attribute__((noreturn)) PRINTF_LIKE(1) void fault(const char *format, ...);

/* Destroys the error, if any. Input may be refused, but with a reason, and not for its size. */
bool succeeds(struct error *error);

/* For a call that no input may fail. */
void must(struct error *error);

/* Declares what the linker's --wrap calls in place of a function. */
#define REPLACES(function) __asm__("__wrap_" #function)

/* A file in memory, which the caller closes. */
int file_of(struct cursor contents);

/* The path of a new, empty directory, and its removal with all that is in it. */
struct buffer scratch_directory(void);
void scratch_directory_deinit(struct buffer *path);

/* Replaces `contents` with all that the file holds. */
void read_back(int fd, struct buffer *contents);

/* A copy of the rest of the input, with a NUL after it, which the caller frees. */
char *text_of(struct cursor input);

/* Steps over the bytes up to the separator, or else the end, and returns them. */
struct cursor take_until(struct cursor *input, const char *separator);

/* Text that is for a terminal is valid UTF-8, and has no control characters but those kept. */
void require_harmless(const struct buffer *text, const char *kept);

/* Replaces `json` with the event's fields, which reads every byte of every value. */
void render_fields(const struct event *event, struct buffer *json);
