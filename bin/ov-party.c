/* ov-party: join a party and submit prompts to it; as its host, let people in. */
#include "base/cli.h"
#include "base/file.h"
#include "base/jsonl.h"
#include "base/process.h"
#include "base/text.h"
#include "base/time.h"
#include "serve/address.h"
#include "serve/api.h"

#include <string.h>
#include <unistd.h>

constexpr Time ASK_EVERY = SECOND / 4;

constexpr int UNAUTHORIZED = 401;

static gboolean as_json, then_view;
static char *name, *email, *server_url;
static GStrv files;

/* With --json, `answer`; else the sentence, which may hold a stranger's text. */
G_GNUC_PRINTF(3, 4) static bool tell(jv answer, GError **error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args), *harmless = text_printable(text);
    va_end(args);
    return as_json ? jsonl_print(answer, error) : puts(harmless) != EOF;
}

static jv call(const char *path, jv message, GError **error)
{
    auto_jv server = api_find(true, error);
    if (json_has(server, "url"))
        return api_call(server, path, message, nullptr, error);
    if (json_ok(server))
        fail(error, "you are in no party (see 'overseer host' and 'overseer join')");
    return jv_invalid();
}

/* {url, token}, from an invite or from a code and --server. */
static jv read_invitation(const char *given, GError **error)
{
    g_autofree char *text = g_strstrip(g_strdup(given));
    auto_jv invitation = address_of_invite(text);
    if (!json_has(invitation, "") && !server_url) {
        fail_as(error, OV_MISUSE,
                "that is no invite; to ask by the party's code, give --server its address too");
        return jv_invalid();
    }
    if (!json_has(invitation, ""))
        json_set_str(&invitation, "token", text);
    g_autofree char *url = address_read(server_url ?: json_str(invitation, "url"), error);
    if (url)
        json_set_str(&invitation, "url", url);
    return url ? jv_copy(invitation) : jv_invalid();
}

static bool refresh(jv *seat, int *status, GError **error)
{
    auto_jv you = api_call(*seat, "/party/me", jv_null(), status, error);
    json_update(seat, you);
    return json_ok(you);
}

/* Joining again gives the same seat, and with it the same prompts. */
static jv old_seat(const char *url, GError **error)
{
    auto_jv seat = api_seat(url, nullptr);
    int status = UNAUTHORIZED;
    if (!json_has(seat, "") || !refresh(&seat, &status, error)) {
        if (status == UNAUTHORIZED) /* else it may still be good, and must not be replaced */
            g_clear_error(error);
        return *error ? jv_invalid() : jv_null();
    }
    if (!name || json_is(seat, "asked", name))
        return api_keep_seat(seat, error) ? jv_copy(seat) : jv_invalid();
    cli_warn("a new name is a new seat; that of %s stays taken until the host dismisses it",
             json_str(seat, "name"));
    return jv_null();
}

static jv take_seat(const char *given, GError **error)
{
    auto_jv invitation = read_invitation(given, error);
    auto_jv seat =
        json_ok(invitation) ? old_seat(json_str(invitation, "url"), error) : jv_invalid();
    if (!json_ok(seat) || json_is(seat, "role", "member") ||
        (json_has(seat, "") && !strchr(given, '#')))
        return jv_copy(seat);

    auto_jv asked = jv_object();
    if (json_has(seat, "")) /* a guest who has been given the invite since */
        json_assign(&seat, api_call(seat, "/party/leave", asked, nullptr, nullptr));
    json_set_str(&asked, "name", name ?: g_get_user_name());
    if (email)
        json_set_str(&asked, "email", email);
    if (!json_assign(&seat, api_call(invitation, "/party/join", asked, nullptr, error)))
        return jv_invalid();
    json_set_str(&seat, "url", json_str(invitation, "url"));
    json_set_str(&seat, "asked", json_str(asked, "name"));
    return api_keep_seat(seat, error) ? jv_copy(seat) : jv_invalid();
}

static jv last_seat(GError **error)
{
    auto_jv seat = api_seat(nullptr, error);
    if (json_ok(seat) && !json_has(seat, ""))
        fail_as(error, OV_MISUSE, "you have joined no party yet; give the host's invite");
    return !*error && refresh(&seat, nullptr, error) ? jv_copy(seat) : jv_invalid();
}

/* A seat that is taken again may have had no address, or another. */
static bool send_email(jv seat, GError **error)
{
    auto_jv message = JV_OBJECT(jv_string("email"), jv_string(email));
    auto_jv you = api_call(seat, "/party/me", message, nullptr, error);
    return json_ok(you);
}

static bool await_host(jv *seat, GError **error)
{
    if (json_is(*seat, "role", "guest"))
        cli_warn("waiting for the host to let %s in", json_str(*seat, "name"));
    for (int status; json_is(*seat, "role", "guest"); g_usleep(ASK_EVERY))
        if (!refresh(seat, &status, error)) {
            if (status == UNAUTHORIZED)
                g_clear_error(error);
            return !*error && fail(error, "the host did not let you in");
        }
    return true;
}

static bool view(jv seat, GError **error)
{
    g_autofree char *program = path_of_program("ov-top");
    fflush(stdout);
    g_setenv("OVERSEER_URL", json_str(seat, "url"), true);
    g_setenv("OVERSEER_TOKEN", json_str(seat, "token"), true);
    execl(program, program, nullptr);
    return fail_errno(error, "cannot run '%s'", program);
}

static bool join(char **args, GError **error)
{
    auto_jv seat = *args ? take_seat(*args, error) : last_seat(error);
    if (!json_ok(seat) || (email && !send_email(seat, error)) || !await_host(&seat, error))
        return false;
    json_del(&seat, "asked");
    return tell(seat, error, "You are in, as %s.\nDashboard: %s/#token=%s", json_str(seat, "name"),
                json_str(seat, "url"), json_str(seat, "token")) &&
           (!then_view || view(seat, error));
}

static char *read_prompt(char **words, GError **error)
{
    if (*words)
        return g_strjoinv(" ", words);
    g_autoptr(GString) bytes = fd_read(STDIN_FILENO, "stdin", MIB, error);
    return bytes ? text_decode(bytes, "stdin", error) : nullptr;
}

static bool submit(char **args, GError **error)
{
    g_autofree char *prompt = read_prompt(args, error);
    if (!prompt)
        return false;
    auto_jv message = JV_OBJECT(jv_string("prompt"), jv_string(prompt));
    for (char **file = files; file && *file; file++)
        json_append(&message, "files", jv_string(*file));
    auto_jv row = call("/tasks", message, error);
    return json_ok(row) &&
           tell(row, error, "Submitted %s: %s", json_str(row, "id"), json_str(row, "title"));
}

static bool show_party(const char *path, jv message, GError **error)
{
    auto_jv party = call(path, message, error);
    g_autoptr(GString) text = g_string_new(nullptr);
    g_string_printf(text, "Party %s", json_str(party, "code"));
    if (json_has(party, "invite"))
        g_string_append_printf(text, ", invite %s", json_str(party, "invite"));
    json_each(json_peek(party, "members"), person)
        g_string_append_printf(text, "\n  %-8s %s",
                               json_is(person, "role", "guest") ? "waiting"
                               : json_bool(person, "online")    ? "online"
                                                                : "away",
                               json_str(person, "name"));
    return json_ok(party) && tell(party, error, "%s", text->str);
}

static bool members(char **, GError **error)
{
    return show_party("/party", jv_null(), error);
}

static bool decide(const char *verb, const char *person, GError **error)
{
    g_autofree char *segment = g_uri_escape_string(person, nullptr, false);
    g_autofree char *path = g_strdup_printf("/party/members/%s/%s", segment, verb);
    auto_jv nothing = jv_object();
    return show_party(path, nothing, error);
}

static bool admit(char **args, GError **error)
{
    return decide("admit", *args, error);
}

static bool dismiss(char **args, GError **error)
{
    return decide("dismiss", *args, error);
}

static bool leave(char **, GError **error)
{
    auto_jv nothing = jv_object(), you = call("/party/leave", nothing, error);
    auto_jv server = api_find(true, nullptr);
    return json_ok(you) && api_forget_seat(server, error) &&
           tell(you, error, "You have left the party.");
}

static const Command program = {
    .name = "ov-party",
    .summary = "Show who is in the party; join it, submit prompts, and let people in",
    .options = OPTIONS(OPTION_FLAG("json", 0, &as_json, "Print JSON in place of text")),
    .run = members,
    .commands = COMMANDS(
        &(Command){
            "join", "[INVITE]", "Take a seat by an invite or a code; with neither, your last",
            OPTIONS(OPTION_TEXT("name", 'u', "NAME", &name, "Your name; by default, your login"),
                    OPTION_TEXT("email", 0, "ADDRESS", &email, "For your credit in commits"),
                    OPTION_TEXT("server", 's', "URL", &server_url, "Where the party is"),
                    OPTION_FLAG("view", 0, &then_view, "Then run ov-top")),
            .run = join},
        &(Command){"submit", "[PROMPT...]", "Ask for a change; with no words, read it from stdin",
                   OPTIONS(OPTION_TEXTS("file", 'f', "PATH", &files, "A file that it may change")),
                   .run = submit},
        &(Command){"leave", .summary = "Give up your seat", .run = leave},
        &(Command){"admit", "NAME", "Let in someone who asks to join", .run = admit},
        &(Command){"dismiss", "NAME", "Send someone away; a member's going renews the invite",
                   .run = dismiss}),
};

int main(int, char **argv)
{
    return cli_main(&program, argv);
}
