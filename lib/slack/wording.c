/* From a person's words to a command. */
#include "slack/wording.h"

#include "base/file.h"
#include "base/process.h"
#include "base/pulse.h"
#include "model/chat.h"
#include "slack/commands.h"
#include "slack/find.h"

#include <string.h>

constexpr int MODEL_SECS = 5;
constexpr int LINE_TOKENS = 40;
constexpr int QUESTION_BYTES = 600;
constexpr int GUESS_BYTES = 2000;

#define WORD "([\\w./-]+)"
#define ID "(?<![\\w-])(os-[a-z0-9-]+|(?=[a-f]*\\d)[0-9a-f]{6,})\\b"

/* The first row that matches any part of the text counts. */
static const char *const patterns[][2] = {
    {"^(?:please |(?:can|could|would) you (?:please )?)?(?:add|fix|write|implement|make|create|"
     "change|remove|rename|refactor|update|document)\\b(?!.*#\\d)(?! me\\b)",
     "request"},
    {"\\b(?:stop|cancel|kill|abort)\\b.*" ID, "stop \\1"},
    {"\\b(?:retry|again|rerun)\\b.*" ID, "retry \\1"},
    {"\\b(?:resume|unpause|continue)\\b.*" ID, "resume \\1"},
    {"\\b(?:pause|hold)\\b.*" ID, "pause \\1"},
    {"\\b(?:diff|changes?)\\b.*" ID, "diff \\1"},
    {ID, "status \\1"},
    {"\\b(?:review|check|look at)\\b.*\\b(?:pr|pull request)\\s*" WORD "??#?(\\d+)",
     "review \\1#\\2"},
    {"\\b(?:work|start|take|pick|fix|tackle)\\b.*?(?:\\s" WORD "?#|\\bissue )(\\d+)",
     "work on \\1#\\2"},
    {"\\bmerge " WORD " (?:in)?to " WORD " (?:in|for|of|on) " WORD, "merge \\3 \\1 to \\2"},
    {"\\b(?:release|ship) " WORD " (?:as |version )?(v?\\d[\\w.-]*\\w)", "release \\1 \\2"},
    {"\\b(?:resume|unpause|carry on|back to work)\\b", "resume"},
    {"\\b(?:pause|hold (?:off|on|everything)|take a break|stop (?:everything|all|work))", "pause"},
    {"\\b(?:remember|know|learned|recall) about (.*\\w)", "memory \\1"},
    {"\\b(?:history|landed|merged|finished|completed|recently)\\b", "history"},
    {"\\b(?:queue|queued|backlog|pending|next)\\b", "queue"},
    {"\\b(?:scan|health|dirty|unpushed)\\b", "scan"},
    {"\\bautonomy\\b", "autonomy"},
    {"\\b(?:digest|summary)\\b", "digest"},
    {"\\b(?:status|progress|going|doing|working on|happening|running|up to)\\b", "status"},
    {"\\b(?:help|commands|what can you)\\b", "help"},
    /* A command with a slip in it is no request. */
    {"^(?:approve|deny|answer|stop|retry|work on|review|merge|release|request)\\b", ""},
    {"^\\S+\\s+\\S+\\s+[^?]*$", "request"},
};

static char *by_pattern(const char *text)
{
    if (strlen(text) > GUESS_BYTES)
        return g_strdup("request");
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++) {
        g_autoptr(GRegex) regex = g_regex_new(patterns[i][0], G_REGEX_CASELESS, 0, nullptr);
        g_autoptr(GMatchInfo) match = nullptr;
        if (g_regex_match(regex, text, 0, &match))
            return g_match_info_expand_references(match, patterns[i][1], nullptr);
    }
    return g_strdup("");
}

typedef struct {
    const PulseListener *outer;
    Time deadline;
} Limit;

static bool beat_in_time(void *data, bool progress)
{
    const Limit *limit = data;
    return (!limit->outer || limit->outer->beat(limit->outer->data, progress)) &&
           time_steady() < limit->deadline;
}

static char *grammar()
{
    GString *rules = g_string_new("root ::= \"none\"");
    for (const ChatCommand *command = chat_commands; command->name; command++)
        if (command->effect != DECIDES)
            g_string_append_printf(rules, " | \"%s\"%s", command->name,
                                   *command->pattern && command->run != chat_request ? " words"
                                                                                     : "");
    return g_string_free(g_string_append(rules, "\nwords ::= (\" \" [-A-Za-z0-9#./_]+){0,4}\n"),
                         false);
}

/* The instructions, the examples as turns that have been answered, and the text. */
static jv conversation(const Project *project, const char *text, GError **error)
{
    g_autofree char *path = project_resource(project, "slack/wording.yaml");
    g_auto(Origin) origin = {.name = path};
    auto_jv prompt = yaml_read_file(path, &origin, error);
    if (!json_ok(prompt))
        return jv_invalid();
    g_autofree char *commands = commands_describe(CHANGES);
    g_autofree char *system = g_strconcat(json_str(prompt, "system"), "\n", commands, nullptr);
    jv messages = JV_ARRAY(chat_message("system", system));
    json_each(json_peek(prompt, "examples"), pair) {
        json_append(&messages, "", chat_message("user", json_str(json_peek_item(pair, 0), "")));
        json_append(&messages, "",
                    chat_message("assistant", json_str(json_peek_item(pair, 1), "")));
    }
    json_append(&messages, "", chat_message("user", text));
    return messages;
}

static char *ask_model(const Bot *bot, const char *text, GError **error)
{
    const Project *project = bot->sites->project;
    auto_jv messages = conversation(project, text, error), asker = jv_object();
    if (json_has(bot->settings, "model"))
        json_set_str(&asker, "model", json_str(bot->settings, "model"));
    g_autoptr(Model) model =
        json_ok(messages) ? model_choose(project, asker, "wording", error) : nullptr;
    if (!model)
        return nullptr;
    json_set_num(&model->settings, "temperature", 0);
    g_autofree char *rules = grammar();
    Chat chat = {"wording", messages, .grammar = rules, .max_tokens = LINE_TOKENS};
    g_auto(Reply) reply = {};
    if (!model_chat(model, &asker, &chat, &reply, error))
        return nullptr;
    const char *line = reply.end == REPLY_WHOLE ? g_strstrip(reply.content) : "";
    return g_strndup(line, strcspn(line, "\n"));
}

/* Finding the server, waiting for a slot and the reply all come out of the one limit. */
static char *by_model(const Bot *bot, const char *text)
{
    if (json_is(bot->settings, "model", "none") || strlen(text) > QUESTION_BYTES)
        return g_strdup("");
    Limit limit = {.deadline = time_steady() + MODEL_SECS * SECOND};
    limit.outer = pulse_listen(&(PulseListener){beat_in_time, .data = &limit});
    g_autoptr(GError) error = nullptr;
    char *line = ask_model(bot, text, &error);
    pulse_listen(limit.outer);
    if (!line)
        bot_log(bot, EVENT_DEBUG, "wording", "using patterns: %s",
                error_code(error) == OV_STOPPED ? "the model took too long" : error->message);
    return line ?: g_strdup("");
}

static bool has_word(const char *text, const char *word)
{
    g_autofree char *escaped = g_regex_escape_string(word, -1);
    g_autofree char *pattern = g_strdup_printf("(?<![\\w-])%s(?![\\w-])", escaped);
    return g_regex_match_simple(pattern, text, G_REGEX_CASELESS, 0);
}

/* A guess may pick from what the person wrote, and invent nothing. */
static bool is_grounded(const Bot *bot, jv args, const char *text)
{
    json_each_member(args, name, value) {
        const char *word = json_str(value, "");
        bool is_target = g_str_equal(name, "target") && find_names_task(bot, word);
        bool is_project = g_str_equal(name, "project") || g_str_equal(name, "target");
        if (!has_word(text, word) || (is_project && !is_target && !bot_site(bot, word)))
            return false;
    }
    return true;
}

/* "request" stands for the person's own words, and a project that they name is never left out. */
static char *complete(const Bot *bot, const char *guess, const char *text)
{
    const char *named = nullptr;
    bot_each_site(bot, site)
        if (bot->site_count > 1 && !named && has_word(text, site->name))
            named = site->name;
    if (g_str_has_prefix(guess, "request"))
        return g_strconcat("request ", named ?: "", named ? ": " : "", text, nullptr);
    bool takes_project =
        g_strv_contains(ARGV("status", "queue", "history", "scan", "pause", "resume"), guess);
    return named && takes_project ? g_strconcat(guess, " ", named, nullptr) : g_strdup(guess);
}

static jv reading_of(const char *line, const ChatCommand *command, const char *by)
{
    jv reading = jv_object();
    json_set_str(&reading, "command", line);
    json_set_str(&reading, "by", by);
    json_set_bool(&reading, "changes", command->effect == CHANGES);
    json_set_bool(&reading, "confirm", command->effect != READS && !g_str_equal(by, "exact"));
    return reading;
}

/* Takes over `guess`. Null if it will not do. */
static jv check_guess(const Bot *bot, char *guess, const char *text, const char *by)
{
    g_autofree char *taken = guess, *line = complete(bot, guess, text);
    auto_jv args = jv_null();
    const ChatCommand *command = command_parse(line, &args);
    bool sound = command && command->effect != DECIDES &&
                 (command->run == chat_request || is_grounded(bot, args, text));
    return sound ? reading_of(line, command, by) : jv_null();
}

/* "pause everything" names no project. */
static bool has_filler(const Bot *bot, jv args)
{
    const char *name = json_str(args, json_has(args, "target") ? "target" : "project");
    return g_regex_match_simple("^(please|now|all|everything)\\.?$", name, G_REGEX_CASELESS, 0) &&
           !bot_site(bot, name);
}

jv wording_read(const Bot *bot, const char *text)
{
    auto_jv args = jv_null();
    const ChatCommand *command = command_parse(text, &args);
    if (command && !has_filler(bot, args))
        return reading_of(text, command, "exact");
    jv reading = check_guess(bot, by_model(bot, text), text, "model");
    return json_has(reading, "") ? reading : check_guess(bot, by_pattern(text), text, "pattern");
}
