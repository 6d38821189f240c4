/* https through WinHTTP, which trusts the authorities and uses the proxy that the system does. */
#include "os/http/exchange.h"
#include "os/windows/win32.h"

#include <winhttp.h>

void tls_prepare(void)
{
}

static bool fail(struct exchange *exchange)
{
    char words[40];

    switch (GetLastError()) {
    case ERROR_WINHTTP_TIMEOUT:
        return exchange_fail(exchange, "no answer in time");
    case ERROR_WINHTTP_NAME_NOT_RESOLVED:
        return exchange_fail(exchange, "no such host");
    case ERROR_WINHTTP_CANNOT_CONNECT:
        return exchange_fail(exchange, "connection refused");
    case ERROR_WINHTTP_SECURE_FAILURE:
    case ERROR_WINHTTP_SECURE_INVALID_CA:
    case ERROR_WINHTTP_SECURE_CERT_CN_INVALID:
    case ERROR_WINHTTP_SECURE_CERT_DATE_INVALID:
        return exchange_fail(exchange, "Windows does not trust its certificate");
    case ERROR_WINHTTP_SECURE_CHANNEL_ERROR:
        return exchange_fail(exchange, "TLS failed, or Windows does not trust its certificate");
    default:
        snprintf(words, sizeof words, "WinHTTP error %lu", GetLastError());
        return exchange_fail(exchange, words);
    }
}

static bool allow_time_left(const struct exchange *exchange, HINTERNET request)
{
    const int left = (int)milliseconds_until(exchange->deadline);

    SetLastError(ERROR_WINHTTP_TIMEOUT);
    return left > 0 && WinHttpSetTimeouts(request, left, left, left, left);
}

/* A query can be longer than a struct wide. To be freed. */
static wchar_t *widen_all(const struct bytes *text)
{
    wchar_t *wide = calloc(text->length + 1, sizeof *wide);

    if (!wide)
        abort();
    MultiByteToWideChar(CP_UTF8, 0, text->at, (int)text->length, wide, (int)text->length);
    return wide;
}

static bool send_request(const struct exchange *exchange, HINTERNET request)
{
    /* A redirect could carry the token to another server. */
    DWORD unwanted = WINHTTP_DISABLE_REDIRECTS | WINHTTP_DISABLE_COOKIES | WINHTTP_DISABLE_AUTHENTICATION;
    const DWORD form_length = (DWORD)exchange->form.length;
    struct bytes lines = { 0 };

    bytes_add_text(&lines, "Accept: */*");
    if (exchange->form.at)
        bytes_add_text(&lines, "\r\nContent-Type: application/x-www-form-urlencoded");
    if (exchange->authorization.length > 0) {
        bytes_add_text(&lines, "\r\nAuthorization: ");
        bytes_add_text(&lines, exchange->authorization.at);
    }

    wchar_t *headers = widen_all(&lines);
    const bool sent = WinHttpSetOption(request, WINHTTP_OPTION_DISABLE_FEATURE, &unwanted, sizeof unwanted) &&
                      allow_time_left(exchange, request) &&
                      WinHttpSendRequest(request, headers, (DWORD)-1, exchange->form.at, form_length, form_length, 0);
    const DWORD error = GetLastError();

    free(headers);
    free(lines.at);
    SetLastError(error);
    return sent;
}

static bool take_reply(struct exchange *exchange, HINTERNET request)
{
    DWORD status = 0, size = sizeof status, got = 0;
    char part[16384];

    if (!WinHttpReceiveResponse(request, NULL) ||
        !WinHttpQueryHeaders(request, WINHTTP_QUERY_STATUS_CODE | WINHTTP_QUERY_FLAG_NUMBER, NULL, &status, &size,
                             NULL))
        return fail(exchange);
    do {
        if (!allow_time_left(exchange, request) || !WinHttpReadData(request, part, sizeof part, &got))
            return fail(exchange);
        if (exchange->body.length + got > exchange->most_bytes)
            return exchange_overflow(exchange);
        bytes_add(&exchange->body, part, got);
    } while (got > 0);
    exchange->status = (int)status;
    return true;
}

void exchange_over_tls(struct exchange *exchange)
{
    if (exchange->ca_file.at) {
        exchange_fail(exchange, "--ca-file does not work on Windows; add the authority with certutil");
        return;
    }

    const INTERNET_PORT port = (INTERNET_PORT)strtoul(exchange->port, NULL, 10);
    wchar_t *target = widen_all(&exchange->target);
    HINTERNET session = WinHttpOpen(L"gpuwhy/" GPUWHY_VERSION, WINHTTP_ACCESS_TYPE_DEFAULT_PROXY, NULL, NULL, 0);
    HINTERNET server = session ? WinHttpConnect(session, widen(exchange->host.at).text, port, 0) : NULL;
    HINTERNET request = server ? WinHttpOpenRequest(server, exchange->form.at ? L"POST" : L"GET", target, NULL, NULL,
                                                    NULL, WINHTTP_FLAG_SECURE | WINHTTP_FLAG_ESCAPE_DISABLE_QUERY)
                               : NULL;
    const HINTERNET opened[] = { request, server, session };

    if (request && send_request(exchange, request))
        take_reply(exchange, request);
    else
        fail(exchange);
    for (size_t i = 0; i < ARRAYSIZE(opened); i++)
        if (opened[i])
            WinHttpCloseHandle(opened[i]);
    free(target);
}
