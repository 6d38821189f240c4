/*
 * A scripted CoreFoundation, IOKit and IOReport behind os/apple.h. It counts every reference, and fails the test where
 * the real ones would crash: on NULL, on an object of the wrong type, and on one that was released.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct fake_object;
struct fake_entry;

enum { FAKE_STATE_COUNT = 6 };

struct fake_mac {
    double clock, thermal_pressure;
    const char *lacks;                           /* a part of a library's path, or a function's name */
    long calls_to_failure;                       /* when positive, the call that can fail and brings this to 0 does */
    const char *paths[8];                        /* of the programs, by pid / 100 */
    const char *energy_unit;                     /* NULL when there is no such channel */
    int64_t energy, residency[FAKE_STATE_COUNT]; /* OFF, then P1 and so on */
};

extern struct fake_mac fake_mac;

void fake_mac_begin(void);
/* Returns how many references were never released. */
long fake_mac_end(void);

/* Whatever these are put into takes them over. */
struct fake_object *fake_number(double number);
struct fake_object *fake_string(const char *text);
struct fake_object *fake_data(const void *bytes, size_t length);
struct fake_object *fake_array(void);
struct fake_object *fake_dictionary(void);
/* Sets a key, or with none appends to an array. A NULL value removes the key. Returns the container. */
struct fake_object *fake_put(struct fake_object *container, const char *key, struct fake_object *value);

/* matched_by is the class that service matching finds it under, or NULL when it is unregistered. */
struct fake_entry *fake_entry(struct fake_entry *parent, const char *name, const char *matched_by);
void fake_property(struct fake_entry *entry, const char *key, struct fake_object *value);
/* Takes it out of the registry, or puts it back. */
void fake_detach(struct fake_entry *entry, bool detached);
