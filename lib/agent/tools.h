/* The model's tools: the list that it is offered, and what each call does. */
#pragma once

#include "agent/pass.h"
#include "mcp/toolbox.h"

/* One call, as a tool sees it. A tool that fails with OV_FAILED has that as its result. */
typedef struct {
    Pass *pass;
    Toolbox *toolbox;
    jv arguments;
    size_t limit;     /* of the result, in bytes */
    bool after_error; /* a call of this turn has failed, or broken the syntax */
    GString *result;  /* none is given if the call ends the pass: the next pass has the answer */
    jv seen;          /* what it adds to the transcript's */
} Call;

/* The seven tools, and with `extras`, those that this project's configuration calls for. */
jv tools_offered(const Pass *pass, Toolbox *toolbox, bool extras, GError **error);

/* Runs the calls that have no result yet, until one ends the pass or the attempt. `changed` says
 * whether one of them may have changed a file, and none has left something to put right. */
bool tools_run(Pass *pass, Toolbox *toolbox, bool *changed, GError **error);

/* In files.c and commands.c. */
bool tool_read(Call *call, GError **error);
bool tool_edit(Call *call, GError **error);
bool tool_write(Call *call, GError **error);
bool tool_search(Call *call, GError **error);
bool tool_run(Call *call, GError **error);

/* The call's `path` from the top of the tree, however the model has put it. */
const char *call_path(const Call *call);
/* Fails, naming the files that are most like that path. */
bool call_refuse_missing(const Call *call, GError **error);
/* Notes that the call is about to have an effect, which `effect` names, so that a pass that is
 * killed before the result is stored does not have it twice. The second gives that note, or "". */
bool call_intend(Call *call, const char *effect, GError **error);
const char *call_intended(const Call *call);
