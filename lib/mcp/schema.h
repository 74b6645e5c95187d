/* Tools' schemas, made fit for model servers, which compile them into grammars. */
#pragma once

#include "base/json.h"

/* An object schema of a few KiB at most, with local references put in place and with no patterns,
 * formats or bounds. It accepts whatever `schema` does, and the tool still checks the rest. */
jv schema_clean(jv schema);
