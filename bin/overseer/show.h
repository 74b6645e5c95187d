/* Output: indented JSON for scripts; tables, colour and harmless text for people. */
#pragma once

#include "task/record.h"

#include <stdio.h>

typedef enum { PLAIN, BOLD, DIM, RED, GREEN, YELLOW, CYAN } Colour;

Colour colour_of_state(State state);
/* Text that cannot drive the terminal, in colour if the stream is one. */
void show(FILE *stream, Colour colour, const char *format, ...) G_GNUC_PRINTF(3, 4);
void show_event(FILE *stream, jv event);
/* Takes back the unfinished line on stderr, if that is a terminal. */
void erase_live_line();

/* These three return true, for `return show_json(...)`. */
bool show_json(jv value);
/* With --json, `reply` with the sentence as its `message`; else the sentence. Takes over `reply`.
 */
bool show_reply(jv reply, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Indents JSON text without parsing it, as a value `depth` levels down. */
bool show_json_text(const char *text, int depth);
/* Prints what --jq makes of each. */
bool show_through_jq(jv records, GError **error);

/* Rows of cells under a heading, in columns that fit them. */
typedef struct Table Table;
Table *table_new(const char *const *headings);
/* The second cell gets the colour. */
void table_add(Table *table, Colour colour, const char *const *cells);
/* Prints it, if it has rows, and frees it. */
void table_finish(Table *table, const char *title);
