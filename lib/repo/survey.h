/* How a tree's files differ from its index, found without starting a process. */
#pragma once

#include "repo/gitdir.h"

#include <sys/stat.h>

typedef struct {
    git_index *index;
    GStrv changed; /* in the index, and gone or touched since: it errs only towards too many */
    GStrv extra;   /* not in the index, ignored or not; a whole folder is one path, ending in "/" */
} Survey;

typedef enum {
    SURVEY_NAMES, /* a file that is there counts as unchanged */
    SURVEY_CONTENTS,
} SurveyDepth;

/* Replaces what `survey` held, which at first must be zeros. It follows no link, and enters no
 * submodule. */
bool survey_take(Survey *survey, const Module *module, SurveyDepth depth, GError **error);
void survey_clear(Survey *survey);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Survey, survey_clear)

/* Whether a file has the times, the size and the inode that an index noted. */
bool survey_finds_as_noted(const git_index_entry *entry, const struct stat *status);
