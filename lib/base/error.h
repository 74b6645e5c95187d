/* Errors: one GError domain, whose codes are the exit statuses of our programs. */
#pragma once

#include <glib.h>

#define OV_ERROR error_quark()
GQuark error_quark();

typedef enum {
    OV_FAILED = 1,
    OV_MISUSE = 2,   /* the command line is wrong */
    OV_LATER = 75,   /* nobody's fault, and worth another try: a server is away */
    OV_BLOCKED = 76, /* the user's repository is in the way of one task; a stage makes it wait */
    OV_STOPPED = 141 /* the result is no longer wanted; never reported */
} ErrorCode;

/* Each of these sets `error` and returns false, for `return fail(error, ...)`. */
bool fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool fail_as(GError **error, ErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Ends the message with the text of errno, which it leaves as it was. */
bool fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Puts "CONTEXT: " before the message of an error that is already set. */
bool fail_within(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The code of `error`; OV_FAILED for one from another library. */
ErrorCode error_code(const GError *error);
