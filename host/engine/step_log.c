#include "engine/step_log.h"

#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>

void step_log_init(struct step_log *steps, size_t limit)
{
    *steps = (struct step_log){.lock = PTHREAD_MUTEX_INITIALIZER, .limit = limit};
}

void step_log_free(struct step_log *steps)
{
    pthread_mutex_destroy(&steps->lock);
    buffer_free(&steps->bytes);
}

static void pass_step(struct wire *wire, struct past_step *step)
{
    struct misbehaviour *how = &step->misbehaviour;
    WIRE_PASS(wire, step->time_us, UINT64_MAX);
    WIRE_PASS(wire, step->agent, UINT32_MAX);
    WIRE_PASS(wire, step->kind, STEP_RESTART);
    step->action = (int)wire_pass_number(wire, (uint64_t)step->action + 1, INT32_MAX) - 1;
    wire_pass_text(wire, &step->text);
    if (!WIRE_PASS(wire, how->kind, MISBEHAVIOURS - 1))
        return;
    const char *path = how->path;
    WIRE_PASS(wire, how->variant, UINT8_MAX);
    WIRE_PASS(wire, how->keeps_variant, true);
    WIRE_PASS(wire, how->login_message, UINT8_MAX);
    WIRE_PASS(wire, how->pick, UINT32_MAX);
    wire_pass_text(wire, &path);
    if (!wire->out)
        snprintf(how->path, sizeof how->path, "%s", path);
}

struct past_step step_read(struct wire *wire)
{
    struct past_step step = {0};
    pass_step(wire, &step);
    return step;
}

static void drop_oldest_quarter(struct step_log *steps)
{
    struct wire wire = wire_of(steps->bytes.data, steps->bytes.size);
    while (wire_has_more(&wire) && wire_left(&wire) > steps->bytes.size / 4 * 3)
        steps->cut_until_us = step_read(&wire).time_us + 1;
    buffer_remove(&steps->bytes, 0, steps->bytes.size - wire_left(&wire));
}

void step_log_add(struct step_log *steps, int64_t time_us, uint32_t agent, enum step_kind kind,
                  int action, const struct misbehaviour *misbehaviour, const char *text)
{
    struct past_step step = {time_us, agent, kind, action, {0}, text};
    if (misbehaviour)
        step.misbehaviour = *misbehaviour;
    pthread_mutex_lock(&steps->lock);
    if (steps->bytes.size > steps->limit)
        drop_oldest_quarter(steps);
    pass_step(&(struct wire){.out = &steps->bytes}, &step);
    pthread_mutex_unlock(&steps->lock);
}

/* Steps with the same time stay in the order in which they were added. */
static int earlier_first(const void *a, const void *b)
{
    const struct past_step *first = a, *second = b;
    if (first->time_us != second->time_us)
        return first->time_us < second->time_us ? -1 : 1;
    return (first->text > second->text) - (first->text < second->text);
}

struct step_list step_log_between(struct step_log *steps, int64_t from_us, int64_t until_us)
{
    struct step_list list = {0};
    pthread_mutex_lock(&steps->lock);
    buffer_add(&list.bytes, steps->bytes.data, steps->bytes.size);
    list.cut_until_us = steps->cut_until_us;
    pthread_mutex_unlock(&steps->lock);
    for (struct wire wire = wire_of(list.bytes.data, list.bytes.size); wire_has_more(&wire);) {
        struct past_step step = step_read(&wire);
        if (step.time_us >= from_us && step.time_us <= until_us)
            APPEND(list.all, list.count) = step;
    }
    if (list.count)
        qsort(list.all, list.count, sizeof *list.all, earlier_first);
    return list;
}

struct buffer step_log_take(struct step_log *steps)
{
    pthread_mutex_lock(&steps->lock);
    struct buffer bytes = steps->bytes;
    steps->bytes = (struct buffer){0};
    pthread_mutex_unlock(&steps->lock);
    return bytes;
}

void step_list_free(struct step_list *list)
{
    free(list->all);
    buffer_free(&list->bytes);
}
