/* Work with a model that is too small for tools. A few questions are sampled in turn, each with one
 * prompt that the server reads once, and every sample starts from the same clean tree. */
#include "agent/plain.h"

#include "agent/assess.h"
#include "agent/blocks.h"
#include "agent/briefing.h"
#include "agent/pointers.h"
#include "agent/progress.h"
#include "agent/prompt.h"
#include "agent/splice.h"
#include "agent/suspect.h"
#include "base/pulse.h"
#include "base/text.h"
#include "task/event.h"

#include <string.h>

/* Such a model reads slowly, and loses its way in a long prompt. */
constexpr int FILES_PARTS = 4;
constexpr int FAILING_BYTES = 900;
constexpr int MOST_FILES = 3;
constexpr int SPARE_TOKENS = 400;
constexpr size_t FILES_BYTES = 6 * KIB;
/* How many more samples may try to beat one that would pass, but leaves something to be desired. */
constexpr int PATIENCE = 4;

/* What the model may rewrite. Tests that fail are there to be passed, and so are not among it. */
static jv targets_of(jv files, jv values)
{
    jv targets = jv_array(), shown = json_peek(files, "shown");
    json_each(shown, file)
        if (!json_bool(file, "test") || json_bool(values, "untested"))
            json_append(&targets, "", jv_copy(file));
    return targets;
}

/* The paths that the request names, and that are not there yet. */
static jv missing_files(Pass *pass, jv values)
{
    g_auto(GStrv) paths = repo_list(pass->repo, pass->tree->commit, nullptr);
    g_autoptr(Pointers) named = pointers_new(paths ?: (char *[]){nullptr});
    pointers_scan(named, json_str(values, "request"), false);
    return jv_copy(pointers_missing(named));
}

static bool wants_new_file(Pass *pass, jv values)
{
    auto_jv missing = missing_files(pass, values);
    return json_len(missing, "") || json_bool(values, "untested");
}

/* A path of the model's own comes after NEW_FILE, or else its "Here is..." would become one. */
static char *grammar_of(const Pass *pass, jv labels, const char *fence, bool any_path)
{
    auto_jv values = JV_OBJECT(jv_string("fence"), jv_string(fence));
    g_autofree char *paths = prompt_one_of(labels, "");
    json_set_printf(&values, "paths", "%s%s%s", paths, *paths && any_path ? " | " : "",
                    any_path ? "\"" NEW_FILE "\" any" : "");
    json_set_num(&values, "more", MIN(json_len(labels, "") + any_path, MOST_FILES) - 1);
    json_set_num(&values, "ticks", (double)strlen(fence) - 1);
    return prompt_fill(pass->prompts, "plain.gbnf", values);
}

static jv labels_of(jv targets)
{
    jv labels = jv_array();
    json_each(targets, target)
        json_append(&labels, "", jv_string(json_str(target, "label")));
    return labels;
}

/* Whether failing tests may be all there is to the request, and one file all there is to them. */
static bool is_narrow(Pass *pass, jv values, jv files)
{
    auto_jv targets = targets_of(files, values);
    int named = 0;
    json_each(targets, target)
        named += strstr(json_str(values, "request"), json_str(target, "path")) != nullptr;
    return named <= 1 && *json_str(values, "failing") && !*json_str(values, "feedback") &&
           !pass_has_objection(pass) && !wants_new_file(pass, values);
}

static jv files_for(Pass *pass, const char *pointers, GError **error)
{
    return briefing_files(pass, pointers, pass_share(pass, FILES_PARTS, FILES_BYTES), true, error);
}

/* Once there are suspects, their tests and other files are not worth the time to read. */
static jv files_of_suspects(Pass *pass, jv questions, GError **error)
{
    g_autoptr(GString) places = g_string_new(nullptr);
    json_each(questions, question)
        g_string_append_printf(places, "%s:%d\n", json_str(question, "function.path"),
                               (int)json_int(question, "function.first"));
    return files_for(pass, places->str, error);
}

/* The last of the questions. Its messages are those of the transcript. */
static void ask_for_files(Pass *pass, jv *values, jv files, jv *entry)
{
    auto_jv targets = targets_of(files, *values);
    bool any_path = !json_len(targets, "") || wants_new_file(pass, *values);
    json_set_str(values, "files", json_str(files, "text"));
    auto_jv labels = labels_of(targets), missing = missing_files(pass, *values);
    g_autofree char *names = json_join(labels, "", " or ");
    json_set_str(values, "targets", names);
    json_set_str(values, "new_file", any_path ? NEW_FILE : "");
    json_each(missing, path)
        json_append(&labels, "", jv_copy(path));
    g_autofree char *system = prompt_fill(pass->prompts, "plain-system.md", *values);
    g_autofree char *asked = prompt_fill(pass->prompts, "plain.md", *values);
    g_autofree char *grammar = grammar_of(pass, labels, json_str(files, "fence"), any_path);
    json_set(entry, "messages",
             JV_ARRAY(chat_message("system", system), chat_message("user", asked)));
    json_set(entry, "set.sampling.targets", jv_copy(targets));
    json_set_bool(entry, "set.sampling.any_path", any_path);

    jv question = JV_OBJECT(jv_string("grammar"), jv_string(grammar));
    json_set_num(&question, "samples", 1);
    json_set_num(&question, "max_tokens",
                 any_path ? 0 : SPARE_TOKENS + (double)strlen(json_str(files, "text")) / 2);
    json_append(entry, "set.sampling.questions", question);
}

static bool open_sampling(Pass *pass, GError **error)
{
    auto_jv values = briefing_gather(pass, error), files = jv_invalid(), entry = jv_object();
    if (!json_ok(values))
        return false;
    const char *failing = json_str(values, "failing");
    g_autofree char *brief = text_clip(failing, strlen(failing), FAILING_BYTES);
    g_autofree char *pointers =
        g_strjoin("\n", json_str(values, "request"), json_str(values, "scope"),
                  json_str(values, "feedback"), failing, json_str(values, "test"), nullptr);
    json_set_str(&values, "failing", *json_str(values, "feedback") ? "" : brief);
    if (!json_assign(&files, files_for(pass, pointers, error)))
        return false;
    auto_jv questions =
        is_narrow(pass, values, files) ? suspect_questions(pass, values, files) : jv_array();
    if (json_len(questions, "") && !json_assign(&files, files_of_suspects(pass, questions, error)))
        return false;

    json_set(&entry, "set.sampling.questions", jv_copy(questions));
    ask_for_files(pass, &values, files, &entry);
    json_set_str(&entry, "set.phase", pass->phase);
    json_set_num(&entry, "set.samples", 0);
    json_set(&entry, "set.best", jv_object());
    json_set_str(&entry, "set.sampling.from", pass->tree->commit);
    return pass_log(pass, "begin", entry, error);
}

static jv target_for(jv sampling, const char *label)
{
    jv targets = json_peek(sampling, "targets");
    json_each(targets, target)
        if (json_is(target, "label", label))
            return jv_copy(target);
    if (json_bool(sampling, "any_path") && *label && !strpbrk(label, " :"))
        return JV_OBJECT(jv_string("path"), jv_string(label));
    bool names_file = !strchr(label, ' ') && strchr(label, '.');
    return jv_copy(json_len(targets, "") == 1 && !names_file ? json_peek_item(targets, 0)
                                                             : jv_null());
}

static bool apply_block(Pass *pass, jv target, const char *lines, GError **error)
{
    g_autoptr(GString) block = g_string_new(lines);
    g_auto(Source) source = {};
    if (!source_load(&source, pass->tree->path, json_str(target, "path"), error))
        return false;
    if (source.exists && !json_has(target, "label"))
        return fail(error, "it would replace %s, which was not shown as its to change",
                    source.path);
    int last = (int)json_int(target, "last");
    /* A block always ends in a newline, and so says nothing of the file's last one. */
    if (last == G_MAXINT && block->len && source.text->len &&
        !g_str_has_suffix(source.text->str, "\n"))
        g_string_truncate(block, block->len - 1);
    g_autoptr(GString) text =
        splice_lines(&source, (int)json_int(target, "first"), last, block->str, error);
    return text && source_save(&source, pass->tree->path, text, error);
}

/* Of two blocks for one file the first counts, since the lines of the second would be others. */
static bool apply_blocks(Pass *pass, const char *reply, GError **error)
{
    auto_jv blocks = blocks_read(reply, error), written = jv_array();
    if (!json_ok(blocks))
        return false;
    json_each(blocks, block) {
        auto_jv target =
            target_for(json_peek(pass->transcript.standing, "sampling"), json_str(block, "label"));
        if (!json_has(target, "") || json_lists(written, "", json_str(target, "path")))
            continue;
        json_append(&written, "", jv_string(json_str(target, "path")));
        pass_touch(pass);
        if (!apply_block(pass, target, json_str(block, "text"), error))
            return false;
    }
    return json_len(written, "") || fail(error, "the reply has no file that may be changed");
}

static bool apply_reply(Pass *pass, jv question, const Reply *reply, GError **error)
{
    if (reply->end == REPLY_OVERFLOW)
        return fail(error, "the prompt does not fit the window");
    if (reply->end != REPLY_WHOLE)
        return fail(error, "the reply did not come to an end");
    return json_has(question, "function")
               ? suspect_apply(pass, json_peek(question, "function"), reply->content, error)
               : apply_blocks(pass, reply->content, error);
}

/* A sample that would pass has no `fault`. Its `flaws` are the tests that it leaves failing, or
 * one if it has brought no test where it should. */
static bool weigh_reply(Pass *pass, jv question, const Reply *reply, jv *sample, GError **error)
{
    g_autoptr(GError) fault = nullptr;
    if (!apply_reply(pass, question, reply, &fault)) {
        json_set_str(sample, "fault", fault->message);
        return true;
    }
    g_auto(Assessment) found = {};
    if (!assess(pass, true, &found, error))
        return false;
    if (g_str_equal(pass->snapshot, pass->tree->commit))
        json_set_str(sample, "fault", "the reply changes nothing");
    else if (*found.conflicted)
        json_set_printf(sample, "fault", "conflict markers are left in %s", found.conflicted);
    else if (assessment_fails(&found))
        json_set_str(sample, "fault", found.verdict.reason);
    else
        json_set_num(sample, "flaws", found.proved ? 0 : found.verdict.failures + found.lacks_test);
    return true;
}

static void note_if_best(const Pass *pass, jv *sample, int number)
{
    jv best = json_peek(pass->transcript.standing, "best");
    if (json_has(*sample, "fault") ||
        (json_has(best, "commit") && json_int(best, "flaws") <= json_int(*sample, "flaws")))
        return;
    json_set_str(sample, "set.best.commit", pass->snapshot);
    json_set_num(sample, "set.best.flaws", json_num(*sample, "flaws"));
    json_set_num(sample, "set.best.number", number);
}

/* Settles for the best sample, or gives up, or clears the tree for the next. */
static bool go_on(Pass *pass, const char *fault, bool last, GError **error)
{
    jv standing = pass->transcript.standing, best = json_peek(standing, "best");
    int number = (int)json_int(standing, "samples");
    const char *commit = json_str(best, "commit");
    if (*commit &&
        (last || !json_int(best, "flaws") || number >= json_int(best, "number") + PATIENCE))
        return (!g_strcmp0(commit, pass->snapshot) || pass_reset(pass, commit, error)) &&
               pass_finish(pass, "", error);
    if ((pass->hopeless = last))
        pass_give_up(pass, "none of %d samples would do (try a larger model); the last: %s", number,
                     fault);
    return pass_reset(pass, json_str(standing, "sampling.from"), error);
}

/* Each question gets its `samples` in a row, and then the next has its turn. */
static jv question_for(jv questions, gint64 taken, bool *is_new)
{
    for (int turn = 0, count = json_len(questions, "");; turn++) {
        jv question = json_peek_item(questions, turn % count);
        *is_new = turn < count && !taken;
        if ((taken -= json_int(question, "samples")) < 0)
            return jv_copy(question);
    }
}

static bool take_sample(Pass *pass, GError **error)
{
    int number = (int)json_int(pass->transcript.standing, "samples") + 1;
    bool is_new;
    auto_jv question = question_for(json_peek(pass->transcript.standing, "sampling.questions"),
                                    number - 1, &is_new);
    jv messages = json_has(question, "messages") ? json_peek(question, "messages")
                                                 : pass->transcript.messages;
    Chat chat = {pass->phase,
                 messages,
                 .grammar = json_str(question, "grammar"),
                 .greedy = is_new && !json_int(*pass->task, "round"),
                 .seed = pass_seed(pass),
                 .max_tokens = (int)json_int(question, "max_tokens")};
    g_auto(Reply) reply = {};
    auto_jv sample = jv_object();
    if (!model_chat(pass->model, pass->task, &chat, &reply, error) ||
        !weigh_reply(pass, question, &reply, &sample, error))
        return false;
    const char *merit = json_int(sample, "flaws") ? "passes, but could be bettered" : "good";
    event_log(pass->project, EVENT_INFO, *pass->task, "sample", "sample %d: %s", number,
              json_has(sample, "fault") ? json_str(sample, "fault") : merit);
    json_set_str(&sample, "text", reply.content);
    json_set_num(&sample, "set.samples", number);
    note_if_best(pass, &sample, number);

    g_autofree char *limit = progress_limit(pass);
    bool last =
        limit || reply.end == REPLY_OVERFLOW || number >= pass_setting(pass, "agent.max_samples");
    return pass_log(pass, "sample", sample, error) &&
           go_on(pass, json_str(sample, "fault"), last, error);
}

bool plain_work(Pass *pass, GError **error)
{
    const Transcript *transcript = &pass->transcript;
    bool open = json_len(transcript->messages, "") && !json_len(transcript->tools, "") &&
                json_len(transcript->standing, "sampling.questions") &&
                json_is(transcript->standing, "phase", pass->phase);
    if (!(open ? go_on(pass, "", false, error) : open_sampling(pass, error)))
        return false;
    while (!pass->over && !pass->stuck)
        if (!pulse(true, error) || !take_sample(pass, error))
            return false;
    return true;
}
