/* A libcurl handle, with what all our connections have in common. */
#include "net/handle.h"

#include "net/http.h"

constexpr int CONNECT_SECS = 10;

CURL *handle_new(const char *url)
{
    const char *certificates = g_getenv("SSL_CERT_FILE");
    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECS);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    if (certificates && *certificates)
        curl_easy_setopt(curl, CURLOPT_CAINFO, certificates);
    if (http_is_loopback(url))
        curl_easy_setopt(curl, CURLOPT_PROXY, "");
    return curl;
}
