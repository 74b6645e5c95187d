/* Sharing a model out: its server's slots among workers, and the day's tokens and cost. */
#include "model/ration.h"

#include "base/file.h"
#include "base/pulse.h"
#include "base/time.h"
#include "model/cache.h"

#include <unistd.h>

/* A short wait is watched closely. A long one must leave the processor to the model. */
static GTimeSpan next_look(Time began)
{
    return CLAMP((time_steady() - began) / 16, 2 * G_TIME_SPAN_MILLISECOND,
                 PULSE_MS * G_TIME_SPAN_MILLISECOND);
}

int ration_take_slot(const Model *model, GError **error)
{
    g_autoptr(GString) server = g_string_new(model->log ?: model->url); /* our own changes port */
    g_string_replace(server, "//localhost", "//127.0.0.1", 1);
    g_autofree char *name = cache_name(server->str);
    int slots = MAX(json_int(model->settings, "slots"), 1);
    Time began = time_steady();
    do {
        for (int slot = 0; slot < slots; slot++) {
            g_autofree char *path = cache_path("slots/%s.%d", name, slot);
            g_autoptr(GError) cause = nullptr;
            int held = file_lock(path, LOCK_EX | LOCK_NB, &cause);
            if (held >= 0)
                return held;
            if (error_code(cause) != OV_LATER) {
                fail_as(error, OV_LATER, "%s (XDG_CACHE_HOME names another place)", cause->message);
                return -1;
            }
        }
    } while (pulse_sleep(next_look(began), error));
    return -1;
}

static char *ledger_path(const Project *project)
{
    g_autofree char *day = time_show(time_now(), "%Y-%m-%d");
    g_autofree char *group =
        g_uri_escape_string(json_str(project->config, "limits.group"), nullptr, false);
    return *group
               ? g_strdup_printf("%s/overseer/usage/%s.%s.json", g_get_user_state_dir(), group, day)
               : project_path(project, "usage/%s.json", day);
}

static int open_ledger(const Project *project, int lock, GError **error)
{
    g_autofree char *path = ledger_path(project);
    int fd = file_open(path, lock == LOCK_EX ? O_RDWR | O_CREAT : O_RDONLY, error);
    if (fd >= 0)
        flock(fd, lock);
    return fd;
}

static jv read_ledger(int fd)
{
    g_autoptr(GString) text = fd < 0 ? nullptr : fd_read(fd, "the day's usage", MIB, nullptr);
    jv counters = text ? json_parse(text->str, text->len, nullptr) : jv_invalid();
    return json_ok(counters) ? counters : jv_object();
}

jv ration_today(const Project *project)
{
    auto_fd ledger = open_ledger(project, LOCK_SH, nullptr);
    return read_ledger(ledger);
}

/* Written in place, with no sync: this happens on every request. */
bool ration_charge(const Project *project, jv usage, GError **error)
{
    auto_fd ledger = project_prepare(project, error) ? open_ledger(project, LOCK_EX, error) : -1;
    if (ledger < 0)
        return false;
    auto_jv counters = read_ledger(ledger);
    json_each_member(usage, key, amount)
        json_add(&counters, key, json_num(amount, ""));
    g_autofree char *text = json_dump(counters);
    ssize_t length = strlen(text);
    return (pwrite(ledger, text, length, 0) == length && ftruncate(ledger, length) == 0) ||
           fail_errno(error, "cannot record the day's usage");
}

static bool is_within(const Project *project, const char *key, double used, GError **error)
{
    double limit = json_num(project->config, key);
    return !limit || used < limit ||
           fail_as(
               error, OV_LATER,
               "today's limit is reached (%s: %.10g); work goes on tomorrow, or once you raise it",
               key, limit);
}

bool ration_allows(const Project *project, jv entry, GError **error)
{
    auto_jv today = ration_today(project);
    double tokens = json_num(today, "prompt_tokens") - json_num(today, "cached_tokens") +
                    json_num(today, "completion_tokens");
    bool priced = json_num(entry, "input_price") || json_num(entry, "output_price");
    return is_within(project, "limits.daily_tokens", tokens, error) &&
           (!priced || is_within(project, "limits.daily_cost", json_num(today, "cost"), error));
}
