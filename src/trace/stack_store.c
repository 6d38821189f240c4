#include "trace/stack_store.h"

#include "formats/symbols.h"
#include "model/alloc.h"
#include "os/file.h"
#include "os/machine.h"
#include "os/stream.h"
#include "trace/demangle.h"

#include <stdlib.h>
#include <string.h>

/* Past the first limit of a pair only a stack's innermost frame is kept, and past the second none. */
enum { MOST_STACK_BYTES = 8 << 20, MOST_STACKS = 250000, MANY_FRAMES = 150000, MOST_FRAMES = 250000 };
enum { MOST_TEXTS = 20000, MOST_FILES = 20000, NAME_SIZE = 240 };

void store_free(struct stack_store *store)
{
    for (size_t i = 0; i < store->file_keys.count; i++) {
        os_close(&store->files[i].fd);
        free(store->files[i].path);
    }
    keys_free(&store->texts);
    keys_free(&store->frames);
    keys_free(&store->stacks);
    keys_free(&store->file_keys);
    free(store->totals);
    free(store->files);
    free(store->samples);
    free(store->names);
}

static uint32_t number_of(struct keys *keys, const void *key, size_t length)
{
    const uint32_t known = keys_find(keys, key, length);

    return known != NO_KEY ? known : keys_add(keys, key, length);
}

uint32_t store_text(struct stack_store *store, const char *text)
{
    char clean[NAME_SIZE];

    TEXT_COPY(clean, text[0] ? text : "[unknown]");
    if (store->texts.count >= MOST_TEXTS && keys_find(&store->texts, clean, strlen(clean)) == NO_KEY)
        TEXT_COPY(clean, "[other]");
    return number_of(&store->texts, clean, strlen(clean));
}

uint32_t store_file(struct stack_store *store, const char *path, uint64_t inode, bool is_map)
{
    struct buffer key = { 0 };

    buffer_add(&key, &inode, sizeof inode);
    buffer_text(&key, path);

    uint32_t number = keys_find(&store->file_keys, key.bytes, key.length);

    if (number == NO_KEY && store->file_keys.count < MOST_FILES) {
        store->files = alloc_grown(store->files, store->file_keys.count, sizeof *store->files);
        number = keys_add(&store->file_keys, key.bytes, key.length);
        store->files[number] = (struct code_file){ .path = alloc_string(path), .is_map = is_map, .fd = -1 };
    }
    buffer_free(&key);
    return number;
}

/* A file may be gone by the end, or be in another mount namespace, so it is opened when it is first seen at work. */
static void hold_file(struct stack_store *store, struct code_file *file, int pid)
{
    if (file->tried || file->is_map || file->path[0] != '/')
        return;
    file->tried = true;
    if (store->open_files >= os_descriptor_limit() / 4)
        return;
    file->fd = os_open("", "/proc/%d/root%s", pid, file->path);
    if (file->fd < 0)
        file->fd = os_open("", "%s", file->path);
    store->open_files += file->fd >= 0;
}

static size_t stack_bytes(size_t depth)
{
    return offsetof(struct stack, frames) + depth * sizeof(uint32_t);
}

/* Fills in the stack's frames, and returns its number; NO_KEY unless it is known or may be added. */
static uint32_t find_stack(struct stack_store *store, struct stack *stack, const struct frame *frames, bool may_add)
{
    for (size_t i = 0; i < stack->depth; i++)
        stack->frames[i] = (may_add ? number_of(&store->frames, &frames[i], sizeof *frames)
                                    : keys_find(&store->frames, &frames[i], sizeof *frames));

    const uint32_t known = keys_find(&store->stacks, stack, stack_bytes(stack->depth));

    if (known != NO_KEY || !may_add)
        return known;
    store->totals = alloc_grown(store->totals, store->stacks.count, sizeof *store->totals);
    return keys_add(&store->stacks, stack, stack_bytes(stack->depth));
}

static uint32_t keep_stack(struct stack_store *store, struct stack *stack, const struct frame *frames)
{
    uint32_t number = find_stack(store, stack, frames,
                                 store->stacks.bytes.length < MOST_STACK_BYTES && store->frames.count < MANY_FRAMES &&
                                     store->stacks.count < MOST_STACKS / 2);

    stack->depth = 1;
    if (number == NO_KEY)
        number =
            find_stack(store, stack, frames, store->stacks.count < MOST_STACKS && store->frames.count < MOST_FRAMES);
    if (number == NO_KEY)
        number = find_stack(store, stack, &(struct frame){ NO_FILE, store_text(store, "[other]") }, true);
    return number;
}

/* By chance, since taking every other sample would favour one of two threads. */
static bool survives(struct stack_store *store, unsigned halvings)
{
    store->random = store->random * UINT64_C(6364136223846793005) + 1;
    return halvings == 0 || store->random >> (64 - halvings) == 0;
}

static void thin(struct stack_store *store)
{
    size_t kept = 0;

    for (size_t i = 0; i < store->sample_count; i++) {
        if (survives(store, 1)) {
            store->samples[kept] = store->samples[i];
            store->samples[kept++].seconds *= 2;
        }
    }
    store->sample_count = kept;
    store->halvings++;
}

void store_add(struct stack_store *store, struct kept_sample sample, enum stack_state state, uint32_t thread,
               const struct frame *frames, size_t depth)
{
    struct stack stack = { .state = state, .thread = thread, .depth = (uint32_t)depth };

    for (size_t i = 0; i < depth; i++)
        if (frames[i].file != NO_FILE)
            hold_file(store, &store->files[frames[i].file], sample.pid);
    sample.stack = keep_stack(store, &stack, frames);
    store->totals[sample.stack] += sample.seconds;
    if (store->sample_count >= store->most_samples)
        thin(store);
    sample.seconds *= (float)(UINT64_C(1) << store->halvings);
    if (survives(store, store->halvings))
        *APPEND(store->samples, store->sample_count) = sample;
}

struct stack store_stack(const struct stack_store *store, uint32_t number)
{
    const char *bytes = keys_text(&store->stacks, number);
    struct stack stack;

    memcpy(&stack, bytes, stack_bytes(0));
    memcpy(&stack, bytes, stack_bytes(stack.depth));
    return stack;
}

struct numbered_frame {
    struct frame frame;
    uint32_t number;
};

struct naming {
    struct stack_store *store;
    const struct numbered_frame *frames;
};

static int by_place(const void *a, const void *b)
{
    const struct frame *first = a, *second = b;

    if (first->file != second->file)
        return first->file < second->file ? -1 : 1;
    return (first->place > second->place) - (first->place < second->place);
}

static size_t read_file(void *self, void *out, size_t size, uint64_t offset)
{
    const long got = offset <= INT64_MAX ? os_read_at(*(const int *)self, out, size, offset) : -1;

    return got > 0 ? (size_t)got : 0;
}

static void take_name(void *context, size_t position, const char *name)
{
    const struct naming *naming = context;
    char plain[NAME_SIZE];

    demangle(plain, sizeof plain, name);
    naming->store->names[naming->frames[position].number] = number_of(&naming->store->texts, plain, strlen(plain));
}

/* Code without a symbol goes by its file. */
static void label_file(const struct code_file *file, char out[NAME_SIZE])
{
    const char *slash = strrchr(file->path, '/');

    if (file->is_map)
        text_copy(out, NAME_SIZE, "[generated code]");
    else
        text_format(out, NAME_SIZE, file->path[0] == '[' ? "%s" : "[%s]", slash ? slash + 1 : file->path);
}

static void name_in_file(struct stack_store *store, const struct numbered_frame *frames, size_t count)
{
    struct code_file *file = &store->files[frames->frame.file];
    uint64_t *places = alloc_resized(NULL, count, sizeof *places);
    struct naming naming = { store, frames };
    struct os_file_info info;
    char label[NAME_SIZE];

    label_file(file, label);
    for (size_t i = 0; i < count; i++) {
        places[i] = frames[i].frame.place;
        store->names[frames[i].number] = number_of(&store->texts, label, strlen(label));
    }
    if (file->fd < 0 && file->path[0] == '/' && os_describe_path(file->path, &info) && info.kind == OS_FILE_REGULAR)
        file->fd = os_open("", "%s", file->path);
    if (file->fd >= 0)
        (file->is_map ? symbols_of_map : symbols_of_elf)((struct symbol_file){ read_file, &file->fd }, places, count,
                                                         take_name, &naming);
    os_close(&file->fd);
    free(places);
}

void store_name_frames(struct stack_store *store)
{
    const size_t count = store->frames.count;
    struct numbered_frame *frames = alloc_zeroed(count + 1, sizeof *frames);

    store->names = alloc_zeroed(count + 1, sizeof *store->names);
    for (uint32_t i = 0; i < count; i++) {
        memcpy(&frames[i].frame, keys_text(&store->frames, i), sizeof(struct frame));
        frames[i].number = i;
        store->names[i] = (uint32_t)frames[i].frame.place;
    }
    qsort(frames, count, sizeof *frames, by_place);
    for (size_t first = 0, end = 0; first < count && frames[first].frame.file != NO_FILE; first = end) {
        while (end < count && frames[end].frame.file == frames[first].frame.file)
            end++;
        name_in_file(store, frames + first, end - first);
    }
    free(frames);
}

const char *store_frame_name(const struct stack_store *store, uint32_t frame)
{
    return keys_text(&store->texts, store->names[frame]);
}
