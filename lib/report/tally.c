/* Adding up the events of a period. */
#include "report/tally.h"

#include "base/process.h"
#include "task/record.h"

constexpr int MOST_DAYS = 366;
#define DATE "%Y-%m-%d"

struct Tally {
    Time since, until;
    jv digest;
    GHashTable *stays; /* by task, the Stay that it is in */
    jv failed;         /* by task, its failure, unless it has been tried again since */
    jv days;           /* by date */
};

typedef struct {
    State state;
    Time began;
} Stay;

/* Takes object[key] out, so that libjq can change it without a copy. The key may have dots. */
static jv take_member(jv *object, const char *key)
{
    jv member = jv_copy(json_peek_member(*object, key));
    json_set_member(object, key, jv_null());
    return member;
}

/* Adds each of `amounts` to the same member of object[group][key]. */
static void add_under(jv *object, const char *group, const char *key, jv amounts)
{
    jv members = json_detach(object, group), sums = take_member(&members, key);
    json_each_member(amounts, name, amount)
        json_add(&sums, name, json_num(amount, ""));
    json_set_member(&members, key, sums);
    json_set(object, group, members);
}

static void add_to_day(Tally *tally, jv event, jv amounts)
{
    g_autofree char *date = time_show(json_time(event, "time"), DATE);
    add_under(&tally->days, "", date, amounts);
}

static jv entry_of(jv record, const char *const *paths)
{
    jv entry = jv_object();
    json_copy_members(&entry, record, paths);
    return entry;
}

/* A child's work is told with its parent's. */
static void take_end(Tally *tally, jv event)
{
    bool landed = json_is(event, "type", "completed");
    if (json_has(event, "parent_task_id"))
        return;
    jv entry = entry_of(event, ARGV("task", "title", "time", "commit", "verdict", "approval",
                                    "error", "attempts", "usage", "author", "summary"));
    if (landed)
        json_append(&tally->digest, "merged", entry);
    else
        json_set_member(&tally->failed, json_str(event, "task"), entry);
    auto_jv one = JV_OBJECT(jv_string(landed ? "landed" : "failed"), jv_number(1));
    add_to_day(tally, event, one);
}

static void take_chat(Tally *tally, jv event)
{
    jv usage = json_peek(event, "usage");
    add_under(&tally->digest, "", "usage", usage);
    add_under(&tally->digest, "phases", json_str(event, "phase"), usage);
    add_under(&tally->digest, "models", json_str(event, "model"), usage);
    add_to_day(tally, event, usage);
}

static void take_test_run(Tally *tally, jv event)
{
    json_add(&tally->digest, "tests.runs", 1);
    json_add(&tally->digest, "tests.secs", json_num(event, "secs"));
}

static void take_finding(Tally *tally, jv event)
{
    const char *category = json_has(event, "category") ? json_str(event, "category") : "other";
    jv findings = json_detach(&tally->digest, "findings"), list = take_member(&findings, category);
    json_append(&list, "",
                entry_of(event, ARGV("time", "task", "severity", "message", "proposed_action")));
    json_set_member(&findings, category, list);
    json_set(&tally->digest, "findings", findings);
}

/* What went wrong around the tasks: a refused request, an outage. */
static void take_problem(Tally *tally, jv event)
{
    auto_jv one = JV_OBJECT(jv_string("count"), jv_number(1));
    add_under(&tally->digest, "problems", json_str(event, "message"), one);
}

static const struct {
    const char *type;
    void (*take)(Tally *tally, jv event);
} takers[] = {
    {"completed", take_end},     {"failed", take_end},      {"chat", take_chat},
    {"test-run", take_test_run}, {"finding", take_finding}, {"away", take_problem},
};

static void take(Tally *tally, jv event)
{
    for (size_t i = 0; i < G_N_ELEMENTS(takers); i++)
        if (json_is(event, "type", takers[i].type))
            return takers[i].take(tally, event);
    if (json_is(event, "level", "error"))
        take_problem(tally, event);
}

static void count_stay(Tally *tally, const Stay *stay, Time end)
{
    GTimeSpan span = stay ? end - MAX(stay->began, tally->since) : 0;
    if (span <= 0)
        return;
    g_autofree char *path = g_strconcat("states.", states[stay->state].name, nullptr);
    json_add(&tally->digest, path, (double)span / SECOND);
}

static void follow_state(Tally *tally, jv event, Time time)
{
    State state = state_named(json_str(event, "state"));
    const char *id = json_str(event, "task");
    if (state == TASK_UNKNOWN)
        return;
    count_stay(tally, g_hash_table_lookup(tally->stays, id), time);
    if (states[state].finished || json_is(event, "type", "removed"))
        g_hash_table_remove(tally->stays, id);
    else
        g_hash_table_insert(tally->stays, g_strdup(id),
                            g_memdup2(&(Stay){state, time}, sizeof(Stay)));
    if (state != TASK_FAILED)
        json_del_member(&tally->failed, id);
}

void tally_take(Tally *tally, jv event)
{
    Time time = json_time(event, "time");
    if (!time || time >= tally->until)
        return;
    follow_state(tally, event, time);
    if (time >= tally->since)
        take(tally, event);
}

static jv zeros(const char *const *names)
{
    jv counters = jv_object();
    for (; *names; names++)
        json_set_num(&counters, *names, 0);
    return counters;
}

#define USAGE                                                                                      \
    "requests", "prompt_tokens", "cached_tokens", "completion_tokens", "model_secs", "cost"

/* Steps of half a day miss no date, even where the clocks change. */
static void list_days(Tally *tally)
{
    g_autofree char *last = nullptr;
    for (Time time = MAX(tally->since, tally->until - MOST_DAYS * DAY);
         time < tally->until + DAY / 2; time += DAY / 2) {
        g_autofree char *date = time_show(MIN(time, tally->until), DATE);
        if (g_strcmp0(date, last) == 0)
            continue;
        jv day = JV_OBJECT(jv_string("date"), jv_string(date));
        auto_jv none = zeros(ARGV("landed", "failed", USAGE));
        json_update(&day, none);
        json_update(&day, json_peek_member(tally->days, date));
        json_append(&tally->digest, "days", day);
        g_free(last);
        last = g_steal_pointer(&date);
    }
}

Tally *tally_new(Time since, Time until)
{
    jv digest = jv_object();
    json_set_time(&digest, "since", since);
    json_set_time(&digest, "until", until);
    for (const char *const *key = ARGV("merged", "failed", "days"); *key; key++)
        json_set(&digest, *key, jv_array());
    for (const char *const *key = ARGV("findings", "problems", "states", "phases", "models"); *key;
         key++)
        json_set(&digest, *key, jv_object());
    json_set(&digest, "usage", zeros(ARGV(USAGE)));
    json_set(&digest, "tests", zeros(ARGV("runs", "secs")));
    Tally *tally = g_new(Tally, 1);
    *tally = (Tally){since,       until,
                     digest,      g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                     jv_object(), jv_object()};
    return tally;
}

jv tally_finish(Tally *tally)
{
    g_autofree Tally *taken = tally;
    GHashTableIter each;
    g_hash_table_iter_init(&each, tally->stays);
    for (void *stay; g_hash_table_iter_next(&each, nullptr, &stay);)
        count_stay(tally, stay, tally->until);
    json_each_member(tally->failed, id, failure)
        json_append(&tally->digest, "failed", jv_copy(failure));
    list_days(tally);
    g_hash_table_unref(tally->stays);
    json_clear(&tally->failed);
    json_clear(&tally->days);
    return taken->digest;
}
