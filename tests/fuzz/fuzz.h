/* What the fuzz targets share. NAME.c gives each input to a family of our parsers, and aborts if
 * one breaks a promise. The folder NAME/ holds its seeds, and every input that once made it fail.
 */
#pragma once

#include "base/json.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Each target defines this. `text` ends in a NUL that `length` leaves out, and may hold others. */
void fuzz(const char *text, size_t length);
