/* The reviews of a pull request: which of them count, and what they ask for. */
#include "github/finding.h"

#include "base/process.h"
#include "base/text.h"
#include "github/markdown.h"

constexpr int REQUEST_BYTES = 8000;

static bool objects(jv review)
{
    return json_is(review, "state", "CHANGES_REQUESTED");
}

jv reviews_standing(Github *github, jv pull, GError **error)
{
    auto_jv all = github_list(github, "", error, "pulls/%.0f/reviews", json_num(pull, "number"));
    auto_jv latest = jv_object(), standing = jv_array();
    json_each(all, review)
        if (g_strv_contains(ARGV("APPROVED", "CHANGES_REQUESTED", "DISMISSED"),
                            json_str(review, "state")))
            json_set_member(&latest, json_str(review, "user.login"), jv_copy(review));
    json_each_member(latest, login, review) {
        bool counts = false;
        if (!json_is(review, "state", "DISMISSED") &&
            !github_may_push(github, json_peek(review, "user"), &counts, error))
            return jv_invalid();
        if (counts)
            json_append(&standing, "", jv_copy(review));
    }
    return json_ok(all) ? jv_copy(standing) : jv_invalid();
}

char *reviews_objectors(jv reviews)
{
    auto_jv logins = jv_array();
    json_each(reviews, review)
        if (objects(review))
            json_append(&logins, "", jv_copy(json_peek(review, "user.login")));
    return json_join(logins, "", ", ");
}

Finding finding_of_reviews(jv pull, jv reviews)
{
    const char *head = json_str(pull, "head.sha");
    g_autofree char *objectors = reviews_objectors(reviews);
    if (json_bool(pull, "merged"))
        return (Finding){.clear = true};
    if (!json_is(pull, "state", "open"))
        return (Finding){.result = g_strdup("the pull request is closed")};
    if (*objectors)
        return (Finding){.result = g_strdup_printf("changes are requested by %s", objectors)};
    json_each(reviews, review)
        if (json_is(review, "commit_id", head))
            return (Finding){.clear = true};
    return (Finding){.result = g_strdup_printf("nobody who can push has approved %.12s", head)};
}

static bool append_request(Github *github, jv pull, jv review, GString *feedback, GError **error)
{
    auto_jv comments = github_list(github, "", error, "pulls/%.0f/reviews/%.0f/comments",
                                   json_num(pull, "number"), json_num(review, "id"));
    g_autoptr(GString) text = g_string_new(json_str(review, "body"));
    json_each(comments, comment)
        markdown_line_comment(text, comment);
    g_autofree char *clipped = text_clip(text->str, text->len, REQUEST_BYTES);
    g_string_append_printf(feedback, "%s%s reviewed the change, and asks for this:\n\n%s",
                           feedback->len ? "\n\n" : "", json_str(review, "user.login"),
                           g_strstrip(clipped));
    return json_ok(comments);
}

bool reviews_take_requests(Github *github, jv pull, jv reviews, jv *answered, GString *feedback,
                           GError **error)
{
    json_each(reviews, review) {
        g_autofree char *id = json_to_text(json_peek(review, "id"));
        if (!objects(review) || json_lists(*answered, "", id))
            continue;
        if (!append_request(github, pull, review, feedback, error))
            return false;
        json_append(answered, "", jv_string(id));
    }
    return true;
}
