/* The notes: one SQLite file for all of a user's projects. ov-memory(1) describes a note. */
#pragma once

#include "memory/sql.h"
#include "task/project.h"

char *notes_path();
Sql *notes_open(int patience_ms);

/* The members that tie a note to this project: `project`, and `root` unless the name is chosen. */
jv notes_scope(const Project *project);
/* A note from an object with at least `content`: checked, and with all that it lacked. */
jv note_read(jv typed, GError **error);
/* Takes the place of a note with the same id. Unless an id is given, that is one of the same text
 * in the same project. */
void notes_put(Sql *notes, jv note);

/* A filter is an object with any of project, category, tags, task, id (a prefix), before (a time),
 * below (a confidence) and limit. These give arrays of notes. */

/* Those with all of the terms, best first; with no terms, the newest. */
jv notes_search(Sql *notes, char **terms, jv filter);
/* Those with any of the words (words.h) that are for this project or for all, best first, after
 * those that are tagged "always". */
jv notes_related(Sql *notes, jv words, jv scope);
jv notes_remove(Sql *notes, jv filter);
/* Leaves no word of the removed notes in the file. */
void notes_scrub(Sql *notes);
/* Prints them on stdout, oldest first. */
bool notes_export(Sql *notes, jv filter, GError **error);

/* Turns the project's spooled lessons (task/lesson.h) into notes. */
bool notes_learn(Sql *notes, const Project *project, GError **error);
bool notes_have_lessons(const Project *project);
