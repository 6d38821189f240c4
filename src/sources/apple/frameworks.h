/* CoreFoundation, IOKit and IOReport, found at run time; and ways to read their objects that trust no type. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef const void *cf_object;
typedef unsigned long cf_type;
typedef long cf_index;
typedef unsigned char cf_boolean;
typedef uint32_t io_object; /* 0 is none */

enum { IO_NAME_SIZE = 128 };
enum framework { CORE_FOUNDATION, IOKIT, IOREPORT, FRAMEWORK_COUNT };

#define IO_SERVICE_PLANE "IOService"

struct frameworks {
    const char *missing[FRAMEWORK_COUNT]; /* a function that it lacks; NULL when it can be used */
#define FUNCTION(library, result, name, ...) result (*name)(__VA_ARGS__);
#include "sources/apple/functions.def"
#undef FUNCTION
};

void frameworks_load(struct frameworks *api);

/* Each of these accepts NULL or an object of another type, and then gives NULL, NaN, 0 or empty text. */
void cf_release(const struct frameworks *api, cf_object object);
cf_object cf_member(const struct frameworks *api, cf_object dictionary, const char *key);
bool cf_is_array(const struct frameworks *api, cf_object object);
bool cf_is_dictionary(const struct frameworks *api, cf_object object);
cf_index cf_count(const struct frameworks *api, cf_object array);
const uint8_t *cf_bytes(const struct frameworks *api, cf_object data, size_t *length);
/* No reading here is negative, so one that is counts as unknown. */
double cf_number(const struct frameworks *api, cf_object number);
/* Clean text, from a string or from the bytes that a device's properties have in its place. */
void cf_text(const struct frameworks *api, cf_object object, char *out, size_t size);

/* The caller releases these, which may be NULL. */
cf_object cf_create_string(const struct frameworks *api, const char *text);
cf_object io_copy_property(const struct frameworks *api, io_object entry, const char *key);

/* A number, or the four bytes that stand for one. */
double io_number(const struct frameworks *api, io_object entry, const char *key);
void io_text(const struct frameworks *api, io_object entry, const char *key, char *out, size_t size);
uint32_t little_endian_32(const uint8_t *bytes);

/* The entry is released after the call, unless that returns true to keep it. */
typedef bool io_visitor(void *context, io_object entry);
/* Both return false when there is no list to walk. */
bool io_visit_services(const struct frameworks *api, const char *class_name, io_visitor *visit, void *context);
bool io_visit_children(const struct frameworks *api, io_object parent, io_visitor *visit, void *context);
