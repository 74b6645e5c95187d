/* The pulse: how long waits show that they live, and learn that nobody wants their result. */
#include "base/pulse.h"

#include "base/file.h"

constexpr int LOCK_RETRY_MS = 5;

static const PulseListener *current;

const PulseListener *pulse_listen(const PulseListener *listener)
{
    const PulseListener *replaced = current;
    current = listener;
    return replaced;
}

bool pulse(bool progress, GError **error)
{
    return !current || current->beat(current->data, progress) ||
           fail_as(error, OV_STOPPED, "stopped");
}

void pulse_report(jv news)
{
    if (current && current->report)
        current->report(current->data, news);
}

bool pulse_sleep(GTimeSpan span, GError **error)
{
    for (; span > 0; span -= PULSE_MS * G_TIME_SPAN_MILLISECOND) {
        g_usleep(MIN(span, PULSE_MS * G_TIME_SPAN_MILLISECOND));
        if (!pulse(true, error))
            return false;
    }
    return true;
}

int pulse_lock(const char *path, GError **error)
{
    for (;;) {
        g_autoptr(GError) cause = nullptr;
        int fd = file_lock(path, LOCK_EX | LOCK_NB, &cause);
        if (fd >= 0)
            return fd;
        if (error_code(cause) != OV_LATER) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return -1;
        }
        if (!pulse_sleep(LOCK_RETRY_MS * G_TIME_SPAN_MILLISECOND, error))
            return -1;
    }
}
