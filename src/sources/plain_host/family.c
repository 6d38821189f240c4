#include "sources/plain_host/family.h"

#include "model/alloc.h"
#include "model/text.h"
#include "os/machine.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { DEEPEST_TREE = 64, IDENTITY_LASTS_S = 30 };

static int by_pid(const void *a, const void *b)
{
    const int left = ((const struct relative *)a)->listed.pid, right = ((const struct relative *)b)->listed.pid;

    return (left > right) - (left < right);
}

struct relative *family_find(const struct family *family, int pid)
{
    const struct relative key = { .listed.pid = pid };

    return family->count ? bsearch(&key, family->all, family->count, sizeof key, by_pid) : NULL;
}

static void forget(struct biography *life)
{
    free(life->command);
    free(life->threads);
    *life = (struct biography){ 0 };
}

void family_free(struct family *family)
{
    for (size_t i = 0; i < family->count; i++)
        forget(&family->all[i].life);
    free(family->all);
    family->all = NULL;
    family->count = 0;
}

static void add_relative(void *context, const struct os_process *process)
{
    struct family *family = context;

    APPEND(family->all, family->count)->listed = *process;
}

static void mark_our_line(struct family *family)
{
    struct relative *process = family_find(family, os_own_pid());

    for (; process && !process->starts_us; process = family_parent(family, process))
        process->starts_us = true;
}

bool family_list(struct family *family, double now)
{
    struct family before = *family;

    *family = (struct family){ .calls = before.calls, .now = now };

    const bool listed = family->calls->list_processes(add_relative, family);

    if (family->count > 0)
        qsort(family->all, family->count, sizeof *family->all, by_pid);
    for (struct relative *old = before.all; old < before.all + before.count; old++) {
        struct relative *same = old->looked_at ? family_find(family, old->listed.pid) : NULL;

        if (same && !same->life.command) {
            same->life = old->life;
            old->life = (struct biography){ 0 };
        }
    }
    family_free(&before);
    mark_our_line(family);
    return listed;
}

static void identify(const struct family *family, struct relative *process)
{
    struct os_process_identity identity = { 0 };
    struct biography *life = &process->life;
    char command[sizeof identity.arguments];

    family->calls->read_identity(process->listed.pid, &identity);

    size_t length = identity.length < sizeof command ? identity.length : sizeof command - 1;

    identity.arguments[length] = '\0';
    while (length > 0 && !identity.arguments[length - 1])
        length--;
    TEXT_COPY(life->program, process->listed.name);
    TEXT_COPY(life->user, identity.user);
    text_clean(command, sizeof command, identity.arguments, length);
    /* Here a lone argument with spaces in it is a path, and not a title that the process gave itself. */
    if (strlen(identity.arguments) < length)
        command_name(life->name, sizeof life->name, identity.arguments, length, life->program);
    else
        TEXT_COPY(life->name, life->program);
    free(life->command);
    life->command = alloc_string(command[0] ? command : life->program);
    life->role = command_role(identity.arguments, life->program);
    life->leads_terminal = identity.leads_terminal;
    life->identified_at = family->now;
}

/* Reads it, once a tick, and returns whether it can be seen. */
static bool look_at(const struct family *family, struct relative *process)
{
    struct os_process_use *use = &process->use;
    struct biography *life = &process->life;

    if (process->looked_at)
        return use->start != 0;
    process->looked_at = true;
    *use = (struct os_process_use){ .cpu_s = NAN,
                                    .resident_bytes = NAN,
                                    .threads = NAN,
                                    .stored_bytes = NAN,
                                    .fetched_bytes = NAN,
                                    .major_faults = NAN,
                                    .cpus_allowed = NAN };
    family->calls->read_use(process->listed.pid, use);
    if (use->start != life->start)
        forget(life);
    if (use->start == 0)
        return false;
    life->start = use->start;
    if (!life->command || !text_equal(life->program, process->listed.name) ||
        family->now - life->identified_at > IDENTITY_LASTS_S)
        identify(family, process);
    if (isnan(use->threads) && process->listed.threads > 0)
        use->threads = process->listed.threads;
    rate_update(&life->cpu, use->cpu_s, family->now);
    rate_update(&life->fetched, use->fetched_bytes, family->now);
    rate_update(&life->stored, use->stored_bytes, family->now);
    rate_update(&life->major_faults, use->major_faults, family->now);
    return true;
}

struct relative *family_parent(struct family *family, struct relative *child)
{
    struct relative *parent = family_find(family, child->listed.ppid);

    if (!parent || parent == child || !look_at(family, child) || !look_at(family, parent))
        return NULL;
    return parent->use.start <= child->use.start ? parent : NULL;
}

/* Whether it starts unrelated programs. Whatever started gpuwhy does. */
static bool is_launcher(const struct relative *process)
{
    return process->listed.pid <= 1 || process->life.role >= ROLE_LAUNCHER || process->starts_us;
}

static bool may_climb(const struct relative *child, const struct relative *parent)
{
    return !is_launcher(child) && !is_launcher(parent) && parent->life.role != ROLE_SHELL &&
           text_equal(parent->life.user, child->life.user);
}

struct relative *family_seed(struct family *family, int pid)
{
    struct relative *process = family_find(family, pid), *top = process;

    if (!process || !look_at(family, process))
        return NULL;
    for (int depth = 0; depth < DEEPEST_TREE; depth++) {
        struct relative *parent = family_parent(family, top);

        if (!parent || !may_climb(top, parent))
            break;
        parent->above_gpu = true;
        top = parent;
    }
    process->holds_gpu = true;
    process->top = top->top = top;
    return process;
}

/* A shell that a job runs works for it, unless it is the one in a terminal window. */
static bool joins_parent(struct family *family, struct relative *child)
{
    const struct relative *parent = family_find(family, child->listed.ppid);

    if (!parent || !parent->top || is_launcher(parent) || child->starts_us || !family_parent(family, child) ||
        (child->life.role != ROLE_PROGRAM && child->life.leads_terminal))
        return false;
    child->top = parent->top;
    return true;
}

void family_gather(struct family *family)
{
    bool grew = true;

    for (int depth = 0; depth < DEEPEST_TREE && grew; depth++) {
        grew = false;
        for (size_t i = 0; i < family->count; i++)
            grew |= !family->all[i].top && joins_parent(family, &family->all[i]);
    }
}
