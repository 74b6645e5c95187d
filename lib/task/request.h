/* Requests, as files and as JSON, turned into drafts of tasks. See overseer-request(5). */
#pragma once

#include "task/project.h"

constexpr size_t REQUEST_LIMIT = 1024 * 1024;

/* The keys of the front matter. */
extern const Field request_keys[];

/* A request file's bytes. `name` is for messages, and gives the title if nothing else does.
 * `overrides` are front matter that outranks the file's, which the draft keeps as `asked`. */
jv request_from_markdown(const GString *bytes, const char *name, jv overrides, jv config,
                         GError **error);
/* An object with a title, any keys of the front matter, and any fields of the record. */
jv request_from_json(jv object, jv config, GError **error);
/* Changes to a record, with those that are keys of the front matter read as such. */
jv request_read_changes(jv changes, GError **error);

/* Whether `text` opens as a request does, and `rest` reads as more of it and not as another. */
bool request_continues(const char *text, const char *rest);

bool request_has_extension(const char *name);
/* What all the ways to name a request file have in common: "a/Fix.MD" gives "fix". */
char *request_stem(const char *name);
