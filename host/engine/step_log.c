#include "engine/step_log.h"

#include "base/memory.h"

#include <stdlib.h>

/* After it come the misbehaviour, if there is any, and then the text. */
struct head {
    int64_t time_us;
    uint32_t agent;
    int16_t action;
    uint8_t kind, misbehaves;
};

void step_log_init(struct step_log *steps, size_t limit)
{
    *steps = (struct step_log){.limit = limit};
    pthread_mutex_init(&steps->lock, NULL);
}

void step_log_free(struct step_log *steps)
{
    pthread_mutex_destroy(&steps->lock);
    buffer_free(&steps->bytes);
}

/* Returns the next one's offset. */
static size_t read_step(const struct buffer *bytes, size_t at, struct past_step *step)
{
    struct head head;
    memcpy(&head, bytes->data + at, sizeof head);
    at += sizeof head;
    *step = (struct past_step){head.time_us, head.agent, head.kind, head.action, {0}, NULL};
    if (head.misbehaves)
        memcpy(&step->misbehaviour, bytes->data + at, sizeof step->misbehaviour);
    at += head.misbehaves ? sizeof step->misbehaviour : 0;
    step->text = bytes->data + at;
    return at + strlen(step->text) + 1;
}

static void drop_oldest_quarter(struct step_log *steps)
{
    struct past_step step = {0};
    size_t at = 0;
    while (at < steps->bytes.size / 4)
        at = read_step(&steps->bytes, at, &step);
    steps->cut_until_us = step.time_us + 1;
    buffer_remove(&steps->bytes, 0, at);
}

void step_log_add(struct step_log *steps, int64_t time_us, uint32_t agent, enum step_kind kind,
                  int action, const struct misbehaviour *misbehaviour, const char *text)
{
    struct head head = {time_us, agent, (int16_t)action, (uint8_t)kind, misbehaviour != NULL};
    pthread_mutex_lock(&steps->lock);
    if (steps->bytes.size > steps->limit)
        drop_oldest_quarter(steps);
    buffer_add(&steps->bytes, &head, sizeof head);
    buffer_add(&steps->bytes, misbehaviour, misbehaviour ? sizeof *misbehaviour : 0);
    buffer_add(&steps->bytes, text, strlen(text) + 1);
    pthread_mutex_unlock(&steps->lock);
}

/* Those of one instant stay in the order in which they were added. */
static int earlier_first(const void *a, const void *b)
{
    const struct past_step *first = a, *second = b;
    if (first->time_us != second->time_us)
        return first->time_us < second->time_us ? -1 : 1;
    return (first->text > second->text) - (first->text < second->text);
}

static struct step_list list_of(struct step_log *steps, int64_t from_us, int64_t until_us,
                                bool empties)
{
    struct step_list list = {0};
    struct past_step step;
    pthread_mutex_lock(&steps->lock);
    buffer_add(&list.bytes, steps->bytes.data, steps->bytes.size);
    list.cut_until_us = steps->cut_until_us;
    if (empties)
        buffer_truncate(&steps->bytes, 0);
    pthread_mutex_unlock(&steps->lock);
    for (size_t at = 0; at < list.bytes.size;) {
        at = read_step(&list.bytes, at, &step);
        if (step.time_us >= from_us && step.time_us <= until_us)
            APPEND(list.all, list.count) = step;
    }
    if (list.count)
        qsort(list.all, list.count, sizeof *list.all, earlier_first);
    return list;
}

struct step_list step_log_between(struct step_log *steps, int64_t from_us, int64_t until_us)
{
    return list_of(steps, from_us, until_us, false);
}

struct step_list step_log_take(struct step_log *steps)
{
    return list_of(steps, 0, INT64_MAX, true);
}

void step_list_free(struct step_list *list)
{
    free(list->all);
    buffer_free(&list->bytes);
}
