/* A project: its root, its configuration, and where it keeps things under .overseer/. */
#pragma once

#include "base/fields.h"

typedef struct {
    char *root;
    jv config; /* every key of `settings`, checked, with the defaults filled in */
    /* The folders that the configuration can move. */
    char *requests, *tasks, *workspaces, *logs;
} Project;

/* The keys of config.yaml. */
extern const Field settings[];

/* The project that the working folder is in; from a linked worktree, that of the main one. */
char *project_find_root();
Project *project_open(GError **error);
Project *project_open_at(const char *root, GError **error);
void project_free(Project *project);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Project, project_free)

/* A path under .overseer/. */
char *project_path(const Project *project, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* A file in the task's workspace; with "", the workspace. */
char *project_workspace(const Project *project, jv task, const char *name);
/* The user's own .overseer/NAME if there is one, else ours in share/: "prompts/system.md". */
char *project_resource(const Project *project, const char *name);
/* `path` as a message should name it: from the root, if it is below that. Part of `path`. */
const char *project_relative(const Project *project, const char *path);

/* Makes .overseer/ if need be, hidden from git but for what the user writes. */
bool project_prepare(const Project *project, GError **error);
