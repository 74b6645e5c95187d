/* Which hosts are this machine, so that what is sent to them crosses no network. */
#pragma once

#include "base/error.h"

/* `host` is a name or an address, with no brackets and no port. */
bool loopback_has(const char *host);
