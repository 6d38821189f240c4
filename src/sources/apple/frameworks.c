#include "sources/apple/frameworks.h"

#include "model/text.h"
#include "os/apple.h"

#include <math.h>
#include <string.h>

enum { ENCODING_UTF8 = 0x08000100, NUMBER_FLOAT64 = 6 };

static os_function find(struct frameworks *api, enum framework library, const char *symbol)
{
    static const char *const paths[FRAMEWORK_COUNT] = {
        [CORE_FOUNDATION] = "/System/Library/Frameworks/CoreFoundation.framework/CoreFoundation",
        [IOKIT] = "/System/Library/Frameworks/IOKit.framework/IOKit",
        [IOREPORT] = "/usr/lib/libIOReport.dylib",
    };
    const os_function function = api->missing[library] ? NULL : os_apple.find(paths[library], symbol);

    if (!function && !api->missing[library])
        api->missing[library] = symbol;
    return function;
}

void frameworks_load(struct frameworks *api)
{
    *api = (struct frameworks){ 0 };
#define FUNCTION(library, result, name, ...) api->name = (result(*)(__VA_ARGS__))find(api, library, #name);
#include "sources/apple/functions.def"
#undef FUNCTION
}

static bool has_type(const struct frameworks *api, cf_object object, cf_type (*type)(void))
{
    return object && api->CFGetTypeID(object) == type();
}

void cf_release(const struct frameworks *api, cf_object object)
{
    if (object)
        api->CFRelease(object);
}

cf_object cf_create_string(const struct frameworks *api, const char *text)
{
    return text ? api->CFStringCreateWithCString(NULL, text, ENCODING_UTF8) : NULL;
}

bool cf_is_array(const struct frameworks *api, cf_object object)
{
    return has_type(api, object, api->CFArrayGetTypeID);
}

bool cf_is_dictionary(const struct frameworks *api, cf_object object)
{
    return has_type(api, object, api->CFDictionaryGetTypeID);
}

cf_object cf_member(const struct frameworks *api, cf_object dictionary, const char *key)
{
    cf_object name = cf_is_dictionary(api, dictionary) ? cf_create_string(api, key) : NULL;
    cf_object member = name ? api->CFDictionaryGetValue(dictionary, name) : NULL;

    cf_release(api, name);
    return member;
}

cf_index cf_count(const struct frameworks *api, cf_object array)
{
    return cf_is_array(api, array) ? api->CFArrayGetCount(array) : 0;
}

const uint8_t *cf_bytes(const struct frameworks *api, cf_object data, size_t *length)
{
    const uint8_t *bytes = has_type(api, data, api->CFDataGetTypeID) ? api->CFDataGetBytePtr(data) : NULL;

    *length = bytes ? (size_t)api->CFDataGetLength(data) : 0;
    return bytes;
}

double cf_number(const struct frameworks *api, cf_object number)
{
    double value = NAN;

    /* It says false when it rounds, as it must for a long count of nanoseconds, and still gives the value. */
    if (has_type(api, number, api->CFNumberGetTypeID))
        api->CFNumberGetValue(number, NUMBER_FLOAT64, &value);
    return value >= 0 && isfinite(value) ? value : NAN;
}

void cf_text(const struct frameworks *api, cf_object object, char *out, size_t size)
{
    char text[256];
    size_t length = 0;
    const char *bytes = (const char *)cf_bytes(api, object, &length);

    if (bytes)
        text_clean(out, size, bytes, strnlen(bytes, length));
    else if (has_type(api, object, api->CFStringGetTypeID) &&
             api->CFStringGetCString(object, text, sizeof text, ENCODING_UTF8))
        text_copy(out, size, text);
    else
        out[0] = '\0';
}

cf_object io_copy_property(const struct frameworks *api, io_object entry, const char *key)
{
    cf_object name = entry ? cf_create_string(api, key) : NULL;
    cf_object property = name ? api->IORegistryEntryCreateCFProperty(entry, name, NULL, 0) : NULL;

    cf_release(api, name);
    return property;
}

uint32_t little_endian_32(const uint8_t *bytes)
{
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

double io_number(const struct frameworks *api, io_object entry, const char *key)
{
    cf_object property = io_copy_property(api, entry, key);
    size_t length = 0;
    const uint8_t *bytes = cf_bytes(api, property, &length);
    const double number = length == sizeof(uint32_t) ? little_endian_32(bytes) : cf_number(api, property);

    cf_release(api, property);
    return number;
}

void io_text(const struct frameworks *api, io_object entry, const char *key, char *out, size_t size)
{
    cf_object property = io_copy_property(api, entry, key);

    cf_text(api, property, out, size);
    cf_release(api, property);
}

/* An empty list may come without an iterator. */
static void visit_all(const struct frameworks *api, io_object iterator, io_visitor *visit, void *context)
{
    if (!iterator)
        return;
    for (io_object entry = 0; (entry = api->IOIteratorNext(iterator));)
        if (!visit(context, entry))
            api->IOObjectRelease(entry);
    api->IOObjectRelease(iterator);
}

bool io_visit_services(const struct frameworks *api, const char *class_name, io_visitor *visit, void *context)
{
    cf_object matching = api->IOServiceMatching(class_name);
    io_object iterator = 0;

    if (!matching || api->IOServiceGetMatchingServices(0, matching, &iterator) != 0)
        return false;
    visit_all(api, iterator, visit, context);
    return true;
}

bool io_visit_children(const struct frameworks *api, io_object parent, io_visitor *visit, void *context)
{
    io_object iterator = 0;

    if (api->IORegistryEntryGetChildIterator(parent, IO_SERVICE_PLANE, &iterator) != 0)
        return false;
    visit_all(api, iterator, visit, context);
    return true;
}
