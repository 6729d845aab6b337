/*
 * What the cleanup helper does for an EventPipe session.
 *
 * A runtime notices that its reader has left only when it next has something to send, and holds at
 * most 64 sessions. One that blocks freezes it for good. So the helper shares the connection, and
 * ends the session if clrlens does not.
 */
#pragma once

#include "capture/eventpipe/session.h"

/* Tells the helper what is known now: before the request is sent, and whenever that changes. */
MUST_USE struct error *session_cleanup_update(struct eventpipe_session *session);
