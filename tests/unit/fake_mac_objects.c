/* CoreFoundation. A released object's memory is kept until the end, so that any use of it is seen. */
#include "fake_mac_objects.h"

#include "model/alloc.h"
#include "model/text.h"
#include "unit.h"

#include <stdlib.h>
#include <string.h>

static struct fake_object *newest;

struct fake_object *fake_new(enum fake_type type)
{
    struct fake_object *object = alloc_zeroed(1, sizeof *object);

    object->type = type;
    object->references = 1;
    object->older = newest;
    return newest = object;
}

struct fake_object *fake_as(cf_object object, enum fake_type type)
{
    struct fake_object *fake = (struct fake_object *)object;

    if (!fake || fake->references <= 0 || (type != FAKE_ANY && fake->type != type)) {
        fail_msg("%s", !fake ? "NULL for an object" : fake->references <= 0 ? "a released object" : "the wrong type");
        abort();
    }
    return fake;
}

struct fake_object *fake_retain(struct fake_object *object)
{
    fake_as(object, FAKE_ANY)->references++;
    return object;
}

void fake_release(cf_object object)
{
    struct fake_object *fake = fake_as(object, FAKE_ANY);

    if (--fake->references > 0)
        return;
    for (size_t i = 0; i < FAKE_MOST_MEMBERS && fake->members[i]; i++)
        fake_release(fake->members[i]);
}

long fake_objects_end(void)
{
    long left = 0;

    while (newest) {
        struct fake_object *object = newest;

        left += object->references;
        newest = object->older;
        free(object);
    }
    return left;
}

struct fake_object *fake_number(double number)
{
    struct fake_object *object = fake_new(FAKE_NUMBER);

    object->number = number;
    return object;
}

struct fake_object *fake_data(const void *bytes, size_t length)
{
    struct fake_object *object = fake_new(FAKE_DATA);

    assert_true(length < sizeof object->bytes);
    memcpy(object->bytes, bytes, object->length = length);
    return object;
}

struct fake_object *fake_string(const char *text)
{
    struct fake_object *object = fake_data(text, strlen(text));

    object->type = FAKE_STRING;
    return object;
}

struct fake_object *fake_array(void)
{
    return fake_new(FAKE_ARRAY);
}

struct fake_object *fake_dictionary(void)
{
    return fake_new(FAKE_DICTIONARY);
}

static void remove_at(struct fake_object *container, size_t at)
{
    assert_true(at < container->length);
    fake_release(container->members[at]);
    for (; at + 1 < container->length; at++) {
        container->members[at] = container->members[at + 1];
        memcpy(container->keys[at], container->keys[at + 1], sizeof container->keys[at]);
    }
    container->members[--container->length] = NULL;
}

struct fake_object *fake_put(struct fake_object *container, const char *key, struct fake_object *value)
{
    for (size_t i = 0; key && i < container->length; i++)
        if (text_equal(container->keys[i], key))
            remove_at(container, i);
    if (value) {
        assert_true(container->length < FAKE_MOST_MEMBERS);
        TEXT_COPY(container->keys[container->length], key);
        container->members[container->length++] = value;
    }
    return container;
}

struct fake_object *fake_get(cf_object dictionary, const char *key)
{
    const struct fake_object *fake = fake_as(dictionary, FAKE_DICTIONARY);

    for (size_t i = 0; i < fake->length; i++)
        if (text_equal(fake->keys[i], key))
            return fake->members[i];
    return NULL;
}

static cf_type type_of(cf_object object)
{
    return fake_as(object, FAKE_ANY)->type;
}

#define TYPE_GETTER(name, type) \
    static cf_type name(void)   \
    {                           \
        return type;            \
    }

TYPE_GETTER(array_type, FAKE_ARRAY)
TYPE_GETTER(data_type, FAKE_DATA)
TYPE_GETTER(dictionary_type, FAKE_DICTIONARY)
TYPE_GETTER(number_type, FAKE_NUMBER)
TYPE_GETTER(string_type, FAKE_STRING)

static cf_object copy_of(const struct fake_object *container)
{
    struct fake_object *copy = fake_fails() ? NULL : fake_new(container->type);

    for (size_t i = 0; copy && i < container->length; i++)
        fake_put(copy, container->keys[i][0] ? container->keys[i] : NULL, fake_retain(container->members[i]));
    return copy;
}

static cf_object copy_array(UNUSED cf_object allocator, UNUSED cf_index capacity, cf_object array)
{
    return copy_of(fake_as(array, FAKE_ARRAY));
}

static cf_object copy_dictionary(UNUSED cf_object allocator, UNUSED cf_index capacity, cf_object dictionary)
{
    return copy_of(fake_as(dictionary, FAKE_DICTIONARY));
}

static cf_index array_count(cf_object array)
{
    return (cf_index)fake_as(array, FAKE_ARRAY)->length;
}

static cf_object array_at(cf_object array, cf_index at)
{
    assert_true(at >= 0 && at < array_count(array));
    return fake_as(array, FAKE_ARRAY)->members[at];
}

static void array_remove(cf_object array, cf_index at)
{
    remove_at(fake_as(array, FAKE_ARRAY), (size_t)at);
}

static const uint8_t *data_bytes(cf_object data)
{
    return (const uint8_t *)fake_as(data, FAKE_DATA)->bytes;
}

static cf_index data_length(cf_object data)
{
    return (cf_index)fake_as(data, FAKE_DATA)->length;
}

static cf_object dictionary_get(cf_object dictionary, cf_object key)
{
    return fake_get(dictionary, fake_as(key, FAKE_STRING)->bytes);
}

static void dictionary_set(cf_object dictionary, cf_object key, cf_object value)
{
    fake_put(fake_as(dictionary, FAKE_DICTIONARY), fake_as(key, FAKE_STRING)->bytes,
             fake_retain(fake_as(value, FAKE_ANY)));
}

static cf_boolean number_get(cf_object number, cf_index type, void *out)
{
    enum { FLOAT_64 = 6 };

    assert_int_equal(type, FLOAT_64);
    *(double *)out = fake_as(number, FAKE_NUMBER)->number;
    return true;
}

static cf_object string_create(UNUSED cf_object allocator, const char *text, UNUSED uint32_t encoding)
{
    return fake_fails() ? NULL : fake_string(text);
}

static cf_boolean string_get(cf_object string, char *out, cf_index size, UNUSED uint32_t encoding)
{
    const struct fake_object *fake = fake_as(string, FAKE_STRING);

    if ((cf_index)fake->length >= size || fake_fails())
        return false;
    memcpy(out, fake->bytes, fake->length + 1);
    return true;
}

void fake_core_foundation(struct frameworks *api)
{
    api->CFRelease = fake_release;
    api->CFGetTypeID = type_of;
    api->CFArrayGetTypeID = array_type;
    api->CFDataGetTypeID = data_type;
    api->CFDictionaryGetTypeID = dictionary_type;
    api->CFNumberGetTypeID = number_type;
    api->CFStringGetTypeID = string_type;
    api->CFArrayCreateMutableCopy = copy_array;
    api->CFArrayGetCount = array_count;
    api->CFArrayGetValueAtIndex = array_at;
    api->CFArrayRemoveValueAtIndex = array_remove;
    api->CFDataGetBytePtr = data_bytes;
    api->CFDataGetLength = data_length;
    api->CFDictionaryCreateMutableCopy = copy_dictionary;
    api->CFDictionaryGetValue = dictionary_get;
    api->CFDictionarySetValue = dictionary_set;
    api->CFNumberGetValue = number_get;
    api->CFStringCreateWithCString = string_create;
    api->CFStringGetCString = string_get;
}
