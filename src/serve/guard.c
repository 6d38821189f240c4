#include "serve/guard.h"

#include "serve/address.h"

#include <event2/util.h>
#include <string.h>

bool guard_accepts_host(const struct guard *guard, const char *host)
{
    struct address named;

    /* Every browser sends the header. */
    if (!guard->checks_host || !host || address_names_loopback(host))
        return true;
    return guard->own_name && strchr(guard->own_name, ':') == NULL && !address_names_loopback(guard->own_name) &&
           address_parse(&named, host) && evutil_ascii_strcasecmp(named.host, guard->own_name) == 0;
}

/* The loop's length is the guess's, so it does not tell the token's length either. */
static bool is_token(const char *guess, const char *token)
{
    const size_t guess_length = strlen(guess), length = strlen(token);
    volatile size_t difference = guess_length ^ length;

    for (size_t i = 0; i < guess_length; i++)
        difference |= (unsigned char)(guess[i] ^ token[i % (length + 1)]);
    return difference == 0;
}

bool guard_accepts_authorization(const struct guard *guard, const char *authorization)
{
    static const char scheme[] = "Bearer ";

    if (!guard->token)
        return true;
    if (!authorization || evutil_ascii_strncasecmp(authorization, scheme, strlen(scheme)) != 0)
        return false;
    authorization += strlen(scheme);
    return is_token(authorization + strspn(authorization, " "), guard->token);
}
