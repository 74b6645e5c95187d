/* A reply's text, taken apart into thoughts, prose and the calls that the server did not parse. */
#pragma once

#include "base/json.h"

/* Moves thinking that was left at the start of `content` to the end of `reasoning`. */
void rescue_thoughts(GString *content, GString *reasoning);

/* Takes the calls out of `text`, and gives them as drafts (call.h). A call that is quoted, in a
 * fence, in backticks or within a sentence, is prose. `cut`: the token limit ended the text. */
jv rescue_calls(GString *text, jv tools, bool cut);
/* The same, but only for calls that end the text: a model that thinks on has not decided. */
jv rescue_last_calls(GString *text, jv tools);
