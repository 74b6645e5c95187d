/* Calls a target with libFuzzer's inputs or, in a build without libFuzzer, with the named files. */
#include "fuzz.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = memcpy(g_malloc0(size + 1), data, size);
    fuzz(text, size);
    return 0;
}

/* libFuzzer's own takes the place of this one. */
__attribute__((weak)) int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        g_autofree char *text = NULL;
        size_t length;
        g_assert_true(g_file_get_contents(argv[i], &text, &length, NULL));
        fuzz(text, length);
    }
    return 0;
}
