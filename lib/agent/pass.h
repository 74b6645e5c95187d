/* A pass: one stay of a task in ov-agent, and what its parts share. */
#pragma once

#include "agent/transcript.h"
#include "model/chat.h"
#include "repo/tree.h"
#include "sandbox/sandbox.h"
#include "task/record.h"

constexpr int BYTES_PER_TOKEN = 3; /* few, to be safe */

typedef struct {
    const Project *project;
    jv *task;
    jv stored;         /* the record as it came */
    const char *phase; /* "plan", "implement" or "debug" */
    jv prompts;
    Transcript transcript;
    Model *model; /* nullptr where agent.command takes its place */
    Repo *repo;
    Tree *tree;
    Time checkpointed;
    char *snapshot; /* a commit of the tree as it is; nullptr once a file may have changed */

    /* How the work stopped. */
    bool over;     /* the record says what became of the task */
    char *stuck;   /* why this attempt should be given up, to follow "because" */
    bool hopeless; /* and another by the same model, too */
} Pass;

/* Loads the transcript and the prompts, which is all that needs no server and no git. */
bool pass_begin(Pass *pass, const Project *project, jv *task, GError **error);
/* Leases the task's work tree. */
bool pass_take_tree(Pass *pass, GError **error);
void pass_clear(Pass *pass);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pass, pass_clear)

bool pass_is_planning(const Pass *pass);
gint64 pass_setting(const Pass *pass, const char *key);
Sandbox pass_sandbox(const Pass *pass);
/* The bytes of text that fill one of `parts` equal parts of the window, and at most `cap`. */
size_t pass_share(const Pass *pass, int parts, size_t cap);
/* The tokens in a prompt, and those at which a generation ends. */
int pass_tokens(const Pass *pass, jv messages, jv tools);
int pass_threshold(const Pass *pass);
/* Another for each request once the first attempt has failed, and until then 0, for any. */
int pass_seed(const Pass *pass);
/* The settled plan; "" while there is none. */
char *pass_plan(const Pass *pass);
/* Whether the file is a test by its name, or the script that a test command runs. */
bool pass_is_test(const Pass *pass, const char *path);
/* An array of the paths in which two commits differ. */
jv pass_changed(const Pass *pass, const char *from, const char *to, GError **error);

/* Appends an entry to the transcript, with what has become of the record so far. */
bool pass_log(Pass *pass, const char *type, jv entry, GError **error);
/* Gives the record back what a pass that was never stored had done to it. Sets `over` if that
 * pass had come to its end. */
void pass_recover(Pass *pass);
/* Says a nudge to the model. */
bool pass_nudge(Pass *pass, const char *name, GError **error);

/* Says that the tree is about to change. */
void pass_touch(Pass *pass);
/* A commit of the tree as it is, on no branch. Borrowed, until the tree is next touched. */
const char *pass_snapshot(Pass *pass, GError **error);
/* Commits the tree to the branch, as `head`. The second waits for git.debounce_secs to pass. */
bool pass_checkpoint(Pass *pass, GError **error);
bool pass_checkpoint_in_time(Pass *pass, GError **error);
/* As model_chat, and a checkpoint that falls due meanwhile does not wait for the reply. */
bool pass_chat(Pass *pass, const Chat *chat, Reply *reply, GError **error);
/* The tree and the branch go to `commit`, with all changes dropped. */
bool pass_reset(Pass *pass, const char *commit, GError **error);

/* Whether the change had passed and was sent back, for something that the tests cannot see. */
bool pass_has_objection(const Pass *pass);

/* Ends the phase, with the plan or the account of the change, which may be "". */
bool pass_finish(Pass *pass, const char *summary, GError **error);
void pass_give_up(Pass *pass, const char *format, ...) G_GNUC_PRINTF(2, 3);
