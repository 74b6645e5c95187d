/* The commands of overseer, and what they share. */
#pragma once

#include "base/cli.h"
#include "queue/schedule.h"

extern const Command init_command, add_command, do_command, daemon_command, list_command,
    status_command, history_command, logs_command, diff_command, agents_command, approve_command,
    deny_command, answer_command, cancel_command, retry_command, undo_command, pause_command,
    resume_command, adopt_command, gate_command, clean_command, doctor_command, config_command,
    completion_command, host_command, join_command, fleet_command;

extern gboolean as_json;
extern char *jq_program;
extern Project *project;

#define JQ_OPTION                                                                                  \
    OPTION_TEXT("jq", 0, "FILTER", &jq_program, "Print what FILTER makes of each record")

/* Each sets `project`. */
bool open_project(GError **error);
Store *open_store(StoreMode mode, GError **error);
jv open_task(const char *id, GError **error);
/* Does what `init` does first, if there is no configuration yet. */
bool open_or_init_project(GError **error);

/* The stdout of git, run in the project's root. */
char *run_git(const char *const *argv, GError **error);
#define GIT(error, ...) run_git(ARGV("git", __VA_ARGS__), error)
bool has_branch(const char *name);
/* Names the user's changes that a task would not see, if there are any. */
void warn_of_uncommitted(FILE *stream);
/* "MODEL at URL". Starts nothing. */
char *find_model(GError **error);
/* On a terminal, has ov-model find or start a server, which may ask before it downloads a model. */
bool offer_model();
/* Starts ov-run, which ends when `*lifeline` is closed. Its messages go to `complaints`. */
pid_t start_run(const char *const *options, int complaints, int *lifeline, GError **error);
/* The running daemon's, or 0. */
pid_t daemon_pid();
Time daemon_started();

/* Set by SIGINT and SIGTERM, once catch_signals has been called. */
extern volatile sig_atomic_t stop_signal;
void catch_signals();

/* Add a draft, and give its tasks. */
jv add_draft(jv draft, GError **error);
extern const GOptionEntry request_options[];
/* The front matter that those options stand for. */
jv request_overrides();

/* "implement: edit, 31 tok/s, context 12%", from a lease's status. */
char *describe_live(jv status);
#define HOW_TO_GO_ON "'ov-run' or the daemon will take it up"
/* The command that would move a task that waits for a person, or nullptr. */
char *advise(jv task);
