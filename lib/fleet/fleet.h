/* A fleet: the projects of an overlord.yml. See overseer-fleet(5). Nothing here needs libgit2.
 *
 * A member is {name, path, remote, role, branch_model, depends_on, autonomy, pre_approved, ...}.
 * One that is broken has `error`, which says "FILE:LINE: ". */
#pragma once

#include "base/fields.h"

typedef struct {
    char *path;    /* absolute */
    Origin origin; /* for messages */
    jv config;     /* the file's keys, with defaults */
    jv members;    /* by name, in the file's order */
    jv dependents; /* by name, the members that depend on it, as keys */
    jv problems;   /* messages about what is wrong and is no one member's fault */
    jv inherited;  /* keys of config.yaml, for the members that have none of their own */
    jv caveats;    /* messages about keys that do less here than in Swarm Overlord */
} Fleet;

typedef enum { LEVEL_CAUTIOUS, LEVEL_SCHEDULED, LEVEL_PROACTIVE, LEVEL_ANY } Level;

extern const Field fleet_keys[], member_keys[];
extern const char *const level_names[];
/* LEVEL_ANY if there is none of that name. */
Level level_named(const char *name);

/* The absolute path of the file: `asked` unless that is nullptr or "", else $OVERSEER_FLEET, else
 * the one in the XDG config folder. */
char *fleet_locate(const char *asked);
/* Hex digits that tell the fleet of that file from any other. */
char *fleet_id(const char *file);
/* A path in the folder where the fleet of that file keeps what belongs to no one project. */
char *fleet_state_path(const char *file, const char *name);

Fleet *fleet_open(const char *asked, GError **error);
/* The same from the bytes of the file at `path`. */
Fleet *fleet_read(const char *path, const GString *bytes, GError **error);
void fleet_free(Fleet *fleet);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fleet, fleet_free)

/* The member, broken or not, as a part of the fleet; null if there is none. */
jv fleet_peek(const Fleet *fleet, const char *name);
/* An array of these names, each once; of all, if there are none. An unknown one is an error. */
jv fleet_select(const Fleet *fleet, const char *const *names, GError **error);
/* The name of the member whose folder this is, or nullptr. */
const char *fleet_name_of(const Fleet *fleet, const char *root);

/* As fields_read, for the part of the file at a dotted path. */
jv fleet_read_part(const Fleet *fleet, const Field *table, jv part, const char *path,
                   GError **error);
/* Puts "FILE:LINE: " before an error about the key at a dotted path, and returns false. */
bool fleet_blame(const Fleet *fleet, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* "~/x", or a path from the file's folder, made absolute. */
char *fleet_expand(const Fleet *fleet, const char *path);
