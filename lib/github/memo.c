/* What the programs that share a token remember: answers, and the state of the rate limit. */
#include "github/memo.h"

#include "base/file.h"
#include "base/pulse.h"

#include <curl/curl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr Time KEPT_FOR = 7 * DAY;
constexpr Time LONGEST_SLEEP = 5 * SECOND;
constexpr Time LONGEST_HOLD = HOUR + MINUTE;
#define LIMIT "limit"

static Time changed_at(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 ? info.st_mtim.tv_sec * SECOND + info.st_mtim.tv_nsec / 1000 : 0;
}

static void drop_unused(const char *folder)
{
    g_auto(GStrv) names = folder_list(folder);
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(folder, *name, nullptr);
        bool unused = time_now() - changed_at(path) > KEPT_FOR;
        if (g_file_test(path, G_FILE_TEST_IS_DIR))
            drop_unused(path);
        if (unused)
            remove(path);
    }
}

/* Once a day. */
static void tidy(const Github *github)
{
    g_autofree char *all = g_path_get_dirname(github->folder);
    g_autofree char *stamp = g_build_filename(all, "tidied", nullptr);
    if (time_now() - changed_at(stamp) <= DAY)
        return;
    drop_unused(all);
    file_write(stamp, "", 0, nullptr);
}

char *memo_open(const char *url, const char *token)
{
    g_autofree char *name =
        g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)token, strlen(token), url, -1);
    char *folder = g_strdup_printf("%s/overseer/github/%.16s", g_get_user_cache_dir(), name);
    g_mkdir_with_parents(folder, 0700);
    return folder;
}

static char *path_of(const Github *github, const char *key)
{
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);
    return g_build_filename(github->folder, name, nullptr);
}

jv memo_recall(const Github *github, const char *url)
{
    g_autofree char *path = path_of(github, url);
    g_autoptr(GString) text = file_read(path, 2 * HTTP_BODY_LIMIT, nullptr);
    auto_jv answer = text ? json_parse(text->str, text->len, nullptr) : jv_invalid();
    utimensat(AT_FDCWD, path, nullptr, 0);
    return json_ok(answer) ? jv_copy(answer) : jv_null();
}

void memo_keep(const Github *github, const char *url, jv answer)
{
    g_autofree char *path = path_of(github, url), *text = json_dump(answer);
    file_write(path, text, -1, nullptr);
    tidy(github);
}

static bool space_write(const Github *github, GError **error)
{
    GTimeSpan gap = (GTimeSpan)(json_num(github->project->config, "github.write_secs") * SECOND);
    g_autofree char *path = g_build_filename(github->folder, "written", nullptr);
    auto_fd lock = pulse_lock(path, nullptr);
    GTimeSpan left = MIN(changed_at(path) + gap - time_now(), gap);
    if (left > 0 && !pulse_sleep(left, error))
        return false;
    utimensat(AT_FDCWD, path, nullptr, 0);
    return true;
}

bool memo_await_turn(Github *github, bool writes, GError **error)
{
    auto_jv limit = memo_recall(github, LIMIT);
    Time until = json_time(limit, "until");
    gint64 left = json_int(limit, "left");
    bool spared = left <= github->reserve && json_time(limit, "reset") > until;
    if (spared)
        until = json_time(limit, "reset");

    GTimeSpan wait = until - time_now();
    if (wait > LONGEST_SLEEP) {
        g_autofree char *clock = time_show(until, "%H:%M:%S");
        github->retry_at = until;
        return spared && left
                   ? fail_as(error, OV_LATER,
                             "GitHub allows only %d more requests until %s (see github.reserve)",
                             (int)left, clock)
                   : fail_as(error, OV_LATER, "GitHub's rate limit holds until %s", clock);
    }
    return (wait <= 0 || pulse_sleep(wait, error)) && (!writes || space_write(github, error));
}

static gint64 header_number(const HttpResponse *response, const char *name)
{
    gint64 number = -1;
    g_ascii_string_to_signed(http_header(response, name), 10, 0, G_MAXUINT32, &number, nullptr);
    return number;
}

/* By GitHub's clock, which ours may not agree with. */
static Time reset_of(const HttpResponse *response)
{
    Time theirs = MAX(curl_getdate(http_header(response, "date"), nullptr), 0) * SECOND,
         ours = time_now();
    GTimeSpan left =
        header_number(response, "x-ratelimit-reset") * SECOND - (theirs ? theirs : ours);
    return ours + CLAMP(left, SECOND, LONGEST_HOLD);
}

bool memo_note_limit(const Github *github, const HttpResponse *response)
{
    gint64 left = header_number(response, "x-ratelimit-remaining");
    gint64 after = header_number(response, "retry-after");
    bool refused = response->status == 429 ||
                   (response->status == 403 &&
                    (after >= 0 || left == 0 || strcasestr(response->body->str, "rate limit")));

    auto_jv old = memo_recall(github, LIMIT), limit = jv_object();
    if (left >= 0 && left <= json_int(github->project->config, "github.reserve")) {
        json_set_num(&limit, "left", left);
        json_set_time(&limit, "reset", reset_of(response));
    }
    if (refused && (after >= 0 || left != 0)) {
        GTimeSpan pause =
            after >= 0 ? MAX(after, 1) * SECOND : MAX(2 * json_int(old, "pause"), MINUTE);
        json_set_num(&limit, "pause", MIN(pause, LONGEST_HOLD));
        json_set_time(&limit, "until", time_now() + MIN(pause, LONGEST_HOLD));
    } else if (json_time(old, "until") > time_now()) { /* another program met it meanwhile */
        return refused;
    }
    if (json_len(limit, "") || json_len(old, ""))
        memo_keep(github, LIMIT, limit);
    return refused;
}
