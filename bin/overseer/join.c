/* overseer join: take a seat at a party. ov-party does it, so that we load no HTTP library. */
#include "commands.h"
#include "party.h"

#include "base/file.h"
#include "base/process.h"

#include <unistd.h>

static char *name, *email, *server;

GStrv hand_over(const char *const *words, const GOptionEntry *options, char **rest)
{
    GPtrArray *argv = g_ptr_array_new();
    g_ptr_array_add(argv, path_of_program(*words));
    while (*++words)
        g_ptr_array_add(argv, g_strdup(*words));
    for (const GOptionEntry *option = options; option->long_name; option++) {
        bool is_flag = option->arg == G_OPTION_ARG_NONE;
        const char *value = is_flag ? nullptr : *(char **)option->arg_data;
        if (value || (is_flag && *(gboolean *)option->arg_data))
            g_ptr_array_add(
                argv, g_strconcat("--", option->long_name, value ? "=" : nullptr, value, nullptr));
    }
    for (; *rest; rest++)
        g_ptr_array_add(argv, g_strdup(*rest));
    g_ptr_array_add(argv, nullptr);
    return (GStrv)g_ptr_array_free(argv, false);
}

bool is_attended()
{
    return !as_json && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
}

static bool join(char **args, GError **error)
{
    const char *manner = as_json ? "--json" : is_attended() ? "--view" : nullptr;
    g_auto(GStrv) argv = hand_over(ARGV("ov-party", "join", manner), join_command.options, args);
    execv(argv[0], argv);
    return fail_errno(error, "cannot run '%s'", argv[0]);
}

const Command join_command = {
    .name = "join",
    .arguments = "[INVITE]",
    .summary = "Join a party by its invite, or by its code and the host's yes",
    .options = OPTIONS(OPTION_TEXT("name", 'u', "NAME", &name, "Your name; by default, your login"),
                       OPTION_TEXT("email", 0, "ADDRESS", &email, "For your credit in commits"),
                       OPTION_TEXT("server", 's', "URL", &server, "Where the party is")),
    .run = join,
};
