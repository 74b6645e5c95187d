/* Markdown that we read from GitHub, and that we write there. Words from a model or a test go there
 * only as code, where they mention nobody, close no issue and load no picture. */
#pragma once

#include "base/json.h"

/* What a reader of the page sees: no comment, unless it is in code. */
char *markdown_visible(const char *markdown);
/* Appends a review's comment on a line of the diff, below its place and that line. */
void markdown_line_comment(GString *text, jv comment);

/* Appends a paragraph, and `text` as a block below it. Nothing, if `text` is empty. */
void markdown_quote(GString *page, const char *lead, const char *text);
/* Appends what a verdict, as a record holds it, says. */
void markdown_verdict(GString *page, jv verdict);

/* The description of the task's pull request: `old` with fresh evidence, or a new one for nullptr.
 */
char *markdown_of_pull(jv task, const char *old);
