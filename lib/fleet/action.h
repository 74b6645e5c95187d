/* Actions: what a proposal proposes. Each is bound to the commit that it was asked for at.
 *
 *   {type: "merge", from, into, commit}       {type: "release", version, into, commit}
 *   {type: "delete-branch", branch, commit}   {type: "request", title, description, files, test} */
#pragma once

#include "fleet/job.h"

typedef struct {
    const char *name;
    const char *arguments; /* as people give them */
    const char *alias;     /* that a pre-approval may use */
    bool moves_code;       /* by itself, with no verdict from the pipeline */
    bool is_weighty;       /* it deletes, or it changes other projects */
    jv (*read)(const Member *member, char **args, GError **error);
    /* nullptr if that is the model's work. */
    bool (*perform)(Job *job, const Member *member, jv action, GError **error);
} ActionType;

/* nullptr if there is no such type. */
const ActionType *action_type(const char *name, GError **error);
/* From a type's name and its arguments. */
jv action_read(const Member *member, const char *name, char **args, GError **error);

jv action_merge(const char *from, const char *into, const char *commit);
jv action_delete(const char *branch, const char *commit);
jv action_request(const char *title, const char *commit);

/* "Merge develop into main" */
char *action_title(jv action);
/* Whether a pre-approval, as overseer-fleet(5) has them, covers it. */
bool action_matches(jv action, const char *typed);
