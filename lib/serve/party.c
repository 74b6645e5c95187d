/* A party: its code, its invite's secret, and who has joined. */
#include "serve/party.h"

#include "base/time.h"
#include "serve/secret.h"
#include "task/event.h"

#include <stdlib.h>

constexpr Time GUEST_PATIENCE = 10 * MINUTE;

constexpr int CODE_LETTERS = 4;
constexpr int MAX_GUESTS = 8;

struct Party {
    const Project *project;
    char *path;
    int seats;
    jv kept;    /* {code, secret, people} */
    jv streams; /* id -> how many are open */
    bool described;
};

static jv new_party()
{
    static const char letters[] =
        "ABCDEFGHJKLMNPQRSTUVWXYZ"; /* no I or O, which look like digits */
    char code[CODE_LETTERS + 1] = "";
    for (int i = 0; i < CODE_LETTERS; i++)
        code[i] = letters[g_random_int_range(0, sizeof letters - 1)];
    g_autofree char *secret = secret_new();
    return JV_OBJECT(jv_string("code"), jv_string(code), jv_string("secret"), jv_string(secret));
}

/* Takes over `changed`, which counts only once it is on disk. */
static bool keep(Party *party, jv changed, GError **error)
{
    auto_jv next = changed;
    party->described = false;
    return secret_save(party->path, next, error) && json_assign(&party->kept, jv_copy(next));
}

Party *party_open(const Project *project, int seats, bool anew, GError **error)
{
    Party *party = g_new(Party, 1);
    *party = (Party){project, project_path(project, "party.json"), seats, .streams = jv_object()};
    if ((anew || json_assign(&party->kept, secret_load(party->path, error))) &&
        (*party_secret(party) || keep(party, new_party(), error)))
        return party;
    party_free(party);
    return nullptr;
}

void party_free(Party *party)
{
    json_clear(&party->kept);
    json_clear(&party->streams);
    g_free(party->path);
    g_free(party);
}

const char *party_code(const Party *party)
{
    return json_str(party->kept, "code");
}

const char *party_secret(const Party *party)
{
    return json_str(party->kept, "secret");
}

static jv people(const Party *party)
{
    return json_peek(party->kept, "people");
}

jv party_person(const Party *party, const char *key, const char *value)
{
    json_each(people(party), person)
        if (json_is(person, key, value))
            return person;
    return jv_null();
}

jv party_bearer(const Party *party, const char *token)
{
    json_each(people(party), person)
        if (secret_has_digest(token, json_str(person, "digest")))
            return person;
    return jv_null();
}

static bool has_room(const Party *party, const char *role, GError **error)
{
    bool is_seat = g_str_equal(role, "member");
    int left = is_seat ? party->seats : MAX_GUESTS;
    json_each(people(party), person)
        left -= json_is(person, "role", role);
    return left > 0 || fail_as(error, OV_LATER,
                               is_seat ? "the party is full" : "too many are waiting for the host");
}

/* The form in which names that look alike are the same. */
static char *folded(const char *name)
{
    g_autofree char *plain = g_utf8_normalize(name, -1, G_NORMALIZE_NFKC);
    return g_utf8_casefold(plain, -1);
}

static char *free_name(const Party *party, const char *wanted)
{
    for (int number = 1;; number++) {
        g_autofree char *name =
            number > 1 ? g_strdup_printf("%s-%d", wanted, number) : g_strdup(wanted);
        g_autofree char *key = folded(name);
        if (!g_str_equal(key, HOST_NAME) && !json_has(party_person(party, "key", key), ""))
            return g_steal_pointer(&name);
    }
}

/* The party with `person` in place of the one of this name, or without them if it is null. */
static jv with_person(const Party *party, const char *name, jv person)
{
    jv changed = jv_copy(party->kept);
    json_set(&changed, "people", jv_array());
    json_each(people(party), other)
        if (!json_is(other, "name", name))
            json_append(&changed, "people", jv_copy(other));
    if (json_has(person, ""))
        json_append(&changed, "people", jv_copy(person));
    return changed;
}

static void announce(const Party *party, jv person)
{
    const char *name = json_str(person, "name");
    if (json_is(person, "role", "member"))
        event_log(party->project, EVENT_INFO, jv_null(), "joined", "%s has joined", name);
    else
        event_log(party->project, EVENT_WARN, jv_null(), "knocked",
                  "%s asks to join (overseer party admit \"%s\")", name, name);
}

jv party_join(Party *party, jv asked, bool invited, GError **error)
{
    const char *role = invited ? "member" : "guest";
    if (!has_room(party, "member", error) || !has_room(party, role, error))
        return jv_invalid();
    g_autofree char *name = free_name(party, json_str(asked, "name")), *key = folded(name);
    g_autofree char *id = secret_new(), *token = secret_new(), *digest = secret_digest(token);
    auto_jv told =
        JV_OBJECT(jv_string("name"), jv_string(name), jv_string("role"), jv_string(role));
    auto_jv person = jv_copy(asked);
    json_update(&person, told);
    json_set_str(&person, "id", id);
    json_set_str(&person, "key", key);
    json_set_str(&person, "digest", digest);
    json_set_time(&person, "since", time_now());
    if (!keep(party, with_person(party, name, person), error))
        return jv_invalid();
    announce(party, person);
    json_set_str(&told, "token", token);
    return jv_copy(told);
}

bool party_set_email(Party *party, const char *name, const char *email, GError **error)
{
    auto_jv person = jv_copy(party_person(party, "name", name));
    json_set_str(&person, "email", email);
    return keep(party, with_person(party, name, person), error);
}

bool party_admit(Party *party, const char *name, GError **error)
{
    auto_jv person = jv_copy(party_person(party, "name", name));
    if (!json_is(person, "role", "guest"))
        return true;
    json_set_str(&person, "role", "member");
    if (!has_room(party, "member", error) || !keep(party, with_person(party, name, person), error))
        return false;
    announce(party, person);
    return true;
}

bool party_remove(Party *party, const char *name, bool dismissed, GError **error)
{
    auto_jv person = jv_copy(party_person(party, "name", name));
    bool was_member = json_is(person, "role", "member");
    g_autofree char *secret = secret_new();
    jv changed = with_person(party, name, jv_null());
    if (was_member && dismissed)
        json_set_str(&changed, "secret", secret);
    if (!keep(party, changed, error))
        return false;
    if (was_member)
        event_log(party->project, EVENT_INFO, jv_null(), "left", "%s has left",
                  json_str(person, "name"));
    return true;
}

bool party_has_changed(Party *party)
{
    auto_jv all = jv_copy(people(party));
    json_each(all, person)
        if (json_is(person, "role", "guest") &&
            time_now() - json_time(person, "since") > GUEST_PATIENCE)
            party_remove(party, json_str(person, "name"), false, nullptr);
    bool changed = !party->described;
    party->described = true;
    return changed;
}

static int streams_of(const Party *party, const char *id)
{
    return (int)json_int(json_peek_member(party->streams, id), "");
}

int party_count_streams(Party *party, const char *id, int change)
{
    int count = streams_of(party, id) + change;
    party->described &= !change;
    if (count)
        json_set_member(&party->streams, id, jv_number(count));
    else
        json_del_member(&party->streams, id);
    return count;
}

static jv describe(const char *name, const char *role, bool online)
{
    return JV_OBJECT(jv_string("name"), jv_string(name), jv_string("role"), jv_string(role),
                     jv_string("online"), jv_bool(online));
}

jv party_describe(const Party *party, bool with_guests)
{
    jv told = jv_object();
    json_set_str(&told, "code", party_code(party));
    json_set_num(&told, "seats", party->seats);
    json_append(&told, "members", describe(HOST_NAME, "host", streams_of(party, "")));
    json_each(people(party), person)
        if (with_guests || json_is(person, "role", "member"))
            json_append(&told, "members",
                        describe(json_str(person, "name"), json_str(person, "role"),
                                 streams_of(party, json_str(person, "id"))));
    return told;
}
