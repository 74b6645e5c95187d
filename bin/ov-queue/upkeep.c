/* ov-queue recheck, sync and compact: looking after the store. */
#include "commands.h"

#include "base/jsonl.h"
#include "base/process.h"
#include "queue/claim.h"
#include "queue/sync.h"

static gboolean local, routine, when_due;

static bool recheck(char **, GError **error)
{
    g_autoptr(Store) store = open_store(STORE_WRITE, error);
    if (store)
        claim_recheck(store);
    return store && store_close(store, error);
}

const Command recheck_command = {
    .name = "recheck",
    .summary = "Make each gate that has to be asked due for a check now",
    .run = recheck,
};

static const char *choose_remote(const char *named)
{
    const char *configured = json_str(project->config, "sync.remote");
    if (named || local)
        return named;
    if (*configured || routine)
        return *configured ? configured : nullptr;
    Process ask = {ARGV("git", "remote", "get-url", "origin"), .folder = project->root};
    g_autofree char *url = process_output(&ask, nullptr);
    return url ? "origin" : nullptr;
}

static bool sync_queue(char **args, GError **error)
{
    if (!open_project(error))
        return false;
    routine |= when_due;
    Time due = sync_due(project);
    if (routine && (!due || (when_due && due > time_now())))
        return true;
    auto_jv result = sync_run(project, choose_remote(args[0]), error);
    if (routine)
        sync_tidy(project);
    return json_ok(result) && (routine || jsonl_print(result, error));
}

const Command sync_command = {
    .name = "sync",
    .arguments = "[REMOTE]",
    .summary = "Save the queue in its git ref, restore it from there, and share it with a remote",
    .options = OPTIONS(
        OPTION_FLAG("local", 0, &local, "Leave every remote alone"),
        OPTION_FLAG("routine", 0, &routine, "Use no remote but sync.remote, and print nothing"),
        OPTION_FLAG("when-due", 0, &when_due,
                    "The same, but do nothing if the last sync was too recent")),
    .run = sync_queue,
};

static bool compact(char **, GError **error)
{
    g_autoptr(Store) store = open_store(STORE_WRITE, error);
    if (store)
        store_compact(store);
    return store && store_close(store, error);
}

const Command compact_command = {
    .name = "compact",
    .summary = "Rewrite the log with one line a task",
    .run = compact,
};
