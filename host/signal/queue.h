/* Carries signals, as pointer-free bytes, from the agents' threads to the serial hooks. */
#pragma once

#include "base/buffer.h"

#include <detector.h>
#include <pthread.h>

struct signal_queue {
    pthread_mutex_t lock;
    struct buffer bytes;
};

void signal_queue_init(struct signal_queue *queue);
void signal_queue_free(struct signal_queue *queue);
/* False if the queue is full. */
bool signal_queue_push(struct signal_queue *queue, const st_signal *signal);
/* Empties the queue, and returns its bytes for signals_read(). */
struct buffer signal_queue_take(struct signal_queue *queue);

typedef void signal_fn(void *user, const st_signal *signal);
/* Calls `each` for every signal in order. False if the bytes are malformed. */
bool signals_read(const struct buffer *bytes, signal_fn *each, void *user);
/* Empties the queue, and calls `each` for every signal in order. */
void signal_queue_drain(struct signal_queue *queue, signal_fn *each, void *user);
