/* IOKit's registry. A handle is a position in one table of entries and iterators, counted from 1. */
#include "fake_mac_objects.h"
#include "model/alloc.h"
#include "model/text.h"
#include "unit.h"

#include <stdlib.h>

enum { FAILURE = 1 };

struct fake_entry {
    io_object handle;
    long references; /* that the program holds */
    const char *name, *matched_by;
    struct fake_entry *parent; /* for an iterator, the entry whose children it gives */
    struct fake_object *properties;
    bool detached;
    char wanted[32]; /* for an iterator, the class that it gives */
    size_t next;
};

static struct fake_entry **entries;
static size_t entry_count;

struct fake_entry *fake_entry(struct fake_entry *parent, const char *name, const char *matched_by)
{
    struct fake_entry *entry = *APPEND(entries, entry_count) = alloc_zeroed(1, sizeof *entry);

    *entry = (struct fake_entry){ .handle = (io_object)entry_count,
                                  .name = name,
                                  .matched_by = matched_by,
                                  .parent = parent,
                                  .properties = fake_dictionary() };
    return entry;
}

void fake_property(struct fake_entry *entry, const char *key, struct fake_object *value)
{
    fake_put(entry->properties, key, value);
}

void fake_detach(struct fake_entry *entry, bool detached)
{
    entry->detached = detached;
}

long fake_iokit_end(void)
{
    long left = 0;

    for (size_t i = 0; i < entry_count; i++) {
        left += entries[i]->references;
        fake_release(entries[i]->properties);
        free(entries[i]);
    }
    free(entries);
    entries = NULL;
    entry_count = 0;
    return left;
}

static struct fake_entry *held(io_object handle)
{
    assert_in_range(handle, 1, entry_count);
    assert_true(entries[handle - 1]->references > 0);
    return entries[handle - 1];
}

static io_object hand_out(struct fake_entry *entry)
{
    entry->references++;
    return entry->handle;
}

static int release(io_object handle)
{
    held(handle)->references--;
    return 0;
}

static cf_object matching_for(const char *class_name)
{
    return fake_fails() ? NULL : fake_put(fake_dictionary(), "IOProviderClass", fake_string(class_name));
}

static int find_services(UNUSED io_object port, cf_object matching, io_object *out)
{
    struct fake_entry *iterator = fake_entry(NULL, NULL, NULL);

    TEXT_COPY(iterator->wanted, fake_get(matching, "IOProviderClass")->bytes);
    fake_release(matching);
    if (fake_fails())
        return FAILURE;
    *out = hand_out(iterator);
    return 0;
}

static int find_children(io_object handle, const char *plane, io_object *out)
{
    assert_string_equal(plane, "IOService");
    if (fake_fails())
        return FAILURE;
    *out = hand_out(fake_entry(held(handle), NULL, NULL));
    return 0;
}

static io_object next_entry(io_object handle)
{
    struct fake_entry *iterator = held(handle);

    while (iterator->next < entry_count) {
        struct fake_entry *entry = entries[iterator->next++];
        const bool wanted = iterator->parent ? entry->parent == iterator->parent
                                             : entry->matched_by && text_equal(entry->matched_by, iterator->wanted);

        if (wanted && entry->name && !entry->detached)
            return hand_out(entry);
    }
    return 0;
}

static int get_name(io_object handle, char out[IO_NAME_SIZE])
{
    if (fake_fails())
        return FAILURE;
    text_copy(out, IO_NAME_SIZE, held(handle)->name);
    return 0;
}

static int get_id(io_object handle, uint64_t *out)
{
    if (fake_fails())
        return FAILURE;
    *out = 0x100000000 + held(handle)->handle;
    return 0;
}

static int get_parent(io_object handle, UNUSED const char *plane, io_object *out)
{
    if (!held(handle)->parent || fake_fails())
        return FAILURE;
    *out = hand_out(held(handle)->parent);
    return 0;
}

static cf_object copy_property(io_object handle, cf_object key, UNUSED cf_object allocator, UNUSED uint32_t options)
{
    struct fake_object *value = fake_get(held(handle)->properties, fake_as(key, FAKE_STRING)->bytes);

    return value && !fake_fails() ? fake_retain(value) : NULL;
}

void fake_iokit(struct frameworks *api)
{
    api->IOServiceMatching = matching_for;
    api->IOServiceGetMatchingServices = find_services;
    api->IOIteratorNext = next_entry;
    api->IOObjectRelease = release;
    api->IOObjectGetClass = get_name;
    api->IORegistryEntryGetName = get_name;
    api->IORegistryEntryGetRegistryEntryID = get_id;
    api->IORegistryEntryGetParentEntry = get_parent;
    api->IORegistryEntryGetChildIterator = find_children;
    api->IORegistryEntryCreateCFProperty = copy_property;
}
