#include "trace/stack_tasks.h"

#include "model/alloc.h"

#include <stdlib.h>
#include <string.h>

/* Ends that were lost, or a compiler that maps code without end, must not fill the memory. */
enum { MOST_TASKS = 32768, MOST_MAPPINGS = 4096 };

struct mapping {
    uint64_t start, length, offset;
    uint32_t file;
};

/* What a process's threads share. */
struct space {
    struct mapping *mappings; /* the latest last; it hides what it overlaps */
    size_t count, users;
};

struct task {
    int tid;
    uint32_t name;
    struct space *space;
};

static void leave_space(struct task *task)
{
    if (task->space && --task->space->users == 0) {
        free(task->space->mappings);
        free(task->space);
    }
    task->space = NULL;
}

/* NULL for a new, empty one. */
static void enter_space(struct task *task, struct space *space)
{
    space = space ? space : alloc_zeroed(1, sizeof *space);
    space->users++;
    leave_space(task);
    task->space = space;
}

static struct space *copy_space(const struct space *space)
{
    struct space *copy = alloc_zeroed(1, sizeof *copy);

    for (size_t i = 0; i < space->count; i++)
        *APPEND(copy->mappings, copy->count) = space->mappings[i];
    return copy;
}

void tasks_free(struct task_table *table)
{
    for (size_t i = 0; i < table->task_count; i++)
        leave_space(&table->tasks[i]);
    free(table->tasks);
}

static struct task *find_task(const struct task_table *table, int tid)
{
    for (size_t i = table->task_count; i-- > 0;)
        if (table->tasks[i].tid == tid)
            return &table->tasks[i];
    return NULL;
}

static void remove_task(struct task_table *table, struct task *task)
{
    if (!task)
        return;
    leave_space(task);
    *task = table->tasks[--table->task_count];
}

/* A thread whose birth was lost is taken for one of its process's. */
static struct task *task_of(struct task_table *table, int pid, int tid)
{
    struct task *task = find_task(table, tid);

    if (task)
        return task;
    if (table->task_count == MOST_TASKS)
        remove_task(table, &table->tasks[MOST_TASKS / 2]);

    const struct task *leader = find_task(table, pid);
    struct task born = { .tid = tid, .name = leader ? leader->name : store_text(table->store, "") };

    enter_space(&born, leader ? leader->space : NULL);
    task = APPEND(table->tasks, table->task_count);
    *task = born;
    return task;
}

static void take_fork(struct task_table *table, const struct os_profile_event *event)
{
    struct task *child = task_of(table, event->pid, event->tid);
    const struct task *parent = find_task(table, event->parent_tid);

    if (!parent)
        return;
    child->name = parent->name;
    enter_space(child, event->pid == event->parent_pid ? parent->space : copy_space(parent->space));
}

static void take_mapping(struct task_table *table, const struct os_profile_event *event)
{
    struct space *space = task_of(table, event->pid, event->tid)->space;
    const bool is_generated = text_after(event->name, "//anon") || text_after(event->name, "[anon");
    struct mapping mapping = { event->start, event->length, is_generated ? event->start : event->offset, NO_FILE };
    char map[48];

    TEXT_FORMAT(map, "/tmp/perf-%d.map", event->pid);
    mapping.file = store_file(table->store, is_generated ? map : event->name, event->inode, is_generated);

    size_t kept = 0;

    for (const struct mapping *old = space->mappings; old < space->mappings + space->count; old++)
        if (old->start < mapping.start || old->start + old->length > mapping.start + mapping.length)
            space->mappings[kept++] = *old;
    space->count = kept < MOST_MAPPINGS ? kept : MOST_MAPPINGS - 1;
    *APPEND(space->mappings, space->count) = mapping;
}

static bool find_frame(const struct space *space, uint64_t address, struct frame *frame)
{
    for (size_t i = space->count; i-- > 0;) {
        const struct mapping *mapping = &space->mappings[i];

        if (address - mapping->start < mapping->length) {
            *frame = (struct frame){ mapping->file, address - mapping->start + mapping->offset };
            return mapping->file != NO_FILE;
        }
    }
    return false;
}

static void take_sample(struct task_table *table, const struct os_profile_event *event)
{
    const struct task *task = task_of(table, event->pid, event->tid);
    const struct kept_sample sample = { event->time, event->pid, event->tid, 0, (float)table->period };
    struct frame frames[DEEPEST_STACK];
    size_t depth = 0;

    /*
     * A return address may already be the next function's, so the call before it is looked up. Code without frame
     * pointers leads the walk astray, which ends it.
     */
    while (depth < event->count && depth < DEEPEST_STACK &&
           find_frame(task->space, event->addresses[depth] - (depth > 0), &frames[depth]))
        depth++;
    if (depth == 0)
        frames[depth++] = (struct frame){ NO_FILE, store_text(table->store, "") };
    store_add(table->store, sample, STACK_RUNS, task->name, frames, depth);
}

static void take_name(struct task_table *table, const struct os_profile_event *event)
{
    struct task *task = task_of(table, event->pid, event->tid);

    task->name = store_text(table->store, event->name);
    if (event->by_exec)
        enter_space(task, NULL);
}

void tasks_take_event(void *context, const struct os_profile_event *event)
{
    struct task_table *table = context;

    switch (event->kind) {
    case PROFILE_SAMPLE:
        take_sample(table, event);
        break;
    case PROFILE_MAPPING:
        take_mapping(table, event);
        break;
    case PROFILE_FORK:
        take_fork(table, event);
        break;
    case PROFILE_NAME:
        take_name(table, event);
        break;
    case PROFILE_EXIT:
        remove_task(table, find_task(table, event->tid));
        break;
    case PROFILE_LOST:
        table->lost += event->count;
        break;
    }
}
