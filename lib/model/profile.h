/* A model's profile: what was measured of it, kept for all of the user's projects. */
#pragma once

#include "model/model.h"

/* Null if there is none. It has a `window` if only a refusal has told that. */
jv profile_load(const Model *model);
bool profile_save(const Model *model, GError **error);

/* Measures the model with a few short requests, and saves the result as its profile:
 * {calls, edits, tokens_per_sec, prompt_tokens_per_sec, cache_reuse, probed_at}. */
bool profile_probe(Model *model, GError **error);
