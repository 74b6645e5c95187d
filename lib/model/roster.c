/* The configured models, and the order in which a piece of work should try them. */
#include "model/roster.h"

#include "model/locate.h"
#include "task/project.h"

#include <string.h>

#define SECTION "llama."

/* The keys that `typed` gives, checked; or, with `defaults`, all keys. */
static jv read_keys(jv typed, bool defaults, GError **error)
{
    g_autoptr(GArray) table = g_array_new(true, true, sizeof(Field));
    for (const Field *row = settings; row->key; row++) {
        if (!g_str_has_prefix(row->key, SECTION))
            continue;
        Field field = {row->key + strlen(SECTION), row->kind, defaults ? row->fallback : nullptr,
                       nullptr};
        g_array_append_val(table, field);
    }
    return fields_read((Field *)table->data, typed, nullptr, error);
}

static jv read_server(jv typed, GError **error)
{
    auto_jv keys = jv_object();
    json_update(&keys, typed);
    jv url = json_kind(typed, "") == JV_KIND_OBJECT ? json_peek(typed, "url") : typed;
    if (json_has(url, ""))
        json_set(&keys, "server_url", jv_copy(url));
    json_del(&keys, "url");
    auto_jv server = read_keys(keys, false, error);
    if (!json_ok(server))
        return jv_invalid();
    g_autofree char *address = g_strstrip(g_strdup(json_str(server, "server_url")));
    if (*address && !strpbrk(address, " ,") && !json_has(server, "servers"))
        return jv_copy(server);
    fail(error, "expected one URL, or a `url` with keys such as `slots`");
    return jv_invalid();
}

/* A `server_url` beside `servers` is one more of them. One that is named twice counts once. */
static bool read_pool(jv *entry, GError **error)
{
    auto_jv typed = jv_copy(json_peek(*entry, "servers")), by_address = jv_object();
    if (!json_len(typed, ""))
        return true;
    if (*json_str(*entry, "server_url"))
        json_append(&typed, "", jv_copy(json_peek(*entry, "server_url")));
    json_del(entry, "servers");
    json_each(typed, item) {
        auto_jv server = read_server(item, error);
        if (!json_ok(server))
            return fail_within(error, "servers: item %d", item_index + 1);
        g_autofree char *address = locate_tidy_url(json_str(server, "server_url"));
        if (!json_has(json_peek_member(by_address, address), ""))
            json_append(entry, "servers", jv_copy(server));
        json_set_member(&by_address, address, jv_true());
    }
    return true;
}

static bool has_own_server(jv keys)
{
    return json_has(keys, "server_url") || json_len(keys, "servers") || json_has(keys, "file");
}

/* An entry that has a server of its own inherits nothing, and so no other server's key. */
static jv read_entry(jv config, const char *name, jv typed, GError **error)
{
    auto_jv own = read_keys(typed, false, error);
    auto_jv entry =
        has_own_server(own) ? read_keys(own, true, nullptr) : jv_copy(json_peek(config, "llama"));
    json_update(&entry, own);
    json_set_str(&entry, "name", name);
    if (json_ok(own) && read_pool(&entry, error))
        return jv_copy(entry);
    bool inherited = json_ok(own) && !has_own_server(own);
    fail_within(error, ".overseer/config.yaml: %s%s", inherited ? "llama" : "models.",
                inherited ? "" : name);
    return jv_invalid();
}

static bool check_phases(jv config, GError **error)
{
    static const char *const phases[] = {"plan",   "implement", "debug", "handoff",
                                         "review", "evaluate",  nullptr};
    json_each_member(json_peek(config, "routing.phases"), phase, name) {
        if (!g_strv_contains(phases, phase))
            return fail(error,
                        ".overseer/config.yaml: routing.phases: no phase '%s'; there are plan, "
                        "implement, debug, handoff, review and evaluate",
                        phase);
        if (json_has(name, "") && !*json_str(name, ""))
            return fail(error, ".overseer/config.yaml: routing.phases.%s must be a model's name",
                        phase);
    }
    return true;
}

jv roster_read(jv config, GError **error)
{
    if (!check_phases(config, error))
        return jv_invalid();
    auto_jv named = jv_array();
    /* A `llama` section that names nothing gives way to a model that is named for its tier. */
    bool set =
        has_own_server(json_peek(config, "llama")) || !json_is(config, "llama.model", "default");
    bool replaced = json_has(config, "models.default");
    json_each_member(json_peek(config, "models"), name, typed) {
        jv entry = read_entry(config, name, typed, error);
        if (!json_ok(entry))
            return entry;
        replaced |= !set && json_int(entry, "tier") <= json_int(config, "llama.tier");
        json_append(&named, "", entry);
    }
    if (replaced)
        return jv_copy(named);
    jv first = read_entry(config, "default", jv_null(), error);
    return json_ok(first) ? jv_array_concat(JV_ARRAY(first), jv_copy(named)) : first;
}

jv roster_find(jv config, const char *name, GError **error)
{
    auto_jv roster = roster_read(config, error), names = jv_array();
    if (!json_ok(roster))
        return jv_invalid();
    json_each(roster, entry) {
        if (json_is(entry, "name", name) || json_is(entry, "model", name))
            return jv_copy(entry);
        json_append(&names, "", jv_string(json_str(entry, "name")));
    }
    if (!json_len(config, "models")) {
        auto_jv typed = JV_OBJECT(jv_string("model"), jv_string(name));
        return read_entry(config, name, typed, error);
    }
    g_autofree char *known = json_join(names, "", ", ");
    fail(error, "no model '%s' in .overseer/config.yaml, which has %s", name, known);
    return jv_invalid();
}

int roster_next_tier(jv roster, int tier)
{
    int next = tier;
    json_each(roster, entry) {
        int other = json_int(entry, "tier");
        next = other > tier && (next == tier || other < next) ? other : next;
    }
    return next;
}

static int count_matches(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex =
        g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_MULTILINE, 0, nullptr);
    g_autoptr(GMatchInfo) match = nullptr;
    int count = 0;
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match) && count < 10;
         g_match_info_next(match, nullptr))
        count++;
    return count;
}

int request_complexity(jv task)
{
    static const struct {
        const char *member, *pattern;
        int matches, points;
    } signs[] = {
        {"description", "(?s).{800}", 1, 1},
        {"description", "(?s).{2000}", 1, 1},
        {"description", "^[ \\t]*+([-*] \\[[ x]\\]|\\d+\\. )", 2, 1},
        {"description", "^[ \\t]*+([-*] \\[[ x]\\]|\\d+\\. )", 5, 1},
        {"description", "\\b\\w{2,}+\\.[a-z]{1,4}\\b", 2, 1},
        {"description", "\\b\\w{2,}+\\.[a-z]{1,4}\\b", 5, 1},
        {"description", "^```", 6, 1},
        {"title", "\\b(refactor|redesign|migrate|rewrite|overhaul|architecture)", 1, 3},
        {"title", "\\b(typo|readme|bump|rename|format|lint)\\b", 1, -2},
    };
    int score = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
        if (count_matches(signs[i].pattern, json_str(task, signs[i].member)) >= signs[i].matches)
            score += signs[i].points;
    return CLAMP(score, 0, 10);
}

static int starting_tier(jv config, jv roster, jv task)
{
    int step = json_int(config, "routing.complex_at"), tier = roster_next_tier(roster, -1);
    if (step && roster_next_tier(roster, tier) > tier)
        for (int rises = request_complexity(task) / step; rises > 0; rises--)
            tier = roster_next_tier(roster, tier);
    return tier;
}

/* Tiers from the wanted one upwards, and then those below it, downwards. */
static gint64 distance(jv entry, gint64 wanted)
{
    gint64 above = json_int(entry, "tier") - wanted;
    return above >= 0 ? above : G_MAXINT - above;
}

jv roster_rank(jv config, jv task, const char *phase, GError **error)
{
    /* A request that names its model may do so to keep its code from the others. */
    const char *pinned = json_str(task, "model");
    const char *assigned =
        json_str(json_peek_member(json_peek(config, "routing.phases"), phase), "");
    auto_jv roster = roster_read(config, error), first = jv_null();
    if (!json_ok(roster) ||
        ((*pinned || *assigned) &&
         !json_assign(&first, roster_find(config, *pinned ? pinned : assigned, error))))
        return jv_invalid();
    if (*pinned)
        return JV_ARRAY(jv_copy(first));

    gint64 reached = json_int(task, "tier");
    gint64 wanted = *assigned ? json_int(first, "tier") : starting_tier(config, roster, task);
    jv ranked = *assigned && wanted >= reached ? JV_ARRAY(jv_copy(first)) : jv_array();
    wanted = MAX(wanted, reached);
    for (;;) {
        jv best = jv_null();
        json_each(roster, entry) {
            bool taken = false;
            json_each(ranked, other)
                taken |= json_equal(entry, other);
            if (!taken && (!json_has(best, "") || distance(entry, wanted) < distance(best, wanted)))
                best = entry;
        }
        if (!json_has(best, "") || (json_len(ranked, "") && !json_bool(config, "routing.fallback")))
            return ranked;
        json_append(&ranked, "", jv_copy(best));
    }
}
