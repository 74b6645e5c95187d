/* Calls a target with libFuzzer's inputs or, in a build without libFuzzer, with the named files. */
#include "fuzz.h"

#include <dlfcn.h>
#include <string.h>

/* These are there only in a build with a sanitizer. */
[[gnu::weak]] void __lsan_disable();
[[gnu::weak]] void __lsan_enable();

/* libjq 1.6 leaks a token of some texts that it refuses, so its refusals go unwatched. */
jv jv_parse_sized(const char *text, int length)
{
    static jv (*parse)(const char *, int);
    if (!parse)
        parse = dlsym(RTLD_NEXT, "jv_parse_sized");
    if (__lsan_disable) {
        __lsan_disable();
        auto_jv trial = parse(text, length);
        __lsan_enable();
        if (!json_ok(trial))
            return jv_copy(trial);
    }
    return parse(text, length);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = memcpy(g_malloc0(size + 1), data, size);
    fuzz(text, size);
    return 0;
}

/* libFuzzer's own takes the place of this one. */
[[gnu::weak]] int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        g_autofree char *text = nullptr;
        size_t length;
        g_assert_true(g_file_get_contents(argv[i], &text, &length, nullptr));
        fuzz(text, length);
    }
    return 0;
}
