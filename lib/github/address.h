/* Addresses in what git and GitHub tell us. */
#pragma once

/* The OWNER/NAME that a remote's address ends in, or nullptr. */
char *address_repo(const char *address);
/* The next page that a Link header names, or nullptr. */
char *address_next_page(const char *link);
