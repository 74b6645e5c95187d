/* Addresses in what git and GitHub tell us. */
#pragma once

/* The OWNER/NAME that a remote's address ends in, or NULL. */
char *address_repo(const char *address);
/* The next page that a Link header names, or NULL. */
char *address_next_page(const char *link);
