/* Adding up the events of a period, for the digest. */
#pragma once

#include "base/time.h"

typedef struct Tally Tally;

Tally *tally_new(Time since, Time until);
/* In the order of the log. Those before the period say in which state it finds each task. */
void tally_take(Tally *tally, jv event);
/* Frees it, and gives a digest that lacks only `project` and `waiting`. */
jv tally_finish(Tally *tally);
