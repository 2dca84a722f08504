/* The connection to NATS, which reconnects by itself. What is published meanwhile is lost. */
#pragma once

#include "app/workspace.h"

/* Runs on a thread of the library's, until the broker is closed. */
typedef void (*broker_fn)(void *user, const char *data, size_t size);

/* `subjects` is a packed list of one or two. */
struct broker *broker_open(struct workspace *workspace, const char *subjects, broker_fn receive,
                           void *user, struct error *error);
void broker_publish(struct broker *broker, const char *subject, const struct buffer *data);
size_t broker_largest_message(struct broker *broker);
/* The library stops trying once the broker has refused us. */
bool broker_is_gone(struct broker *broker);
/* False if `receive` may yet be called. */
bool broker_close(struct broker *broker);
