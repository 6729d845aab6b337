/* A thread that writes one batch to a file while the next is being made. */
#pragma once

#include "base/buffer.h"

struct write_thread;

/*
 * NULL unless that can pay: it takes a second CPU, and a regular file, which never keeps a writer
 * waiting for a reader. It borrows the descriptor.
 */
struct write_thread *write_thread_create(int fd);

/* It first finishes the batch that it has. */
void write_thread_destroy(struct write_thread *thread);

/* Waits until all is written. Returns 0, or the errno of the first write that failed. */
int write_thread_await(struct write_thread *thread);

/* The same, and then takes the batch, in exchange for an empty buffer. */
int write_thread_hand(struct write_thread *thread, struct buffer *batch);
