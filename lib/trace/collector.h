/* An OTLP/HTTP collector, or Langfuse. */
#pragma once

#include "base/json.h"

/* The headers and keys that the environment gives, each as "Name: value". */
GStrv collector_headers(const char *endpoint);

/* Posts a request with those. An error means that the spans should be offered again. If the
 * collector will never take them, or took only some, the result is true and `refusal` says why. */
bool collector_send(const char *endpoint, jv request, GError **refusal, GError **error);
