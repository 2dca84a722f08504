#include "cmd/record/proxy.h"

#include "app/interrupt.h"
#include "base/text.h"
#include "report/console.h"

#include <netdb.h>
#include <string.h>

bool proxy_goes_on(const struct proxy *proxy)
{
    if (archive_is_full(&proxy->archive))
        notice("the recording has reached its limit of %d MiB, so it ends here",
               ARCHIVE_LIMIT >> 20);
    return !interrupt_requested() && !archive_is_full(&proxy->archive);
}

unsigned proxy_note_opened(struct proxy *proxy, const char *peer)
{
    struct console console = console_for(stdout);
    unsigned number = ++proxy->sockets_seen;
    console_line(&console, STYLE_GREEN, "Socket %u opened, from %s. Connected now: %u.", number,
                 peer, ++proxy->sockets_open);
    fflush(stdout);
    return number;
}

void proxy_note_closed(struct proxy *proxy, unsigned number, const struct archive_entry *socket)
{
    struct console console = console_for(stdout);
    console_line(&console, STYLE_PLAIN, "Socket %u closed, after %s message%s. Connected now: %u.",
                 number, count_text(socket->frame_count).text, plural(socket->frame_count),
                 --proxy->sockets_open);
    fflush(stdout);
}

void proxy_note_turned_away(void)
{
    notice("a client was turned away, since at most %d connections can be open", MOST_CONNECTIONS);
}

void proxy_name_peer(const void *address, size_t size, char *name, size_t room)
{
    char host[64] = "", port[8] = "";
    getnameinfo(address, (socklen_t)size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(name, room, strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, port);
}
