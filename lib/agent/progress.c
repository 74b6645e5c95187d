/* Progress: telling work that gets somewhere from work that does not, and what is done then. */
#include "agent/progress.h"

#include "agent/source.h"
#include "base/file.h"
#include "base/text.h"
#include "task/event.h"

#include <string.h>
#include <unistd.h>

constexpr int LONGEST_PERIOD = 4;
constexpr int CYCLES_TO_NUDGE = 3;
constexpr int CYCLES_TO_STOP = 5;
constexpr int BARREN_TURNS = 12;
constexpr int REASON_COLUMNS = 300;

#define TIMINGS                                                                                    \
    "\\b\\d+(\\.\\d+)? "                                                                           \
    "?([mnuµ]?s|secs?|seconds?)\\b|\\d+m[\\d.]+s|\\d+:\\d\\d:[\\d.]+|0x[0-9a-f]{6,}"

char *progress_mark(jv call, const char *result, const char *tree)
{
    g_autoptr(GRegex) timings = g_regex_new(TIMINGS, 0, 0, nullptr);
    g_autofree char *steady = g_regex_replace_literal(timings, result, -1, 0, "", 0, nullptr);
    g_autofree char *arguments = json_dump(json_peek(call, "arguments"));
    g_autofree char *all = g_strconcat(json_str(call, "name"), arguments, tree, steady, nullptr);
    return digest_of(all);
}

/* How many times the last few steps have come round. */
static int cycles_of(jv marks)
{
    int count = json_len(marks, ""), most = 0;
    for (int period = 1; period <= LONGEST_PERIOD; period++) {
        int run = period;
        while (run < count && json_equal(json_peek_item(marks, count - 1 - run),
                                         json_peek_item(marks, count - 1 - run + period)))
            run++;
        most = MAX(most, run / period);
    }
    return most;
}

bool progress_check_loop(Pass *pass, GError **error)
{
    jv marks = pass->transcript.marks;
    int cycles = cycles_of(marks);
    bool idle = json_is(json_peek_item(marks, json_len(marks, "") - 1), "", "idle");
    if (cycles >= CYCLES_TO_STOP)
        pass_give_up(pass, idle ? "the model kept replying with no call that could be run"
                                : "the model went round in a loop");
    else if (pass->transcript.barren >= BARREN_TURNS)
        pass_give_up(pass, "for %d turns, each of the model's calls failed or had been made before",
                     BARREN_TURNS);
    return cycles < CYCLES_TO_NUDGE || pass->stuck || idle || pass_nudge(pass, "looping", error);
}

/* What this round has added to a counter of `usage`. */
static double spent(const Pass *pass, const char *counter)
{
    return json_num(json_peek(*pass->task, "usage"), counter) -
           json_num(json_peek(pass->transcript.standing, "before.usage"), counter);
}

static double secs_spent(const Pass *pass)
{
    return spent(pass, "model_secs") + spent(pass, "tool_secs");
}

int progress_secs_left(const Pass *pass)
{
    double most = (double)pass_setting(pass, "agent.max_secs");
    return most > 0 ? (int)CLAMP(most - secs_spent(pass), 1, G_MAXINT) : 0;
}

char *progress_limit(const Pass *pass)
{
    const struct {
        const char *key, *unit;
        double used;
    } limits[] = {
        {"agent.max_turns", "turns", spent(pass, "requests")},
        {"agent.max_tokens", "tokens",
         spent(pass, "prompt_tokens") - spent(pass, "cached_tokens") +
             spent(pass, "completion_tokens")},
        {"agent.max_secs", "seconds", secs_spent(pass)},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        double most = (double)pass_setting(pass, limits[i].key);
        if (most > 0 && limits[i].used >= most)
            return g_strdup_printf("not finished within %.0f %s (split the request, or raise %s)",
                                   most, limits[i].unit, limits[i].key);
    }
    return nullptr;
}

static void forget(const Pass *pass, const char *name)
{
    g_autofree char *path = project_workspace(pass->project, *pass->task, name);
    unlink(path);
}

/* An entry that begins an attempt, with no conversation and nothing held against it. */
static jv new_attempt(const char *lesson)
{
    jv entry = jv_object();
    for (const char *const *key = ARGV("phase", "feedback", "output", "intent", "gate", "demurred");
         *key; key++)
        json_set_str(&entry, *key, "");
    for (const char *const *key = ARGV("fruitless", "failures", "samples"); *key; key++)
        json_set_num(&entry, *key, 0);
    json_set_str(&entry, "lesson", lesson);
    return JV_OBJECT(jv_string("set"), entry);
}

/* The limits count from the start of a round, and the branch keeps what earlier ones did. */
static bool begin_round(Pass *pass, GError **error)
{
    jv task = *pass->task;
    auto_jv entry = new_attempt("");
    json_set_num(&entry, "set.round", json_num(task, "round"));
    json_set_str(&entry, "set.objection", "");
    json_set_num(&entry, "set.tries", 0);
    json_set_num(&entry, "set.restarts", 0);
    json_set_bool(&entry, "set.plain", false);
    json_set_str(&entry, "set.base", json_str(task, "base"));
    json_set_str(&entry, "set.origin", json_str(task, "head"));
    if (json_int(task, "round")) {
        json_set(&entry, "set.before.usage", jv_copy(json_peek(task, "usage")));
        json_set_num(&entry, "set.before.handoffs", json_num(task, "handoffs"));
        json_set_num(&entry, "set.attempts", json_num(task, "attempts"));
    }
    return pass_log(pass, "restart", entry, error);
}

/* Counts the verdicts since the number of failing tests last fell. */
static void note_feedback(Pass *pass, jv *entry)
{
    jv task = *pass->task, standing = pass->transcript.standing;
    gint64 verdicts = MAX(json_int(task, "attempts") - json_int(standing, "attempts"), 0);
    gint64 failures = json_len(task, "verdict.tests.failing"),
           fewest = json_int(standing, "failures");
    bool better = failures && failures < fewest;
    json_set_num(entry, "set.fruitless",
                 (double)(better ? 0 : json_int(standing, "fruitless") + verdicts));
    json_set_num(entry, "set.failures", (double)(better || !fewest ? failures : fewest));
    json_set_num(entry, "set.attempts", json_num(task, "attempts"));
    json_set_str(entry, "set.feedback", json_str(task, "feedback"));
    if (json_bool(task, "verdict.passed"))
        json_set_str(entry, "set.objection", json_str(task, "feedback"));
    json_set_str(entry, "set.phase", "");
    json_del(pass->task, "feedback");
}

bool progress_take_stock(Pass *pass, GError **error)
{
    jv *task = pass->task, *standing = &pass->transcript.standing;
    if ((!json_has(*standing, "round") ||
         json_int(*standing, "round") != json_int(*task, "round")) &&
        !begin_round(pass, error))
        return false;
    auto_jv entry = jv_object();
    /* The branch has taken in the target, and a restart must not undo that. */
    if (!json_is(*standing, "base", json_str(*task, "base"))) {
        json_set_str(&entry, "set.base", json_str(*task, "base"));
        json_set_str(&entry, "set.origin", json_str(*task, "head"));
    }
    if (json_has(*task, "feedback"))
        note_feedback(pass, &entry);
    if (json_len(entry, "") && !pass_log(pass, "note", entry, error))
        return false;

    gint64 fruitless = json_int(*standing, "fruitless");
    if (fruitless && fruitless >= pass_setting(pass, "agent.max_attempts")) {
        const char *feedback = json_str(*standing, "feedback");
        g_autofree char *reason = g_strndup(feedback, strcspn(feedback, "\n"));
        g_autofree char *last = text_line(reason, REASON_COLUMNS);
        pass_give_up(pass, "the change failed %d times with no progress, the last time with: %s",
                     (int)fruitless, last);
    }
    return true;
}

static bool keep_attempt(Pass *pass, int number, GError **error)
{
    const char *origin = json_str(pass->transcript.standing, "origin");
    g_autofree char *name = g_strdup_printf("attempt-%d.diff", number);
    g_autofree char *path = project_workspace(pass->project, *pass->task, name);
    g_autofree char *diff = repo_diff_text(pass->repo, origin, pass->tree->commit, MIB, error);
    return diff && (!*diff || file_write(path, diff, -1, error));
}

/* A model whose template knows no tools, and which has changed nothing, may never get the knack. */
static bool never_used_tools(const Pass *pass)
{
    return pass->model && pass->model->calls == CALLS_PROMPTED &&
           json_is(pass->transcript.standing, "origin", pass->tree->commit);
}

bool progress_start_over(Pass *pass, GError **error)
{
    g_autofree char *reason = g_steal_pointer(&pass->stuck);
    jv standing = pass->transcript.standing;
    int tries = (int)json_int(standing, "tries") + 1,
        restarts = (int)json_int(standing, "restarts");
    bool again = !pass->hopeless && restarts < pass_setting(pass, "agent.max_restarts");
    pass->hopeless = false;
    g_autofree char *limit = progress_limit(pass);
    if (limit) {
        task_fail(pass->task, "%s", limit);
        return pass->over = true;
    }
    if (!again && !(pass->model && model_escalate(pass->model, pass->task))) {
        const char *earlier =
            json_is(standing, "lesson", reason) ? "" : json_str(standing, "lesson");
        tries > 1 ? task_fail(pass->task, "gave up after %d fresh starts: %s%s%s", tries, reason,
                              *earlier ? "; before that, " : "", earlier)
                  : task_fail(pass->task, "%s", reason);
        return pass->over = true;
    }
    if (!pass_checkpoint(pass, error))
        return false;
    bool plain = again && (json_bool(standing, "plain") || never_used_tools(pass));
    event_log(pass->project, EVENT_WARN, *pass->task, "restart", "starting again %s, because %s",
              plain   ? "without tools"
              : again ? "clean"
                      : "with a larger model",
              reason);
    auto_jv entry = new_attempt(reason);
    json_set_bool(&entry, "set.plain", plain);
    json_set_num(&entry, "set.tries", tries);
    json_set_num(&entry, "set.restarts", again ? restarts + 1 : 0);
    json_del(pass->task, "verdict");
    json_del(pass->task, "summary");
    forget(pass, "handoff.yaml");
    return keep_attempt(pass, tries, error) &&
           pass_reset(pass, json_str(standing, "origin"), error) &&
           pass_log(pass, "restart", entry, error);
}
