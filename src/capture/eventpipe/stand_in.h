/*
 * A blocking session without a reader freezes its runtime for good: in the heap walk that is under
 * way, or else in the next. So a deputy shares the connection, and ends the session if we do not.
 */
#pragma once

#include "capture/eventpipe/session.h"

/*
 * Replaces the session's stand-in with one who knows what we know now. Call it before the request
 * is sent, and again when the reply has given the session's id.
 */
MUST_USE struct error *stand_in_appoint(struct eventpipe_session *session);
