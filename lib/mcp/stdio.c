/* A link to a server that we run ourselves: a message a line, on its stdin and stdout. */
#include "mcp/link.h"

#include "base/file.h"
#include "base/pulse.h"
#include "base/text.h"
#include "base/time.h"
#include "mcp/wire.h"

#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

constexpr size_t LOG_LIMIT = 4 * MIB;
constexpr size_t LAST_WORDS = 2 * KIB;

constexpr int FAREWELL_MS = 300;
constexpr int QUOTED_BYTES = 600;

typedef struct {
    Link link;
    pid_t pid; /* 0 once it has been ended */
    int input, output, handle;
    GString *outbox, *inbox;
    size_t after_request; /* bytes queued since the request in hand */
    bool spoke;           /* JSON-RPC, ever */
    /* Its stderr is a file, which never fills as a pipe would while we are busy elsewhere. */
    int log;
    off_t log_start;
} Child;

static void flush_outbox(Child *child)
{
    ssize_t sent = write(child->input, child->outbox->str, child->outbox->len);
    g_string_erase(child->outbox, 0, MAX(sent, 0));
}

static void tell(Link *link, jv message)
{
    Child *child = (Child *)link;
    g_autofree char *text = wire_dump(message);
    g_string_append_c(g_string_append(child->outbox, text), '\n');
    child->after_request += strlen(text) + 1;
    flush_outbox(child);
}

static void take_line(Child *child, const char *line, size_t length)
{
    if (link_receive(&child->link, line, length))
        child->spoke = true;
    else
        fd_write(child->log, line, length, "the log", nullptr);
}

static char *last_words(const Child *child)
{
    char words[LAST_WORDS];
    off_t end = lseek(child->log, 0, SEEK_END);
    ssize_t got =
        pread(child->log, words, sizeof words, MAX(child->log_start, end - (off_t)sizeof words));
    return g_strstrip(g_utf8_make_valid(words, MAX(got, 0)));
}

/* Its latest words are the ones that explain a death, so an overfull log keeps those. */
static void trim_log(Child *child)
{
    if ((size_t)lseek(child->log, 0, SEEK_END) <= LOG_LIMIT)
        return;
    g_autofree char *words = last_words(child);
    if (ftruncate(child->log, child->log_start = 0) == 0)
        dprintf(child->log, "%s\n", words);
}

/* As read(2). */
static ssize_t take_output(Child *child)
{
    char chunk[64 * KIB];
    ssize_t got = read(child->output, chunk, sizeof chunk);
    for (const char *p = chunk, *end = chunk + MAX(got, 0); p < end;) {
        const char *stop = memchr(p, '\n', end - p);
        const char *next = stop ? stop + 1 : end;
        g_string_append_len(child->inbox, p, next - p);
        if (stop) {
            take_line(child, child->inbox->str, child->inbox->len);
            g_string_truncate(child->inbox, 0);
        }
        p = next;
    }
    return got;
}

/* Closing its stdin asks it to go; process_end insists. */
static int end_child(Child *child)
{
    fd_close(&child->input);
    poll(&(struct pollfd){.fd = child->handle, .events = POLLIN}, 1, FAREWELL_MS);
    int status = process_end(child->pid);
    child->pid = 0;
    return status;
}

static bool report_death(Child *child, GError **error)
{
    int unread = 0;
    ioctl(child->input, FIONREAD, &unread);
    if (child->spoke && child->outbox->len + unread > child->after_request)
        child->link.fault = LINK_UNHEARD;

    int status = end_child(child);
    g_autofree char *said = last_words(child);
    g_autofree char *clipped = text_clip(said, strlen(said), QUOTED_BYTES);
    g_autofree char *quoted = text_line(clipped, G_MAXINT);
    g_autofree char *advice = (child->spoke ? launch_advice : launch_start_advice)(
        child->link.site, child->link.entry, said);
    return fail(error, "it exited with status %d%s%s%s%s%s", status, *quoted ? ": " : "", quoted,
                advice ? " (" : "", advice ? advice : "", advice ? ")" : "");
}

static bool ask(Link *link, GError **error)
{
    Child *child = (Child *)link;
    tell(link, link->request);
    child->after_request = 0;
    while (link_awaits(link)) {
        struct pollfd watched[] = {{child->output, POLLIN, 0},
                                   {child->handle, POLLIN, 0},
                                   {child->outbox->len ? child->input : -1, POLLOUT, 0}};
        poll(watched, G_N_ELEMENTS(watched), PULSE_MS);
        flush_outbox(child);
        ssize_t got = take_output(child);
        trim_log(child);
        if (got == 0 || (got < 0 && watched[1].revents) ||
            (watched[2].revents & POLLERR && got < 0))
            return report_death(child, error);
        if (child->inbox->len > link->site->message_limit)
            return fail(error, "its answer is over the limit of %zu MiB",
                        link->site->message_limit / MIB);
        if (child->after_request > link->site->message_limit)
            return fail(error, "it floods us with requests");
        if (link_awaits(link) && time_steady() > link->deadline) {
            link->fault = LINK_SILENT;
            return false;
        }
        if (!pulse(true, error))
            return false;
    }
    return true;
}

static void close_link(Link *link)
{
    Child *child = (Child *)link;
    if (child->pid > 0)
        end_child(child);
    fd_close(&child->input);
    fd_close(&child->output);
    fd_close(&child->handle);
    fd_close(&child->log);
    g_string_free(child->outbox, true);
    g_string_free(child->inbox, true);
    g_free(child);
}

static bool open_log(Child *child, GError **error)
{
    const Project *project = child->link.site->project;
    g_autofree char *path =
        g_strdup_printf("%s/mcp-%s.log", project->logs, json_str(child->link.entry, "name"));
    child->log = file_open(path, O_RDWR | O_CREAT | O_APPEND, error);
    if (child->log < 0)
        return false;
    child->log_start = lseek(child->log, 0, SEEK_END);
    return true;
}

static bool start_child(Child *child, GError **error)
{
    g_auto(Launch) launch = {};
    auto_fd input = -1, output = -1;
    if (!launch_prepare(&launch, child->link.site, child->link.entry, error) ||
        !open_log(child, error) || !pipe_open(&input, &child->input, error) ||
        !pipe_open(&child->output, &output, error))
        return false;
    fcntl(child->input, F_SETFL, O_NONBLOCK);
    fcntl(child->output, F_SETFL, O_NONBLOCK);
    Process process = {.argv = (const char *const *)launch.argv};
    child->pid =
        sandbox_start(&launch.sandbox, &process, (int[]){input, output, child->log}, error);
    if (child->pid > 0)
        child->handle = process_handle(child->pid);
    return child->pid > 0;
}

Link *link_open_stdio(const Site *site, jv entry, GError **error)
{
    Child *child = g_new(Child, 1);
    *child = (Child){
        .link = {.ask = ask, .tell = tell, .close = close_link, .site = site, .entry = entry},
        .input = -1,
        .output = -1,
        .handle = -1,
        .log = -1,
        .outbox = g_string_new(nullptr),
        .inbox = g_string_new(nullptr),
    };
    if (start_child(child, error))
        return &child->link;
    close_link(&child->link);
    return nullptr;
}
