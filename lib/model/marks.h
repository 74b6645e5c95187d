/* Text that a server would take for a template's own token, such as <|im_end|>.
 *
 * In a file or a tool's output it could end a turn, or forge one. So the model reads it with a dot
 * after the bracket, and one dot is taken out of each that the model writes. */
#pragma once

#include "base/json.h"

/* Every string in `value`, as the model is to read it. */
jv marks_hide(jv value);
/* Undoes that in what the model wrote. */
jv marks_restore(jv value);
