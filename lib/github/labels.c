/* The labels of an issue or a pull request. */
#include "github/labels.h"

bool labels_include(jv issue, const char *name)
{
    jv labels = json_peek(issue, "labels");
    json_each(labels, label)
        if (g_ascii_strcasecmp(json_str(label, json_has(label, "name") ? "name" : ""), name) == 0)
            return true;
    return false;
}

bool labels_add(Github *github, jv issue, const char *name, GError **error)
{
    auto_jv fields = JV_OBJECT(jv_string("labels"), JV_ARRAY(jv_string(name)));
    return labels_include(issue, name) ||
           github_write(github, "POST", fields, nullptr, error, "issues/%.0f/labels",
                        json_num(issue, "number"));
}

bool labels_remove(Github *github, jv issue, const char *name, GError **error)
{
    g_autofree char *escaped = g_uri_escape_string(name, nullptr, false);
    if (!labels_include(issue, name) ||
        github_write(github, "DELETE", jv_null(), nullptr, error, "issues/%.0f/labels/%s",
                     json_num(issue, "number"), escaped))
        return true;
    if (github->status == 404) /* someone was quicker */
        g_clear_error(error);
    return github->status == 404;
}
