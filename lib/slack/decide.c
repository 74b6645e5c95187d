/* Passing a gate from Slack. */
#include "slack/decide.h"

#include "queue/verbs.h"
#include "slack/commands.h"
#include "slack/find.h"
#include "slack/inbox.h"
#include "slack/outbox.h"
#include "slack/threads.h"

char *decide_speaker(jv message)
{
    return g_strconcat("slack:", json_str(message, "user"), nullptr);
}

/* These verbs run under the store's lock, with the thread's gate in the saying. */
static bool still_holds(jv task, const Saying *saying, GError **error)
{
    return thread_gate_holds(saying->gate, task) ||
           fail(error, "%s no longer waits for what this showed; it is %s", task_id(task),
                json_str(task, "state"));
}

static bool approve(Store *store, jv *task, const Saying *saying, GError **error)
{
    Verb *verb = task_state(*task) == TASK_REVIEW ? verb_approve : verb_clear;
    return still_holds(*task, saying, error) && verb(store, task, saying, error);
}

static bool deny(Store *store, jv *task, const Saying *saying, GError **error)
{
    Verb *verb = task_state(*task) == TASK_REVIEW ? verb_deny : verb_cancel;
    return still_holds(*task, saying, error) && verb(store, task, saying, error);
}

static bool answer(Store *store, jv *task, const Saying *saying, GError **error)
{
    return still_holds(*task, saying, error) && verb_answer(store, task, saying, error);
}

static const struct {
    Verb *verb;
    const char *asked, *done;
} decisions[] = {
    [DECIDE_APPROVE] = {approve, "verdict", "Approved"},
    [DECIDE_DENY] = {deny, "verdict", "Denied"},
    [DECIDE_ANSWER] = {answer, "answer", "Answered"},
};

bool decide(Bot *bot, jv message, jv thread, Decision decision, const char *text, GError **error)
{
    Site *site = find_site(bot, json_str(thread, "project"), error);
    if (!site)
        return false;
    if (!json_is(thread, "gate.asks", decisions[decision].asked))
        return fail(error, "%s waits for %s", json_str(thread, "task"),
                    decision == DECIDE_ANSWER ? "approve or deny" : "an answer");
    g_autofree char *by = decide_speaker(message);
    auto_jv task = verb_apply(site->project, decisions[decision].verb, json_str(thread, "task"),
                              &(Saying){by, text, json_peek(thread, "gate")}, error);
    if (!json_ok(task))
        return false;
    say(bot, message, "%s. %s is now %s.", decisions[decision].done, task_id(task),
        json_str(task, "state"));

    /* Whoever approves is told the outcome. */
    auto_jv settled = jv_copy(thread);
    json_del(&settled, "gate");
    if (decision != DECIDE_APPROVE)
        json_del(&settled, "task");
    thread_keep(bot, settled);
    return true;
}

/* A command by id is a reply to the thread that its writer could have seen. */
static bool decide_by_id(Bot *bot, jv message, jv args, Decision decision, GError **error)
{
    Site *site;
    auto_jv task = find_task(bot, message, json_str(args, "task"), &site, error);
    if (!json_ok(task))
        return false;
    auto_jv thread = thread_for_task(bot, site, task);
    if (json_has(thread, "") &&
        ts_time(json_str(thread, "thread")) < ts_time(json_str(message, "ts")))
        return decide(bot, message, thread, decision, json_str(args, "text"), error);
    return fail(error, "%s is %s, and waits for nothing that I had posted when you wrote",
                task_id(task), json_str(task, "state"));
}

bool chat_approve(Bot *bot, jv message, jv args, GError **error)
{
    return decide_by_id(bot, message, args, DECIDE_APPROVE, error);
}

bool chat_deny(Bot *bot, jv message, jv args, GError **error)
{
    return decide_by_id(bot, message, args, DECIDE_DENY, error);
}

bool chat_answer(Bot *bot, jv message, jv args, GError **error)
{
    return decide_by_id(bot, message, args, DECIDE_ANSWER, error);
}
