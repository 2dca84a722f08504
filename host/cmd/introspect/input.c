#include "cmd/introspect/input.h"

#include "app/interrupt.h"
#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK = 256 * 1024, WAIT_MS = 100, LONGEST_MARK = 3 };

bool input_open(struct input *input, struct error *error)
{
    bool standard = strcmp(input->path, "-") == 0;
    input->name = standard ? "standard input" : input->path;
    input->fd = standard ? STDIN_FILENO : open(input->path, O_RDONLY | O_CLOEXEC);
    return input->fd >= 0 || fail(error, "%s: cannot be read: %s", input->path, strerror(errno));
}

void input_close(struct input *input)
{
    if (input->fd > STDIN_FILENO)
        close(input->fd);
    buffer_free(&input->raw);
}

/* Waits at the end of a followed file, and starts again on one that was emptied or replaced. */
static bool await_growth(struct input *input)
{
    struct stat held, named;
    if (!input->follow || fstat(input->fd, &held) != 0 || !S_ISREG(held.st_mode))
        return false;
    clock_sleep_us((int64_t)WAIT_MS * US_PER_MS);
    off_t offset = lseek(input->fd, 0, SEEK_CUR);
    if (input->fd == STDIN_FILENO || fstat(input->fd, &held) != 0 || held.st_size > offset ||
        stat(input->path, &named) != 0 || (named.st_ino == held.st_ino && named.st_size >= offset))
        return true;
    int fd = open(input->path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        notice("%s was emptied or replaced, and is read from its start", input->path);
        close(input->fd);
        input->fd = fd;
        input->detected = false;
    }
    return true;
}

static bool read_some(struct input *input)
{
    while (!interrupt_requested()) {
        if (input->follow)
            input->while_waiting(input->user);
        if (poll(&(struct pollfd){.fd = input->fd, .events = POLLIN}, 1, WAIT_MS) <= 0)
            continue;
        size_t before = input->raw.size;
        ssize_t got = read(input->fd, buffer_extend(&input->raw, CHUNK), CHUNK);
        input->failure = got < 0 && errno != EINTR && errno != EAGAIN ? errno : 0;
        buffer_truncate(&input->raw, before + (got > 0 ? (size_t)got : 0));
        if (got > 0)
            return true;
        if (input->failure || (got == 0 && !await_growth(input)))
            break;
    }
    return false;
}

bool input_more(struct input *input, struct buffer *text)
{
    size_t before = text->size;
    while (text->size == before && !input->ended) {
        input->ended = !read_some(input);
        size_t mark = 0;
        if (!input->detected && input->raw.size < LONGEST_MARK && !input->ended)
            continue;
        if (!input->detected)
            input->encoding = encoding_detect(buffer_text(&input->raw), input->raw.size, &mark);
        input->detected = true;
        size_t used = encoding_convert(input->encoding, buffer_text(&input->raw) + mark,
                                       input->raw.size - mark, text);
        buffer_remove(&input->raw, 0, mark + used);
    }
    /* In text with no LF, each CR ends a line; except the last byte, as an LF may follow it. */
    if (text->size > before && !memchr(text->data + before, '\n', text->size - before))
        for (char *at = text->data + before; at + 1 < text->data + text->size; at++)
            *at = (char)(*at == '\r' ? '\n' : *at);
    return text->size > before;
}
