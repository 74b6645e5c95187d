/* The drop folder: which files are ready, and turning them into tasks. */
#pragma once

#include "base/time.h"
#include "task/project.h"

typedef struct {
    jv ready;    /* the names of the files that can be taken, in order */
    jv ignored;  /* of those that never will be, and are no editor's scratch */
    Time newest; /* the last change to one that is ready */
    bool busy;   /* one is still being written */
} DropFolder;

DropFolder intake_look(const Project *project);
void drop_folder_clear(DropFolder *folder);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DropFolder, drop_folder_clear)

/* Takes the ready files, and moves them to requests_processed/ or requests_refused/.
 * Gives {tasks: [...], refused: [{file, why}]}. */
jv intake_run(const Project *project, GError **error);
/* [{file, why}] for each refused file that has not been mended since. */
jv intake_refusals(const Project *project);
/* Keeps a copy of a request that came another way, and gives its path. */
char *intake_keep(const Project *project, const char *name, const GString *bytes, GError **error);
