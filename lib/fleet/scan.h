/* The state of a member's repository. ov-fleet(1) lists what a scan holds. */
#pragma once

#include "fleet/member.h"

/* Adds to `scan` what `git status --porcelain=v2 --branch` has printed. */
void scan_read_status(const char *output, jv *scan);
/* Adds to `scan` as much as can be read, up to an error. It writes nothing. */
bool scan_repository(const Member *member, jv *scan, GError **error);
