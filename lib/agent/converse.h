/* The conversation with a model that calls tools. */
#pragma once

#include "agent/pass.h"

/* Goes on from where the transcript ends, until the pass is over or the attempt is stuck. */
bool converse(Pass *pass, GError **error);
