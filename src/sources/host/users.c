#include "sources/host/users.h"

#include "model/alloc.h"
#include "model/text.h"
#include "os/file.h"
#include "os/machine.h"
#include "sources/host/procfs.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { NAME_SIZE = 64, LONGEST_PASSWD = 1024 * 1024 };

struct user {
    double uid;
    char *name;
};

/* Lines are "name:password:uid:...". */
static bool find_in_passwd(char name[NAME_SIZE], const char *root, double uid)
{
    char *text = alloc_resized(NULL, LONGEST_PASSWD, 1);
    double listed = -1;

    os_read(text, LONGEST_PASSWD, root, "/etc/passwd");
    for (const char *line = text; line && listed != uid; line = procfs_next_line(line)) {
        const size_t length = strcspn(line, ":\n");
        const char *before_uid = line[length] == ':' ? strchr(line + length + 1, ':') : NULL;

        procfs_numbers(before_uid ? before_uid + 1 : NULL, &listed, 1);
        text_clean(name, NAME_SIZE, line, length);
    }
    free(text);
    return listed == uid;
}

const char *users_name(struct users *users, const char *root, double uid)
{
    char name[NAME_SIZE];

    if (!(uid <= UINT_MAX))
        return "";
    for (size_t i = 0; i < users->count; i++)
        if (users->known[i].uid == uid)
            return users->known[i].name;
    if (!find_in_passwd(name, root, uid) && !os_look_up_user(name, sizeof name, (unsigned)uid))
        TEXT_FORMAT(name, "%.0f", uid);

    struct user *user = APPEND(users->known, users->count);

    *user = (struct user){ uid, alloc_string(name) };
    return user->name;
}

void users_free(struct users *users)
{
    for (size_t i = 0; i < users->count; i++)
        free(users->known[i].name);
    free(users->known);
}
