/* A request that is saved or asked again, and what that does to its unfinished tasks. */
#include "queue/amend.h"

#include "base/process.h"
#include "queue/edit.h"
#include "task/gate.h"
#include "task/request.h"

/* The members that ask for work besides the words, and those that only steer it. */
#define DEMANDS "test", "files", "dependencies"
#define STEERING "priority", "due_at", "defer_until", "model", "max_retries", "split"

static bool differ(jv a, jv b, const char *const *keys)
{
    for (; *keys; keys++)
        if (!json_equal(json_peek(a, *keys), json_peek(b, *keys)))
            return true;
    return false;
}

bool amend_is_other_work(jv a, jv b)
{
    return differ(a, b, ARGV("title", "description", DEMANDS));
}

/* As the keys of an object. */
static jv words_of(const char *text)
{
    jv words = jv_object();
    g_auto(GStrv) tokens = g_str_tokenize_and_fold(text, nullptr, nullptr);
    for (char **token = tokens; *token; token++)
        json_set_member(&words, *token, jv_true());
    return words;
}

/* Whether most words of the shorter text are in the longer. */
static bool are_alike(const char *a, const char *b)
{
    auto_jv ours = words_of(a), theirs = words_of(b);
    int shared = 0;
    json_each_member(ours, word, present)
        shared += json_has(json_peek_member(theirs, word), "");
    return 2 * shared > MIN(json_len(ours, ""), json_len(theirs, ""));
}

/* A step's own title and description are mostly its formula's words. */
static const char *title_asked(jv task)
{
    return json_str(task, json_has(task, "step") ? "asked.title" : "title");
}

/* A file with front matter alone gives a task that is called after the file. */
static bool lacks_words(jv task)
{
    g_autofree char *file = request_stem(json_str(task, "source"));
    g_autofree char *title = request_stem(json_str(task, "title"));
    return !*json_str(task, "description") && g_str_equal(file, title);
}

/* A name may serve again for another request, and two folders may have files of one name. */
static bool is_same_request(jv a, jv b)
{
    if (g_str_equal(title_asked(a), title_asked(b)))
        return true;
    return !differ(a, b, ARGV("source")) &&
           (lacks_words(b) || are_alike(title_asked(a), title_asked(b)) ||
            (!json_has(a, "step") && !json_has(b, "step") &&
             are_alike(json_str(a, "description"), json_str(b, "description"))));
}

jv amend_candidates(Store *store, jv draft)
{
    jv candidates = jv_array();
    if (!json_has(draft, "source"))
        return candidates;
    g_autofree char *stem = request_stem(json_str(draft, "source"));
    auto_jv found = store_select(store, "stem = %Q AND open ORDER BY rowid DESC", stem);
    json_each(found, other)
        if (is_same_request(draft, other))
            json_append(&candidates, "", jv_copy(other));
    return candidates;
}

/* Whether `holder` has a gate that a person would call the same. */
static bool has_gate_like(jv holder, jv gate)
{
    jv gates = json_peek(holder, "gates");
    json_each(gates, other)
        if (!differ(gate, other, ARGV("type", "when", "message")) &&
            (gate_type(gate) == GATE_APPROVAL || !differ(gate, other, ARGV("ref"))))
            return true;
    return false;
}

static void add_new_gates(jv *task, jv old, jv fresh)
{
    json_each(json_peek(fresh, "gates"), gate)
        if (!has_gate_like(old, gate))
            json_append(task, "gates", jv_copy(gate));
}

/* Drops the gates that left the file, and adds those that are new. True if there were any. */
static bool amend_gates(jv *task, jv old, jv fresh)
{
    jv before = json_peek(old, "gates");
    json_del(task, "gates");
    json_each(before, gate) {
        if (has_gate_like(fresh, gate) || !has_gate_like(json_peek(old, "asked"), gate))
            json_append(task, "gates", jv_copy(gate));
        else if (json_is(gate, "id", json_str(old, "gate.id")))
            json_del(task, "gate");
    }
    add_new_gates(task, old, fresh);
    return differ(*task, old, ARGV("gates"));
}

jv amend_task(jv old, jv draft, jv fresh)
{
    jv task = jv_copy(old), asked = json_peek(old, "asked");
    json_copy_members(&task, fresh, ARGV("title", "description", "formula", "meta"));
    for (const char *const *key = ARGV("test", "files", "requires_approval", STEERING); *key; key++)
        if (differ(asked, draft, ARGV(*key)))
            json_copy_members(&task, fresh, ARGV(*key));
    if (json_has(draft, "step") || differ(asked, draft, ARGV("depends_on")))
        json_copy_members(&task, fresh, ARGV("dependencies"));

    bool other_work = amend_is_other_work(old, task), other_gates = amend_gates(&task, old, fresh);
    if (other_work)
        json_copy_members(&task, fresh, ARGV("content_hash"));
    if (other_gates || other_work)
        edit_start_over(&task);
    if (!json_equal(task, old))
        json_copy_members(&task, fresh, ARGV("asked"));
    return task;
}

static bool demands(jv task, const char *key)
{
    return *json_str(task, key) || json_len(task, key);
}

static bool contradicts(jv old, jv fresh, const char *key)
{
    return demands(old, key) && demands(fresh, key) && differ(old, fresh, ARGV(key));
}

bool amend_is_repeat(jv old, jv fresh)
{
    if (differ(old, fresh, ARGV("title", "description")))
        return false;
    if (task_state(old) != TASK_COMPLETED)
        return !contradicts(old, fresh, "files") && !contradicts(old, fresh, "dependencies") &&
               !(json_has(fresh, "step") && contradicts(old, fresh, "test"));
    for (const char *const *key = ARGV(DEMANDS); *key; key++)
        if (demands(fresh, *key) && differ(old, fresh, ARGV(*key)))
            return false;
    return true;
}

jv amend_by_repeat(jv old, jv draft, jv fresh, GError **error)
{
    if (task_state(old) == TASK_COMPLETED)
        return jv_copy(old);
    if (contradicts(old, fresh, "test")) {
        fail(error, "%s already asks that, with the test `%s` (cancel it, or use --again)",
             task_id(old), json_str(old, "test"));
        return jv_invalid();
    }
    jv task = jv_copy(old);
    for (const char *const *key = ARGV(DEMANDS); *key; key++)
        if (demands(fresh, *key))
            json_copy_members(&task, fresh, ARGV(*key));
    for (const char *const *key = ARGV(STEERING); *key; key++)
        if (json_has(draft, *key))
            json_copy_members(&task, fresh, ARGV(*key));
    /* An approval that was given stands, for the commit that it was given to. */
    if (json_bool(draft, "requires_approval") && !json_has(old, "approval"))
        json_set_bool(&task, "requires_approval", true);
    add_new_gates(&task, old, fresh);
    if (differ(old, task, ARGV(DEMANDS, "gates")))
        edit_start_over(&task);
    return task;
}
