#include "os/local_socket.h"

#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static int new_socket(void)
{
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);

    if (fd >= 0 && (fcntl(fd, F_SETFD, FD_CLOEXEC) != 0 || fcntl(fd, F_SETFL, O_NONBLOCK) != 0))
        os_close(&fd);
    return fd;
}

/* Each of these three returns NULL, or what stood in the way. */
static const char *clear_name(const struct sockaddr_un *address)
{
    struct stat held;

    if (lstat(address->sun_path, &held) != 0)
        return errno == ENOENT ? NULL : strerror(errno);
    if (!S_ISSOCK(held.st_mode))
        return "something that is not a socket has that name, and is left alone";

    int probe = new_socket();
    const int answer = probe >= 0 && connect(probe, (const struct sockaddr *)address, sizeof *address) == 0 ? 0 : errno;

    os_close(&probe);
    if (answer == 0 || answer == EAGAIN || answer == EINPROGRESS || answer == EPROTOTYPE)
        return "another program is already listening there";
    if (answer != ECONNREFUSED)
        return strerror(answer);
    return unlink(address->sun_path) == 0 ? NULL : strerror(errno);
}

static const char *give_to_group(const char *path, const char *name)
{
    char *end = NULL;
    const unsigned long number = strtoul(name, &end, 10);
    const struct group *group = getgrnam(name);

    if (!group && (*end || number >= (gid_t)-1))
        return "there is no such group";
    if (lchown(path, (uid_t)-1, group ? group->gr_gid : (gid_t)number) == 0)
        return NULL;
    return errno == EPERM ? "this user is not in the group that it is to be given to" : strerror(errno);
}

/* Nobody can connect before listen(), by when mode and group are set. */
static const char *take_name(struct os_local_socket *local, const struct sockaddr_un *address,
                             struct os_socket_access access)
{
    const mode_t before = umask((mode_t)(~access.mode & 0777));
    const bool bound = bind(local->fd, (const struct sockaddr *)address, sizeof *address) == 0;
    struct stat made;

    umask(before);
    if (!bound || lstat(local->path, &made) != 0)
        return strerror(errno);
    local->device = (uint64_t)made.st_dev;
    local->inode = made.st_ino;

    const char *problem = access.group ? give_to_group(local->path, access.group) : NULL;

    if (!problem && listen(local->fd, SOMAXCONN) != 0)
        problem = strerror(errno);
    if (problem)
        os_local_socket_remove(local);
    return problem;
}

bool os_local_socket_open(struct os_local_socket *local, const char *path, struct os_socket_access access, char *error,
                          size_t size)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    const bool fits = snprintf(address.sun_path, sizeof address.sun_path, "%s", path) < (int)sizeof address.sun_path;
    const char *problem = fits ? clear_name(&address) : "the path is too long for a socket";

    *local = (struct os_local_socket){ .fd = problem ? -1 : new_socket(), .path = path };
    if (!problem)
        problem = local->fd < 0 ? strerror(errno) : take_name(local, &address, access);
    if (problem) {
        snprintf(error, size, "%s", problem);
        os_close(&local->fd);
    }
    return !problem;
}

void os_local_socket_remove(const struct os_local_socket *local)
{
    struct stat held;

    if (lstat(local->path, &held) == 0 && S_ISSOCK(held.st_mode) && (uint64_t)held.st_dev == local->device &&
        held.st_ino == local->inode)
        unlink(local->path);
}

bool os_local_socket_path(char *out, size_t size, const char *name)
{
    const char *folder = getenv("XDG_RUNTIME_DIR");

    if (folder && folder[0] == '/')
        snprintf(out, size, "%s/%s.sock", folder, name);
    else if (geteuid() == 0)
        snprintf(out, size, "/var/run/%s.sock", name);
    else
        snprintf(out, size, "/tmp/%s-%u.sock", name, (unsigned)geteuid());
    return true;
}

void os_survive_lost_peers(void)
{
    signal(SIGPIPE, SIG_IGN);
}
