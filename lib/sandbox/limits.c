/* What one command may take of the machine: processes, memory and disk. */
#include "sandbox/limits.h"

#include "base/family.h"
#include "base/file.h"
#include "base/process.h"

#include <linux/magic.h>
#include <string.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* On a disk with less room than twice this, it is the disk that is at fault. */
constexpr size_t LEAST_DISK = 256 * MIB;

char *limits_show(guint64 bytes)
{
    GString *text = g_string_new(nullptr);
    g_autofree char *size = g_format_size_full(bytes, G_FORMAT_SIZE_IEC_UNITS);
    g_string_replace(g_string_append(text, size), "\u00a0", " ", 0);
    return g_string_free(text, false);
}

/* "512m", "1.5g" or "2GiB", as podman and docker take them. Unset, it leaves `bytes` as it is. */
static bool read_size(jv config, const char *key, guint64 *bytes, GError **error)
{
    static const char units[] = "kmgt";
    g_autofree char *text = g_ascii_strdown(json_str(config, key), -1);
    if (!*text)
        return true;
    char *end;
    double size = g_ascii_strtod(text, &end);
    const char *unit = *end ? strchr(units, *end) : nullptr;
    size *= unit ? (double)(1ULL << (10 * (unit - units + 1))) : 1;
    if (end == text || !(size >= 0 && size < 0x1p62) ||
        !g_strv_contains(ARGV("", "b", "ib"), end + (unit != nullptr)))
        return fail_as(error, OV_LATER, "%s must be a size such as 512m or 8g, not '%s'", key,
                       json_str(config, key));
    *bytes = (guint64)size;
    return true;
}

static guint64 free_bytes(const char *folder, guint64 otherwise)
{
    struct statfs disk;
    return folder && statfs(folder, &disk) == 0 ? disk.f_bavail * disk.f_bsize : otherwise;
}

bool limits_read(Limits *limits, const Project *project, const char *tree, GError **error)
{
    guint64 room = free_bytes(tree, 0);
    *limits = (Limits){
        .processes = json_int(project->config, "sandbox.max_processes"),
        .memory = (guint64)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 2,
        .disk = MAX(room / 2, LEAST_DISK),
        .tree = tree,
        .was_free = room,
    };
    return read_size(project->config, "sandbox.memory", &limits->memory, error) &&
           read_size(project->config, "sandbox.disk", &limits->disk, error);
}

/* The sum of these lines of a process's file, each of which is in KiB. False if it is unreadable.
 */
static bool add_up(pid_t pid, const char *name, const char *const *keys, guint64 *bytes)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    g_autoptr(GString) text = file_read(path, MIB, nullptr);
    for (; text && *keys; keys++) {
        const char *line = strstr(text->str, *keys);
        *bytes += line ? g_ascii_strtoull(line + strlen(*keys), nullptr, 10) * KIB : 0;
    }
    return text != nullptr;
}

/* The quick count has a page once for each process that shares it. The exact one is slow. */
static guint64 memory_of_processes(const GArray *family, bool exact)
{
    guint64 bytes = 0;
    for (guint i = 0; i < family->len; i++) {
        pid_t pid = g_array_index(family, pid_t, i);
        if (!exact ||
            !add_up(pid, "smaps_rollup", ARGV("\nPss_Anon:", "\nPss_Shmem:", "\nSwapPss:"), &bytes))
            add_up(pid, "status", ARGV("\nRssAnon:", "\nRssShmem:", "\nVmSwap:"), &bytes);
    }
    return bytes;
}

/* /tmp, home and the like are memory too. The first of the family is bubblewrap's init, whose root
 * is the sandbox's by the time that it has a child. */
static guint64 memory_of_files(const GArray *family, char **plan)
{
    guint64 bytes = 0;
    for (char **word = plan; family->len > 1 && !g_str_equal(*word, "--"); word++) {
        if (!g_str_equal(*word, "--tmpfs") && !g_str_equal(*word, "--dev"))
            continue;
        g_autofree char *path =
            g_strdup_printf("/proc/%d/root%s", g_array_index(family, pid_t, 0), word[1]);
        struct statfs mount;
        if (statfs(path, &mount) == 0 && mount.f_type == TMPFS_MAGIC &&
            !(mount.f_flags & ST_RDONLY))
            bytes += (mount.f_blocks - mount.f_bfree) * mount.f_bsize;
    }
    return bytes;
}

static bool lacks_memory(const Limits *limits, const GArray *family)
{
    guint64 files = memory_of_files(family, limits->plan);
    return files + memory_of_processes(family, false) > limits->memory &&
           files + memory_of_processes(family, true) > limits->memory;
}

/* Several commands may each keep to the limit. The kernel would then end the model's server, as the
 * largest process. Children inherit this. */
static void make_expendable(const GArray *family)
{
    for (guint i = 0; i < family->len; i++) {
        g_autofree char *path =
            g_strdup_printf("/proc/%d/oom_score_adj", g_array_index(family, pid_t, i));
        auto_fd file = file_open(path, O_WRONLY, nullptr);
        fd_write(file, "1000", strlen("1000"), path, nullptr);
    }
}

static char *more_than(guint64 bytes, const char *what)
{
    g_autofree char *size = limits_show(bytes);
    return g_strdup_printf("more than %s of %s (sandbox.%s)", size, what, what);
}

char *limits_object(pid_t pid, void *data)
{
    Limits *limits = data;
    if (limits->disk &&
        free_bytes(limits->tree, limits->was_free) + limits->disk < limits->was_free)
        return more_than(limits->disk, "disk");
    if (!limits->plan)
        return nullptr;
    g_autoptr(GArray) family = family_list(pid, limits->processes ?: G_MAXUINT);
    if (limits->processes && family->len > limits->processes)
        return g_strdup_printf("more than %u processes at once", limits->processes);
    if (!limits->is_expendable)
        make_expendable(family);
    limits->is_expendable = family->len > 1;
    return limits->memory && lacks_memory(limits, family) ? more_than(limits->memory, "memory")
                                                          : nullptr;
}
