/* Lessons: what a change to a task teaches later tasks. */
#include "task/lesson.h"

#include "base/file.h"
#include "base/text.h"
#include "task/record.h"

#include <string.h>

constexpr int TITLE_COLUMNS = 100;
constexpr int LESSON_COLUMNS = 400;
constexpr int LEAST_SUMMARY = 24;
constexpr int MOST_FACTS = 8;

/* What a person said outranks what a model concluded. */
constexpr double FROM_A_PERSON = 0.9;
constexpr double FROM_A_PROVED_CHANGE = 0.7;
constexpr double FROM_A_MODEL = 0.5;

static void teach(jv *lessons, jv task, const char *category, double confidence,
                  const char *subject, const char *text)
{
    /* Of a party member's task, only what its commit says is for others to read. */
    if (json_has(task, "author") && !g_str_equal(category, "update"))
        return;
    g_autofree char *about = text_line(subject, TITLE_COLUMNS);
    g_autofree char *said = text_line(text, LESSON_COLUMNS);
    jv note = jv_object();
    json_set_time(&note, "timestamp", time_now());
    json_set_str(&note, "category", category);
    json_set_printf(&note, "content", "%s%s%s", about, *about ? " -- " : "", said);
    json_set_num(&note, "confidence", confidence);
    json_set_str(&note, "task", task_id(task));
    json_append(lessons, "", note);
}

static void retract(jv *lessons, const char *task, const char *category)
{
    jv retraction = JV_OBJECT(jv_string("retract"), jv_string(task));
    if (category)
        json_set_str(&retraction, "category", category);
    json_append(lessons, "", retraction);
}

static void learn_from_people(jv *lessons, jv old, jv task)
{
    if (json_has(task, "gate.answer") &&
        !json_is(old, "gate.answer", json_str(task, "gate.answer")))
        teach(lessons, task, "decision", FROM_A_PERSON,
              json_str(task, json_has(task, "gate.message") ? "gate.message" : "title"),
              json_str(task, "gate.answer"));
    if (task_state(old) == TASK_REVIEW && task_state(task) == TASK_DEBUGGING &&
        json_has(task, "gate.by")) {
        const char *feedback = json_str(task, "feedback"), *words = strstr(feedback, "\n\n");
        g_autofree char *subject =
            g_strconcat("Asked in review of: ", json_str(task, "title"), nullptr);
        teach(lessons, task, "preference", FROM_A_PERSON, subject, words ? words + 2 : feedback);
    }
}

static void learn_from_handoff(jv *lessons, const Project *project, jv task)
{
    g_autofree char *path = project_workspace(project, task, "handoff.yaml");
    g_auto(Origin) origin = {.name = path};
    auto_jv handoff = yaml_read_file(path, &origin, nullptr);
    jv facts = json_peek(handoff, "key_learnings");
    json_each(facts, fact)
        if (fact_index >= json_len(facts, "") - MOST_FACTS && *json_str(fact, ""))
            teach(lessons, task, "pattern", FROM_A_MODEL, "", json_str(fact, ""));
}

static bool says_something(const char *text, jv task)
{
    return strlen(text) >= LEAST_SUMMARY && g_ascii_strcasecmp(text, json_str(task, "title")) != 0;
}

/* A change that the tests prove ends with no summary, and then its plan is the only account. */
static void learn_from_account(jv *lessons, const Project *project, jv task)
{
    const char *title = json_str(task, "title"), *summary = json_str(task, "summary");
    if (says_something(summary, task))
        return teach(lessons, task, "update",
                     json_bool(task, "verdict.proved") ? FROM_A_PROVED_CHANGE : FROM_A_MODEL, title,
                     summary);
    g_autofree char *path = project_workspace(project, task, "plan.md");
    g_autoptr(GString) plan = file_read(path, MIB, nullptr);
    if (plan && says_something(g_strstrip(plan->str), task))
        teach(lessons, task, "plan", FROM_A_MODEL, title, plan->str);
}

static void learn_from_success(jv *lessons, const Project *project, jv task)
{
    if (json_int(task, "round"))
        retract(lessons, task_id(task), "failure");
    if (json_has(task, "undoes")) {
        retract(lessons, json_str(task, "undoes"), "update");
        retract(lessons, json_str(task, "undoes"), "plan");
    } else {
        learn_from_account(lessons, project, task);
    }
    if (json_int(task, "handoffs"))
        learn_from_handoff(lessons, project, task);
}

char *lessons_path(const Project *project)
{
    return project_path(project, "lessons.jsonl");
}

void lessons_spool(const Project *project, jv old, jv task)
{
    if (!json_has(old, "") || !json_bool(project->config, "memory.learn"))
        return;
    auto_jv lessons = jv_array();
    learn_from_people(&lessons, old, task);
    /* A child's end is told by its parent's. */
    bool ends = task_state(old) != task_state(task) && !json_has(task, "parent_task_id");
    if (ends && task_state(task) == TASK_COMPLETED)
        learn_from_success(&lessons, project, task);
    if (ends && task_state(task) == TASK_FAILED && json_has(task, "head")) {
        g_autofree char *subject = g_strconcat("Failed: ", json_str(task, "title"), nullptr);
        teach(&lessons, task, "failure", FROM_A_MODEL, subject, json_str(task, "error"));
    }

    g_autofree char *path = lessons_path(project);
    auto_fd lock = json_len(lessons, "") ? file_lock(path, LOCK_EX, nullptr) : -1;
    json_each(lock < 0 ? jv_null() : lessons, lesson) {
        g_autofree char *json = json_dump(lesson), *line = g_strconcat(json, "\n", nullptr);
        file_append(path, line, nullptr);
    }
}
