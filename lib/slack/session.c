/* The loop. There is one thread; whatever waits in it has a pulse, on which we go on storing and
 * acknowledging, as Slack gives three seconds for that. */
#include "slack/session.h"

#include "base/file.h"
#include "base/pulse.h"
#include "base/watch.h"
#include "slack/catchup.h"
#include "slack/errand.h"
#include "slack/hear.h"
#include "slack/notices.h"
#include "slack/outbox.h"
#include "slack/threads.h"
#include "slack/uplink.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

typedef struct {
    Bot *bot;
    Uplink link;
    Catchup catchup;
    bool in_doubt; /* of whether a post was made */
    int signals, watch;
} Session;

static void session_clear(Session *session)
{
    uplink_clear(&session->link);
    catchup_clear(&session->catchup);
    fd_close(&session->signals);
    fd_close(&session->watch);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Session, session_clear)

static bool is_stopped(const Session *session)
{
    return poll(&(struct pollfd){session->signals, POLLIN, 0}, 1, 0) > 0;
}

static bool beat(void *data, bool)
{
    Session *session = data;
    uplink_listen(&session->link);
    return !is_stopped(session);
}

/* We must know our own id, to tell a mention of us. */
static Time introduce(Bot *bot)
{
    if (time_steady() < webapi_ready_at(&bot->api, "auth.test"))
        return webapi_ready_at(&bot->api, "auth.test");
    g_autoptr(GError) error = nullptr;
    auto_jv answer = webapi_call(&bot->api, "auth.test", jv_null(), &error);
    if (!error)
        bot->self = g_strdup(json_str(answer, "user_id"));
    else if (error_code(error) == OV_FAILED)
        bot->api.rejected = g_steal_pointer(&error);
    else
        bot_complain(bot, "cannot connect", error);
    return time_steady();
}

static void sooner(Time *wake, Time other)
{
    *wake = MIN(*wake, other);
}

/* Does a little of everything that is due, and gives when more will be. That time, like the one
 * from each `tend`, is by time_steady. */
static Time take_turn(Session *session)
{
    Bot *bot = session->bot;
    bool opened = false;
    Time wake = outbox_recover(bot, &opened);
    session->link.greeted |= opened && session->catchup.began; /* to catch up again */
    if ((session->in_doubt =
             wake != NEVER)) { /* no reply can be understood before its thread is known */
        sooner(&wake, uplink_tend(&session->link));
        return wake;
    }
    if (session->link.greeted) {
        session->link.greeted = false;
        threads_expire(bot);
        catchup_begin(&session->catchup, bot);
    }
    sooner(&wake, catchup_tend(&session->catchup, bot));
    if (!session->catchup.began) /* what was missed goes before all else */
        return uplink_tend(&session->link);
    hear_next(bot);
    sooner(&wake, errands_tend(bot));
    sooner(&wake, digest_tend(bot));
    notices_gather(bot);
    bot_each_site(bot, site)
        if (site->changed && !json_len(bot->state, "inbox"))
            threads_survey(bot, site);
    sooner(&wake, outbox_tend(bot));
    sooner(&wake, uplink_tend(&session->link));
    return wake;
}

/* It may have come on a pulse, after the turn had looked for it. */
static bool has_work(const Session *session)
{
    return !session->in_doubt &&
           (session->link.greeted ||
            (session->catchup.began && json_len(session->bot->state, "inbox")));
}

static void sleep_until(Session *session, Time wake)
{
    WebSocket *socket = session->link.socket;
    struct pollfd watched[] = {{session->signals, POLLIN, 0},
                               {session->watch, POLLIN, 0},
                               {socket ? websocket_fd(socket) : -1, POLLIN, 0}};
    poll(watched, G_N_ELEMENTS(watched), (CLAMP(wake - time_steady(), 0, HOUR) + 999) / 1000);
    watch_wait(session->watch, 0);
}

/* Again and again, as a folder may have been removed. */
static bool watch_logs(const Session *session, GError **error)
{
    bot_each_site(session->bot, site)
        if (!watch_add(session->watch, site->project->logs, error))
            return false;
    return true;
}

static bool loop(Session *session, GError **error)
{
    Bot *bot = session->bot;
    for (Time wake = 0; watch_logs(session, error);) {
        sleep_until(session, wake);
        if (is_stopped(session))
            return true;
        wake = bot->self ? take_turn(session) : introduce(bot);
        const GError *end = bot->api.rejected ?: session->link.end;
        if (end)
            return fail(error, "%s", end->message);
        if (bot->unsaved || has_work(session))
            wake = 0;
        if (!bot_save(bot, error))
            return false;
    }
    return false;
}

bool session_run(Bot *bot, GError **error)
{
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    sigprocmask(SIG_BLOCK, &stops, nullptr);
    g_auto(Session) session = {
        bot, {.bot = bot}, .signals = signalfd(-1, &stops, SFD_CLOEXEC), .watch = watch_new(error)};
    if (session.watch < 0 || !notices_begin(bot, error))
        return false;
    errands_abandon(bot);

    PulseListener listener = {beat, .data = &session};
    pulse_listen(&listener);
    bool stopped = loop(&session, error);
    pulse_listen(nullptr);
    errands_abandon(bot);
    return bot_save(bot, stopped ? error : nullptr) && stopped;
}
