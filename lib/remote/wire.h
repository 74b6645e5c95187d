/* The wire between home and a node: messages both ways, over a launcher's stdin and stdout.
 *
 * A message is a JSON object with a `type`, on one line. Its body, if it has one, goes before it as
 * lines of "+" and base64, since launchers promise only to carry lines of text. An empty line says
 * that the sender lives. Any other, such as a login script's greeting, is dropped. */
#pragma once

#include "base/file.h"
#include "base/time.h"

/* Both ends must speak the same. */
constexpr int WIRE_VERSION = 1;

constexpr size_t WIRE_BODY_LIMIT = 2048 * MIB;

typedef struct Wire Wire;

/* Takes over the descriptors. */
Wire *wire_new(int input, int output);
void wire_free(Wire *wire);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Wire, wire_free)

/* How long the other end may be silent from now on; 0 for ever. */
void wire_set_patience(Wire *wire, GTimeSpan patience);
/* Whether the other end is overdue, though not yet given up. */
bool wire_is_quiet(const Wire *wire);
/* How many bytes have been written. */
size_t wire_sent(const Wire *wire);

/* Once the other end has gone, or is silent for too long, each of these fails with OV_LATER. */

/* Shows that we live, and takes in what has come, without waiting. */
bool wire_tend(Wire *wire, GError **error);
/* Waits, with a pulse, until all is written. `members` may be null, and `body` nullptr. */
bool wire_send(Wire *wire, const char *type, jv members, const GString *body, GError **error);
/* The next message, or null if none comes within one pulse. */
jv wire_receive(Wire *wire, GError **error);
/* The body of the message that was received last. */
const GString *wire_body(const Wire *wire);
