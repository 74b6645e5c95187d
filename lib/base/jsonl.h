/* Streams of JSON objects, one to a line, on pipes and in files. */
#pragma once

#include "base/json.h"

constexpr size_t JSONL_LINE_LIMIT = 16 * 1024 * 1024;

typedef struct JsonlReader JsonlReader;

/* `name` is for messages. The descriptor stays the caller's. */
JsonlReader *jsonl_reader_new(int fd, const char *name);
void jsonl_reader_free(JsonlReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JsonlReader, jsonl_reader_free)

/* Waits for the next object. False at the end of input, which comes early if the reader of our
 * stdout goes away. A bad line gives true, an invalid `*object` and an error that says
 * "NAME:LINE: ", and the lines after it can still be read.
 * Blank lines, CRLF, a byte order mark, indented objects and arrays of objects are all fine. */
bool jsonl_read(JsonlReader *reader, jv *object, GError **error);
/* Whether more input is there without waiting. */
bool jsonl_ready(JsonlReader *reader);
/* The line that the last object began on. */
int jsonl_line(const JsonlReader *reader);
/* Prints the last object as it came, byte for byte if it had a line to itself. */
bool jsonl_pass(const JsonlReader *reader, jv object, GError **error);

/* Writes a line to stdout at once and whole, even where others share the pipe. */
bool jsonl_print(jv value, GError **error);

/* Whether stdout is a pipe that nobody reads any more. */
bool stdout_is_abandoned();
