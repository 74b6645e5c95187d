/* Which hosts are this machine. It needs no libcurl, which ov-serve does not load. */
#include "net/loopback.h"

bool loopback_has(const char *host)
{
    return g_ascii_strcasecmp(host, "localhost") == 0 || g_str_equal(host, "::1") ||
           (g_hostname_is_ip_address(host) && g_str_has_prefix(host, "127."));
}
