/* Prometheus's counters, from events. `totals` is an object, which may be stored between calls. */
#pragma once

#include "base/json.h"

void counters_take(jv *totals, jv event);
/* Appends them in the text format. */
void counters_show(GString *text, jv totals);
