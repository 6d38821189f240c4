#include "sources/host/users.h"

#include "model/alloc.h"
#include "model/text.h"
#include "os/file.h"
#include "os/machine.h"
#include "sources/host/procfs.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_PASSWD = 1024 * 1024 };
/* Users come, go and are renamed, and a directory server can be down. */
enum { TRUSTED_S = 600 };
enum passwd_column { COLUMN_NAME = 0, COLUMN_UID = 2, COLUMN_HOME = 5 };

struct user {
    double uid;
    struct os_user entry;
};

static void copy_column(char *out, size_t size, const char *line, enum passwd_column column)
{
    for (unsigned skipped = 0; skipped < column; skipped++) {
        line += strcspn(line, ":\n");
        line += *line == ':';
    }
    text_clean(out, size, line, strcspn(line, ":\n"));
}

static bool find_in_passwd(struct user *user, const char *root)
{
    char *text = alloc_resized(NULL, LONGEST_PASSWD, 1), uid[16];
    const char *line = text;
    double listed = -1;

    os_read(text, LONGEST_PASSWD, root, "/etc/passwd");
    for (; line && listed != user->uid; line = procfs_next_line(line)) {
        copy_column(uid, sizeof uid, line, COLUMN_UID);
        procfs_numbers(uid, &listed, 1);
        if (listed == user->uid) {
            copy_column(user->entry.name, sizeof user->entry.name, line, COLUMN_NAME);
            copy_column(user->entry.home, sizeof user->entry.home, line, COLUMN_HOME);
        }
    }
    free(text);
    return listed == user->uid;
}

static const struct os_user *look_up(struct users *users, const char *root, double uid)
{
    static const struct os_user nobody;

    if (!(uid <= UINT_MAX))
        return &nobody;
    for (size_t i = 0; i < users->count; i++)
        if (users->known[i].uid == uid)
            return &users->known[i].entry;

    struct user *user = APPEND(users->known, users->count);

    user->uid = uid;
    if (!find_in_passwd(user, root) && !os_look_up_user((unsigned)uid, &user->entry))
        TEXT_FORMAT(user->entry.name, "%.0f", uid);
    return &user->entry;
}

const char *users_name(struct users *users, const char *root, double uid)
{
    return look_up(users, root, uid)->name;
}

const char *users_home(struct users *users, const char *root, double uid)
{
    return look_up(users, root, uid)->home;
}

void users_forget_old(struct users *users, double now)
{
    if (now < users->forget_at)
        return;
    users->count = 0;
    users->forget_at = now + TRUSTED_S;
}

void users_free(struct users *users)
{
    free(users->known);
}
