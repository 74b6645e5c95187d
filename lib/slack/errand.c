/* Errands. */
#include "slack/errand.h"

#include "base/file.h"
#include "base/process.h"
#include "base/pulse.h"
#include "slack/inbox.h"
#include "slack/outbox.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr size_t OUTPUT_LIMIT = 16 * MIB;
constexpr Time TIME_LIMIT = 2 * HOUR;

constexpr int MOST_AT_ONCE = 4;

typedef struct {
    const Site *site;
    jv message;
    ErrandEnd *end;
    pid_t pid;
    int out, err;
    Time deadline;
} Errand;

static void errand_free(Errand *errand)
{
    json_clear(&errand->message);
    fd_close(&errand->out);
    fd_close(&errand->err);
    g_free(errand);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Errand, errand_free)

bool errand_start(Bot *bot, const Site *site, jv message, const char *const *argv, ErrandEnd *end,
                  GError **error)
{
    if (bot->errands.length >= MOST_AT_ONCE)
        return fail(error, "%d commands are still running; say it again when one has ended",
                    MOST_AT_ONCE);
    const char *key = json_str(message, "ts");
    inbox_done(bot, message);
    bot_keep(bot, "errands", key, jv_copy(message));
    if (!bot_save(bot, error))
        return false;

    g_auto(GStrv) words = g_strdupv((char **)argv);
    g_free(words[0]);
    words[0] = path_of_program(argv[0]);
    g_autoptr(Errand) errand = g_new(Errand, 1);
    *errand = (Errand){site,
                       jv_copy(message),
                       end,
                       .out = memfd_create("stdout", MFD_CLOEXEC),
                       .err = memfd_create("stderr", MFD_CLOEXEC),
                       .deadline = time_steady() + TIME_LIMIT};
    Process process = {(const char *const *)words, .folder = site->project->root};
    errand->pid = process_start(&process, (int[]){-1, errand->out, errand->err}, error);
    if (errand->pid < 0) {
        bot_forget(bot, "errands", key);
        return false;
    }
    g_queue_push_tail(&bot->errands, g_steal_pointer(&errand));
    return true;
}

static char *read_back(int fd)
{
    lseek(fd, 0, SEEK_SET);
    g_autoptr(GString) bytes = fd_read(fd, "its output", OUTPUT_LIMIT, nullptr);
    return bytes ? g_utf8_make_valid(bytes->str, bytes->len) : g_strdup("(too much to show)\n");
}

static void finish(Bot *bot, const Errand *errand)
{
    int status = process_end(errand->pid);
    g_autofree char *out = read_back(errand->out), *err = read_back(errand->err);
    g_autofree char *both = g_strchomp(g_strconcat(out, err, nullptr));
    g_autoptr(GError) error = nullptr;
    if (status == 0 && errand->end && *out)
        errand->end(bot, errand->site, errand->message, out, &error);
    else if (!*out && *err)
        say(bot, errand->message, "%s", err);
    else if (*both)
        say_code(bot, errand->message, both);
    else if (status == 0)
        say(bot, errand->message, "There is nothing to show.");
    if (error)
        say_error(bot, errand->message, error);
    if (status && !*err)
        say(bot, errand->message, "It ended with status %d.", status);
    bot_forget(bot, "errands", json_str(errand->message, "ts"));
}

static bool has_exited(const Errand *errand)
{
    siginfo_t exit = {};
    waitid(P_PID, errand->pid, &exit, WEXITED | WNOHANG | WNOWAIT);
    return exit.si_pid;
}

Time errands_tend(Bot *bot)
{
    for (guint left = bot->errands.length; left > 0; left--) {
        g_autoptr(Errand) errand = g_queue_pop_head(&bot->errands);
        if (has_exited(errand) || time_steady() > errand->deadline)
            finish(bot, errand);
        else
            g_queue_push_tail(&bot->errands, g_steal_pointer(&errand));
    }
    return bot->errands.length ? time_steady() + PULSE_MS * G_TIME_SPAN_MILLISECOND : NEVER;
}

void errands_abandon(Bot *bot)
{
    while (bot->errands.length) {
        g_autoptr(Errand) errand = g_queue_pop_head(&bot->errands);
        process_end(errand->pid);
    }
    auto_jv unfinished = bot_recall_all(bot, "errands");
    json_each_member(unfinished, key, message) {
        say(bot, message,
            "I was stopped in the middle of '%s'. See what it did before you say it again.",
            json_str(message, "text"));
        bot_forget(bot, "errands", key);
    }
}
