/* What people write in Slack and on GitHub, what we write back, and searches of the notes. */
#include "fuzz.h"

#include "base/text.h"
#include "github/address.h"
#include "github/finding.h"
#include "github/markdown.h"
#include "memory/words.h"
#include "slack/commands.h"
#include "slack/inbox.h"
#include "slack/markup.h"
#include "slack/outbox.h"
#include "slack/wording.h"

#include <sqlite3.h>
#include <string.h>

static void assert_harmless(const char *text)
{
    g_assert_true(g_utf8_validate(text, -1, nullptr) && !strpbrk(text, "\033\r"));
}

static void markup_comes_back(const char *text)
{
    g_autofree char *escaped = markup_escape(text), *read = markup_read(escaped, "UBOT");
    g_autofree char *plain = g_strstrip(text_printable(text)), *code = markup_code(text);
    g_assert_true(!strpbrk(escaped, "<>") && !markup_mentions(escaped, "UBOT"));
    g_assert_true(strstr(text, "\u00a0") || g_str_equal(read, plain));
    g_assert_true(!strpbrk(code, "<>") && strstr(code + 3, "```") == code + strlen(code) - 3);
}

/* Repeated, the text is long enough to be sent in parts. */
static void posts_mention_nobody(Bot *bot, const char *text)
{
    say(bot, AT_HOME, "%s%s%s", text, text, text);
    json_each(json_peek(bot->state, "outbox"), post) {
        const char *part = json_str(post, "form.text");
        assert_harmless(part);
        g_assert_true(*part && !strpbrk(part, "<>") && strlen(part) < 40000);
    }
}

static void guesses_decide_nothing(Bot *bot, const char *text)
{
    auto_jv posted = JV_OBJECT(jv_string("text"), jv_string(text), jv_string("user"),
                               jv_string("UHOST"), jv_string("ts"), jv_string("1.5"));
    inbox_hear(bot, "DHOST", posted);
    auto_jv message = inbox_first(bot), args = jv_null();
    assert_harmless(json_str(message, "text"));
    auto_jv reading = wording_read(bot, json_str(message, "text"));
    if (!json_has(reading, ""))
        return;
    const ChatCommand *command = command_parse(json_str(reading, "command"), &args);
    g_assert_nonnull(command);
    g_assert_true(json_is(reading, "by", "exact") || command->effect == READS ||
                  (command->effect == CHANGES && json_bool(reading, "confirm")));
    json_each_member(args, name, word)
        g_assert_true(g_str_equal(name, "text") || *json_str(word, "") != '-');
}

static void slack_is_safe(const char *text)
{
    Site sites[] = {{.name = "core"}, {.name = "app"}};
    auto_jv settings = JV_OBJECT(jv_string("model"), jv_string("none"));
    Bot bot = {sites, G_N_ELEMENTS(sites), .settings = settings, .channel = "", .self = "UBOT"};
    markup_comes_back(text);
    posts_mention_nobody(&bot, text);
    guesses_decide_nothing(&bot, text);
    json_clear(&bot.state);
}

static void quotes_stay_code(const char *text)
{
    g_autoptr(GString) page = g_string_new(nullptr);
    markdown_quote(page, "", text);
    g_autofree char *fence = g_strndup(page->str, strspn(page->str, "`"));
    assert_harmless(page->str);
    g_assert_true(!page->len || strstr(page->str + strlen(fence), fence) ==
                                    page->str + page->len - strlen(fence) - 2);

    auto_jv task = jv_object();
    json_set_printf(&task, "pull.message", "Title\n%s", text);
    json_set_str(&task, "test", text);
    g_autofree char *first = markdown_of_pull(task, nullptr),
                    *second = markdown_of_pull(task, first);
    g_assert_cmpstr(first, ==, second);
}

static void github_is_read(const char *text)
{
    g_autofree char *visible = markdown_visible(text), *plain = g_strstrip(text_printable(text));
    assert_harmless(visible);
    g_assert_true(strstr(text, "<!--") || g_str_equal(visible, plain));

    auto_jv comment = JV_OBJECT(jv_string("diff_hunk"), jv_string(text));
    g_autoptr(GString) feedback = g_string_new(nullptr);
    markdown_line_comment(feedback, comment);
    g_assert_true(g_utf8_validate_len(feedback->str, feedback->len, nullptr));

    g_autofree char *next = address_next_page(text), *repo = address_repo(text);
    g_assert_true(!next || !strpbrk(next, "<> \r\n"));
    if (!repo)
        return;
    g_auto(GStrv) parts = g_strsplit(repo, "/", -1);
    g_assert_true(g_strv_length(parts) == 2 && g_str_is_ascii(repo) && !strpbrk(repo, "?#% "));
    for (char **part = parts; *part; part++)
        g_assert_true(**part && !g_str_equal(*part, ".") && !g_str_equal(*part, ".."));
}

static void assert_is_query(const char *query)
{
    static sqlite3 *db;
    static sqlite3_stmt *search;
    if (!db) {
        sqlite3_open(":memory:", &db);
        sqlite3_exec(db, "CREATE VIRTUAL TABLE words USING fts5 (text, tokenize = porter)", nullptr,
                     nullptr, nullptr);
        sqlite3_prepare_v2(db, "SELECT 1 FROM words WHERE words MATCH ?", -1, &search, nullptr);
    }
    sqlite3_bind_text(search, 1, query, -1, nullptr);
    g_assert_true(!*query || sqlite3_step(search) == SQLITE_DONE);
    sqlite3_reset(search);
}

static void searches_are_never_syntax(const char *text)
{
    auto_jv words = words_of(text, 48), filter = jv_object();
    g_autofree char *any = query_any(words);
    g_assert_true(json_len(words, "") <= 48 && words_shared(words, words) == json_len(words, ""));
    assert_is_query(any);

    g_auto(GStrv) terms = query_read(text, &filter);
    g_autoptr(GString) all = g_string_new(nullptr);
    for (int i = 0; terms[i] && i < 200; i++)
        query_add(all, " ", terms[i]);
    assert_is_query(all->str);
}

void fuzz(const char *bytes, size_t length)
{
    g_autoptr(GString) log = g_string_new_len(bytes, (gssize)length);
    g_autofree char *excerpt = runs_excerpt(log);
    assert_harmless(excerpt);

    /* The rest get their text out of JSON, where it is valid UTF-8. */
    g_autofree char *text = g_utf8_make_valid(bytes, -1);
    slack_is_safe(text);
    quotes_stay_code(text);
    github_is_read(text);
    searches_are_never_syntax(text);
}
