/* The task record and its states. */
#include "task/record.h"

#include "base/text.h"

#include <string.h>

constexpr int ID_DIGITS = 12;
constexpr int ID_LIMIT = 80;
constexpr int BRANCH_DIGITS = 8;
constexpr int SLUG_BYTES = 30;

const StateInfo states[] = {
    [TASK_PENDING] = {"pending", nullptr, LANE_WORK},
    [TASK_PLANNING] = {"planning", "plan", LANE_WORK, .active = true},
    [TASK_IMPLEMENTING] = {"implementing", "implement", LANE_WORK, .active = true},
    [TASK_TESTING] = {"testing", "test", LANE_WORK, .active = true},
    [TASK_DEBUGGING] = {"debugging", "debug", LANE_WORK, .active = true},
    [TASK_REVIEW] = {"review", nullptr, LANE_LAND},
    [TASK_MERGING] = {"merging", nullptr, LANE_LAND, .active = true},
    [TASK_CONFLICT] = {"conflict", nullptr, LANE_LAND},
    [TASK_BLOCKED] = {"blocked", nullptr, LANE_LAND},
    [TASK_COMPLETED] = {"completed", .finished = true},
    [TASK_FAILED] = {"failed", .finished = true},
    [TASK_CANCELLED] = {"cancelled", .finished = true},
    [TASK_UNKNOWN] = {.name = "unknown"},
};

State state_named(const char *name)
{
    State state = TASK_PENDING;
    while (state < TASK_UNKNOWN && !g_str_equal(states[state].name, name))
        state++;
    return state;
}

char *state_list(char **names, GError **error)
{
    g_autofree char *joined = g_strjoinv(",", names);
    g_auto(GStrv) each = g_strsplit(joined, ",", -1);
    g_autoptr(GString) list = g_string_new(nullptr);
    for (char **name = each; *name; name++) {
        if (state_named(g_strstrip(*name)) == TASK_UNKNOWN) {
            fail_as(error, OV_MISUSE, "unknown state '%s' (see overseer-task(5))", *name);
            return nullptr;
        }
        g_string_append_printf(list, "%s'%s'", list->len ? "," : "", *name);
    }
    return g_strdup(list->str);
}

State task_state(jv task)
{
    const char *name = json_str(task, "state");
    return *name ? state_named(name) : TASK_PENDING;
}

const char *task_id(jv task)
{
    return json_str(task, "id");
}

bool task_id_is_valid(const char *id)
{
    size_t length = strspn(id, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_");
    return g_str_has_prefix(id, "os-") && length > strlen("os-") && length <= ID_LIMIT &&
           !id[length];
}

void task_move(jv *task, State state)
{
    json_set_str(task, "state", states[state].name);
    if (states[state].phase)
        json_set_str(task, "phase", states[state].phase);
}

void task_fail(jv *task, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *reason = g_strdup_vprintf(format, args);
    va_end(args);
    task_move(task, TASK_FAILED);
    json_set_str(task, "error", reason);
}

void task_send_back(jv *task, const char *feedback)
{
    json_set_str(task, "feedback", feedback);
    task_move(task, TASK_DEBUGGING);
}

bool task_is_approved(jv task)
{
    return json_has(task, "approval") && json_is(task, "approval.commit", json_str(task, "head"));
}

bool task_needs_approval(jv task)
{
    return (json_bool(task, "requires_approval") || json_has(task, "approval")) &&
           !task_is_approved(task);
}

char *task_request(jv task)
{
    GString *text = g_string_new(nullptr);
    g_string_printf(text, "# %s\n\n%s", json_str(task, "title"), json_str(task, "description"));
    jv gates = json_peek(task, "gates");
    json_each(gates, gate)
        if (json_has(gate, "answer"))
            g_string_append_printf(text, "\n\nQuestion: %s\nAnswer: %s", json_str(gate, "message"),
                                   json_str(gate, "answer"));
    return g_strchomp(g_string_free(text, false));
}

static char *slug_of(const char *title)
{
    GString *slug = g_string_new(nullptr);
    for (const char *p = title; *p && slug->len < SLUG_BYTES; p++) {
        if (g_ascii_isalnum(*p))
            g_string_append_c(slug, g_ascii_tolower(*p));
        else if (slug->len && slug->str[slug->len - 1] != '-')
            g_string_append_c(slug, '-');
    }
    if (slug->len && slug->str[slug->len - 1] == '-')
        g_string_truncate(slug, slug->len - 1);
    return g_string_free(slug, false);
}

/* The start of an id tells tasks apart only if we made it. */
static void name_branch(jv *task, bool id_is_ours, jv config)
{
    g_autofree char *slug = slug_of(json_str(*task, "title"));
    const char *prefix = json_str(config, "git.branch_prefix");
    json_set_printf(task, "branch", "%s%stask-%.*s%s%s", prefix,
                    *prefix && !g_str_has_suffix(prefix, "/") ? "/" : "",
                    id_is_ours ? BRANCH_DIGITS : ID_LIMIT, task_id(*task) + strlen("os-"),
                    *slug ? "-" : "", slug);
}

void task_complete(jv *draft, jv config)
{
    g_autofree char *digits = text_random_hex(ID_DIGITS);
    jv task = jv_object();
    json_set_printf(&task, "id", "os-%s", digits);
    for (const char *const *key = (const char *[]){"title", "description", "branch", nullptr}; *key;
         key++)
        json_set_str(&task, *key, "");
    json_set_str(&task, "state", "pending");
    json_set_str(&task, "phase", "plan");
    json_set_num(&task, "priority", 0);
    json_set_bool(&task, "requires_approval", false);
    json_set_str(&task, "merge_target", json_str(config, "git.merge_target"));
    json_set_time(&task, "created_at", time_now());
    json_set(&task, "updated_at", jv_copy(json_peek(task, "created_at")));
    json_set_num(&task, "handoffs", 0);
    json_update(&task, *draft);

    if (json_is(task, "branch", ""))
        name_branch(&task, !json_has(*draft, "id") || json_has(*draft, "parent_task_id"), config);
    if (!json_has(task, "content_hash")) {
        g_autofree char *hash = task_hash(task);
        json_set_str(&task, "content_hash", hash);
    }
    json_assign(draft, task);
}

jv task_new_child(jv parent, const char *purpose, const char *title, const char *description,
                  jv config)
{
    g_autofree char *seed = g_strconcat(task_id(parent), " ", purpose, nullptr);
    g_autofree char *digits = g_compute_checksum_for_string(G_CHECKSUM_SHA256, seed, -1);
    jv child = jv_object();
    json_set_printf(&child, "id", "os-%.*s", ID_DIGITS, digits);
    json_set_str(&child, "title", title);
    json_set_str(&child, "description", description);
    json_set_str(&child, "parent_task_id", task_id(parent));
    json_set_num(&child, "priority", json_num(parent, "priority") + 1);
    if (json_has(parent, "author"))
        json_set(&child, "author", jv_copy(json_peek(parent, "author")));
    task_complete(&child, config);
    return child;
}

char *task_hash(jv task)
{
    g_autofree char *dependencies = json_join(task, "dependencies", "");
    g_autofree char *text = g_strconcat(json_str(task, "title"), json_str(task, "description"),
                                        json_str(task, "merge_target"),
                                        json_str(task, "parent_task_id"), dependencies, nullptr);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}
