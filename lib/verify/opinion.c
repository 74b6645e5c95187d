/* A second opinion, from a model that sees the request and the diff and nothing of the author's. */
#include "verify/opinion.h"

#include "base/file.h"
#include "base/text.h"
#include "model/chat.h"
#include "task/record.h"
#include "verify/pattern.h"

#include <string.h>

constexpr int TRIES = 2;
constexpr int REASONS_BYTES = 2000;

/* A verdict begins a line, or is a member of JSON; one in mid-sentence is only talk. */
#define LEAD                                                                                       \
    "(?im)(^[ \\t>*_#`-]*((final )?(verdict|decision)[\\s*_]*:[\\s*_`]*)?|"                        \
    "\"(verdict|decision)\"\\s*:\\s*\")"
#define APPROVES LEAD "(approved?|lgtm)[*_`]*\\s*($|[.,:;!\"(-]|—)"
#define REFUSES LEAD "(refused?|reject(ed)?|request[ _]changes|changes requested)\\b"

void opinion_clear(Opinion *opinion)
{
    g_clear_pointer(&opinion->reasons, g_free);
}

OpinionKind opinion_read(const char *answer)
{
    if (pattern_matches(answer, REFUSES))
        return OPINION_REFUSE;
    return pattern_matches(answer, APPROVES) ? OPINION_APPROVE : OPINION_NONE;
}

static GString *read_prompt(const Project *project, const char *name, GError **error)
{
    g_autofree char *path = project_resource(project, name);
    return file_read(path, MIB, error);
}

bool opinion_ask(Repo *repo, jv *task, const Inquiry *inquiry, Opinion *opinion, GError **error)
{
    g_autofree char *prompt = g_strdup_printf("prompts/%s.md", inquiry->phase);
    g_autoptr(GString) system = read_prompt(repo->project, prompt, error);
    g_autoptr(GString) grammar =
        system ? read_prompt(repo->project, "prompts/review.gbnf", error) : nullptr;
    g_autofree char *diff = grammar ? repo_diff_text(repo, json_str(*task, "base"),
                                                     json_str(*task, "head"), 16 * MIB, error)
                                    : nullptr;
    g_autoptr(Model) model =
        diff ? model_choose(repo->project, *task, inquiry->phase, error) : nullptr;
    if (!model)
        return false;

    g_autofree char *request = task_request(*task);
    g_autofree char *question = g_strdup_printf("<request>\n%s\n</request>\n\n%s<diff>\n%s</diff>",
                                                request, inquiry->evidence, diff);
    *opinion = (Opinion){OPINION_NONE, nullptr};
    /* To approve the two ends of a diff is not to approve it. */
    if (!inquiry->may_skim && system->len + strlen(question) > model_room(model)) {
        opinion->reasons = g_strdup("the diff is too long for the reviewing model's window");
        return true;
    }
    for (int try = 0; try < TRIES; try++) {
        g_autofree char *answer =
            model_ask(model, task, inquiry->phase, system->str, question, grammar->str, error);
        if (!answer)
            return false;
        if ((opinion->kind = opinion_read(answer)) != OPINION_NONE) {
            opinion->reasons = g_strstrip(text_clip(answer, strlen(answer), REASONS_BYTES));
            return true;
        }
    }
    opinion->reasons = g_strdup("the reviewing model gave no verdict");
    return true;
}
