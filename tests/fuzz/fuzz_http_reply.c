/* The same bytes as a server's reply, and as its address. */
#include "fuzz.h"

#include "os/http/exchange.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    char *text = fuzz_string(bytes, length);
    struct exchange exchange = { 0 };

    exchange_prepare(&exchange, &(struct http_request){ .server = text, .path = "/", .most_bytes = 1000 });
    bytes_add(&exchange.body, length ? (const char *)bytes : "", length);
    REQUIRE(exchange_unwrap(&exchange) ? exchange.body.length < length : exchange.error[0] != '\0');
    exchange_free(&exchange);
    free(text);
    return 0;
}
