/* https, through the system's libcurl, which is loaded only when it is needed. */
#include "os/clock.h"
#include "os/http/curl_abi.h"
#include "os/http/exchange.h"
#include "os/library.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

static struct {
    int (*global_init)(long flags);
    void *(*easy_init)(void);
    int (*easy_setopt)(void *handle, int setting, ...);
    int (*easy_perform)(void *handle);
    int (*easy_getinfo)(void *handle, int what, ...);
    void (*easy_cleanup)(void *handle);
    void *(*slist_append)(void *list, const char *text);
    void (*slist_free_all)(void *list);
    bool is_loaded;
} curl;

#define FIND(name) (curl.name = (__typeof__(curl.name))os_library_function(library, "curl_" #name))

static bool load(const char *name)
{
    struct os_library *library = os_library_open(name);

    if (library && FIND(global_init) && FIND(easy_init) && FIND(easy_setopt) && FIND(easy_perform) &&
        FIND(easy_getinfo) && FIND(easy_cleanup) && FIND(slist_append) && FIND(slist_free_all))
        return curl.global_init(INIT_EVERYTHING) == 0;
    os_library_close(library);
    return false;
}

void tls_prepare(void)
{
    static atomic_flag busy = ATOMIC_FLAG_INIT;

    while (atomic_flag_test_and_set(&busy))
        os_sleep(0.001);
    if (!curl.is_loaded)
        curl.is_loaded = load("libcurl.so.4") || load("libcurl-gnutls.so.4") || load("/usr/lib/libcurl.4.dylib");
    atomic_flag_clear(&busy);
}

static size_t take_bytes(char *bytes, size_t size, size_t count, void *context)
{
    struct exchange *exchange = context;

    if (exchange->body.length + size * count > exchange->most_bytes)
        return exchange_overflow(exchange);
    bytes_add(&exchange->body, bytes, size * count);
    return size * count;
}

static size_t take_header(char *line, size_t size, size_t count, void *exchange)
{
    exchange_note_header(exchange, line, size * count);
    return size * count;
}

static void perform(struct exchange *exchange, void *handle, const char *url, void *headers)
{
    char error[ERROR_TEXT_SIZE] = "";
    long status = 0;

    curl.easy_setopt(handle, SET_URL, url);
    curl.easy_setopt(handle, SET_HTTPHEADER, headers);
    curl.easy_setopt(handle, SET_USERAGENT, "gpuwhy/" GPUWHY_VERSION);
    curl.easy_setopt(handle, SET_ACCEPT_ENCODING, "");
    curl.easy_setopt(handle, SET_NOSIGNAL, 1L);
    curl.easy_setopt(handle, SET_TIMEOUT_MS, (long)fmin(1e9, fmax(1, 1000 * (exchange->deadline - os_monotonic()))));
    curl.easy_setopt(handle, SET_ERRORBUFFER, error);
    curl.easy_setopt(handle, SET_WRITEFUNCTION, take_bytes);
    curl.easy_setopt(handle, SET_WRITEDATA, exchange);
    curl.easy_setopt(handle, SET_HEADERFUNCTION, take_header);
    curl.easy_setopt(handle, SET_HEADERDATA, exchange);
    if (exchange->form.at)
        curl.easy_setopt(handle, SET_POSTFIELDS, exchange->form.at);
    if (exchange->ca_file.at)
        curl.easy_setopt(handle, SET_CAINFO, exchange->ca_file.at);

    const int result = curl.easy_perform(handle);

    curl.easy_getinfo(handle, GET_RESPONSE_CODE, &status);
    curl.easy_cleanup(handle);
    if (result == 0)
        exchange->status = (int)status;
    else if (!exchange->error[0])
        exchange_fail(exchange, result == RESULT_TIMED_OUT ? "no answer in time" : error[0] ? error : "TLS failed");
}

void exchange_over_tls(struct exchange *exchange)
{
    void *handle = curl.is_loaded ? curl.easy_init() : NULL, *headers = NULL;
    struct bytes url = { 0 }, authorization = { 0 };

    if (!handle) {
        exchange_fail(exchange, "https needs libcurl, which is not installed");
        return;
    }
    bytes_add_text(&url, "https://");
    bytes_add_text(&url, exchange->authority.at);
    bytes_add_text(&url, exchange->target.at);
    if (exchange->authorization.length > 0) {
        bytes_add_text(&authorization, "Authorization: ");
        bytes_add_text(&authorization, exchange->authorization.at);
        headers = curl.slist_append(NULL, authorization.at);
    }
    perform(exchange, handle, url.at, headers);
    curl.slist_free_all(headers);
    free(authorization.at);
    free(url.at);
}
