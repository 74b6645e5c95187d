/* The message of a commit that lands, and what later landings read back from its trailers. */
#pragma once

#include "base/json.h"

/* The subject and the body. */
char *message_text(jv task);
/* `text` with the task's trailers at its end, unless they are there already. */
char *message_with_trailers(const char *text, jv task, jv config);

/* {tasks: [ID...], test}, from the trailers of a commit's message. */
jv message_read(const char *message);
