/* The little of libcurl that we use. A test compiles it against curl.h. */
#pragma once

enum curl_setting {
    SET_WRITEDATA = 10001,
    SET_URL = 10002,
    SET_ERRORBUFFER = 10010,
    SET_POSTFIELDS = 10015,
    SET_USERAGENT = 10018,
    SET_HTTPHEADER = 10023,
    SET_CAINFO = 10065,
    SET_ACCEPT_ENCODING = 10102,
    SET_WRITEFUNCTION = 20011,
    SET_NOSIGNAL = 99,
    SET_TIMEOUT_MS = 155,
};

enum { GET_RESPONSE_CODE = 0x200002, INIT_EVERYTHING = 3, ERROR_TEXT_SIZE = 256, RESULT_TIMED_OUT = 28 };
