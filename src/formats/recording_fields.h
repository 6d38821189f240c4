/* Where each key of a recording's objects goes in the model. */
#pragma once

#include "model/snapshot.h"

enum object_kind {
    OBJECT_REPORT,
    OBJECT_SOURCE,
    OBJECT_GPU,
    OBJECT_HEALTH,
    OBJECT_MIG,
    OBJECT_PROC,
    OBJECT_JOB,
    OBJECT_MEMBER,
    OBJECT_PORT,
    OBJECT_NODE,
    OBJECT_MARKER,
    OBJECT_OLD_MARKER,
    OBJECT_MARKER_EXTRA,
    OBJECT_KIND_COUNT
};

enum field_type {
    FIELD_NUMBER, /* double */
    FIELD_TIME,   /* double */
    FIELD_INT,    /* int or unsigned; null leaves it as it is */
    FIELD_TICKS,  /* uint64_t */
    FIELD_BOOL,
    FIELD_LETTER, /* char */
    FIELD_CHARS,  /* an array of size chars */
    FIELD_TEXT,   /* a string that the snapshot owns */
    FIELD_NAME,   /* an enum with size names; -1 for any other name */
    FIELD_GPU_SET,
    FIELD_VERSION,
    FIELD_GROUP,  /* an object of metrics whose names are "key.member" */
    FIELD_OBJECT, /* an object of the inner kind, whose members belong to this one's struct */
    FIELD_LIST,   /* an array of objects of the inner kind */
    FIELD_UNUSED, /* worked out afresh by the rules */
};

struct field {
    const char *key;
    size_t length; /* of the key, which need not end there */
    enum field_type type;
    enum object_kind inner;
    size_t offset, size;
    const char *const *names;
    size_t follower; /* the field that came next, the last time */
};

struct shape {
    struct field *fields;
    size_t count;
    size_t last; /* the field that was found last */
};

void shape_init(struct shape *shape, enum object_kind kind);
void shape_free(struct shape *shape);
/* NULL for a key that it does not know. Keys come in the same order on each line, so the first guess is right. */
const struct field *shape_find(struct shape *shape, const char *key, size_t length);
