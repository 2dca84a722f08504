/* Passes UDP datagrams on. Each client's address gets a socket of its own to the server. */
#include "cmd/record/proxy.h"

#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { DATAGRAM_BYTES = 65536 };

struct client {
    struct sockaddr_storage address;
    socklen_t size;
    struct archive_entry *entry;
};

static int connect_server(const struct proxy *proxy)
{
    char port[8];
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_DGRAM}, *found = NULL;
    snprintf(port, sizeof port, "%d", proxy->server.url.port);
    if (getaddrinfo(endpoint_preferring_ipv4(&proxy->server), port, &hints, &found) != 0)
        return -1;
    int fd = socket(found->ai_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    (void)!connect(fd, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    return fd;
}

void relay_datagrams(struct proxy *proxy, int listener)
{
    /* The listener has the first place in both. */
    struct pollfd fds[1 + MOST_CONNECTIONS] = {{listener, POLLIN, 0}};
    struct client clients[1 + MOST_CONNECTIONS];
    char data[DATAGRAM_BYTES], peer[80];
    size_t count = 1;
    while (proxy_goes_on(proxy)) {
        poll(fds, count, POLL_MS);
        for (size_t i = 1; i < count; i++) {
            ssize_t got = fds[i].revents ? recv(fds[i].fd, data, sizeof data, 0) : -1;
            if (got < 0)
                continue;
            archive_add_bytes(&proxy->archive, clients[i].entry, false, data, (size_t)got);
            sendto(listener, data, (size_t)got, 0, (struct sockaddr *)&clients[i].address,
                   clients[i].size);
        }
        struct client sender = {.size = sizeof sender.address};
        ssize_t got = recvfrom(listener, data, sizeof data, 0, (struct sockaddr *)&sender.address,
                               &sender.size);
        size_t i = 1;
        while (got >= 0 && i < count &&
               memcmp(&clients[i].address, &sender.address, sender.size) != 0)
            i++;
        if (got >= 0 && i > MOST_CONNECTIONS)
            proxy_note_turned_away();
        if (got < 0 || i > MOST_CONNECTIONS)
            continue;
        if (i == count) {
            proxy_name_peer(&sender.address, sender.size, peer, sizeof peer);
            proxy_note_opened(proxy, peer);
            sender.entry = archive_add_socket(&proxy->archive, &proxy->server);
            fds[count] = (struct pollfd){connect_server(proxy), POLLIN, 0};
            clients[count++] = sender;
        }
        archive_add_bytes(&proxy->archive, clients[i].entry, true, data, (size_t)got);
        send(fds[i].fd, data, (size_t)got, 0);
    }
    while (--count)
        close(fds[count].fd);
}
