#include "engine/thread_context.h"

#include "base/memory.h"

#include "plugin/meter.h"

#include <stdlib.h>

enum { SHORTEST_CATCH_UP_US = 250000, LONGEST_CATCH_UP_US = 2000000 };

struct thread_context *thread_context_new(struct session *session)
{
    struct thread_context *thread = must_zalloc(1, sizeof *thread);
    thread->session = session;
    thread->payloads.reader.is_strict = true;
    thread->payloads.reader.max_values = session->setup.max_message_values;
    for (size_t i = 0; i < session->instance_count; i++)
        thread->slots[i] = must_zalloc(1, session->instances[i].plugin->is.thread_size);
    return thread;
}

void thread_context_claim(struct thread_context *thread)
{
    thread->guard = guard_of_thread();
}

void thread_context_free(struct thread_context *thread)
{
    if (!thread)
        return;
    for (size_t i = 0; i < thread->session->instance_count; i++) {
        const st_plugin *plugin = &thread->session->instances[i].plugin->is;
        if (plugin->free_thread)
            plugin->free_thread(thread->slots[i]);
        free(thread->slots[i]);
    }
    arena_free(&thread->scratch);
    buffer_free(&thread->json);
    buffer_free(&thread->batch.events);
    coverage_free(&thread->coverage);
    payloads_free(&thread->payloads);
    free(thread);
}

void thread_read_meter(struct thread_context *thread)
{
    thread->tally.count.host_cpu_us = meter_read_us(NULL);
    for (size_t i = 0; i < thread->session->instance_count; i++)
        thread->tally.count.cpu_us[i] = meter_read_us(thread->session->instances[i].plugin->label);
}

static void distrust_timings(struct thread_context *thread, int64_t length_us)
{
    /* What piled up meanwhile takes about as long again to come through. */
    int64_t catch_up_us = length_us < SHORTEST_CATCH_UP_US  ? SHORTEST_CATCH_UP_US
                          : length_us > LONGEST_CATCH_UP_US ? LONGEST_CATCH_UP_US
                                                            : length_us;
    if (!thread_catching_up(thread)) {
        thread->calm_from_us = thread->catching_up_until_us;
        thread->calm_until_us = thread->now_us - length_us;
    }
    if (thread->now_us + catch_up_us > thread->catching_up_until_us)
        thread->catching_up_until_us = thread->now_us + catch_up_us;
    if (length_us >= LONG_STALL_US)
        thread->excusing_closes_until_us = thread->catching_up_until_us;
}

void thread_behind(struct thread_context *thread, int64_t new_us, int64_t busy_us)
{
    distrust_timings(thread, busy_us);
    thread->tally.behind_us += new_us;
}

void thread_stalled(struct thread_context *thread, int64_t length_us)
{
    distrust_timings(thread, length_us);
    thread->tally.stalls++;
    thread->tally.stalled_us += length_us;
    if (length_us > thread->tally.longest_stall_us)
        thread->tally.longest_stall_us = length_us;
}
