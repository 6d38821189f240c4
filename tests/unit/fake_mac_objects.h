/* What the three fake libraries share. */
#pragma once

#include "fake_mac.h"
#include "sources/apple/frameworks.h"

#define UNUSED __attribute__((unused))

enum fake_type { FAKE_ANY, FAKE_ARRAY, FAKE_DATA, FAKE_DICTIONARY, FAKE_NUMBER, FAKE_STRING, FAKE_SUBSCRIPTION };
enum { FAKE_MOST_MEMBERS = 24 };

struct fake_object {
    enum fake_type type;
    long references;
    double number;
    char bytes[160];
    size_t length; /* of its bytes, or its members */
    char keys[FAKE_MOST_MEMBERS][32];
    struct fake_object *members[FAKE_MOST_MEMBERS];
    struct fake_object *older;
};

struct fake_object *fake_new(enum fake_type type);
/* Fails the test unless it is alive and of that type. */
struct fake_object *fake_as(cf_object object, enum fake_type type);
struct fake_object *fake_retain(struct fake_object *object);
void fake_release(cf_object object);
struct fake_object *fake_get(cf_object dictionary, const char *key);
/* Whether this call is the one that should fail. */
bool fake_fails(void);

/* Each fills in its library's functions. */
void fake_core_foundation(struct frameworks *api);
void fake_iokit(struct frameworks *api);
void fake_ioreport(struct frameworks *api);

/* Each frees everything, and returns how many references were left. */
long fake_objects_end(void);
long fake_iokit_end(void);
