/* The executor of one process: a shard on each thread. */
#include "base/memory.h"
#include "plugin/meter.h"
#include "run/shard.h"

#include <stdlib.h>

struct threads {
    struct executor executor;
    struct shard *shards;
    uint32_t count, started;
};

static void *shard_main(void *shard)
{
    meter_start(guard_of_thread());
    shard_run(shard);
    meter_stop();
    guard_release_thread();
    return NULL;
}

static bool start(struct executor *executor, struct error *error)
{
    struct threads *threads = (struct threads *)executor;
    for (; threads->started < threads->count; threads->started++) {
        struct shard *shard = &threads->shards[threads->started];
        int status = pthread_create(&shard->pthread, NULL, shard_main, shard);
        if (status != 0)
            return fail(error, "cannot start a thread here: %s", strerror(status));
    }
    return true;
}

static void poll(struct executor *executor)
{
    executor->control.awake_us = ((struct threads *)executor)->shards[0].awake_us;
}

static bool has_sampled(struct executor *executor)
{
    const struct threads *threads = (struct threads *)executor;
    for (uint32_t i = 0; i < threads->count; i++)
        if (threads->shards[i].sample_taken != executor->control.sample_wanted)
            return false;
    return true;
}

static void finish(struct executor *executor)
{
    struct threads *threads = (struct threads *)executor;
    executor->control.leave = true;
    while (threads->started)
        pthread_join(threads->shards[--threads->started].pthread, NULL);
}

static void observe(struct executor *executor, struct observed *observed)
{
    const struct threads *threads = (struct threads *)executor;
    for (struct shard *shard = threads->shards; shard < threads->shards + threads->count; shard++) {
        pthread_mutex_lock(&shard->lock);
        tally_merge(&observed->tally, &shard->published);
        trouble_notes_merge(&observed->notes, &shard->notes);
        pthread_mutex_unlock(&shard->lock);
    }
}

static void add_coverage(struct executor *executor, struct coverage *coverage)
{
    const struct threads *threads = (struct threads *)executor;
    for (uint32_t i = 0; i < threads->count; i++)
        coverage_merge(coverage, &threads->shards[i].thread->coverage);
}

static void free_threads(struct executor *executor)
{
    struct threads *threads = (struct threads *)executor;
    for (uint32_t i = 0; i < threads->count; i++) {
        net_loop_free(threads->shards[i].loop);
        shard_free(&threads->shards[i]);
        buffer_free(&executor->samples[i]);
    }
    free(threads->shards);
    free(executor->samples);
    free(threads);
}

struct executor *threads_new(const struct swarm_setup *setup, struct error *error)
{
    static const struct executor_calls calls = {start,   poll,         has_sampled, finish,
                                                observe, add_coverage, free_threads};
    struct threads *threads = must_zalloc(1, sizeof *threads);
    struct executor *executor = &threads->executor;
    struct swarm_setup *own = &executor->control.setup;
    *own = *setup;
    executor->calls = &calls;
    executor->batch_count = threads->count = own->own_thread_count =
        setup->own_threads ? setup->own_thread_count : setup->threads;
    executor->samples = must_zalloc(threads->count, sizeof *executor->samples);
    threads->shards = must_zalloc(threads->count, sizeof *threads->shards);
    size_t agents = 0;
    for (uint32_t i = 0; i < threads->count; i++) {
        threads->shards[i] = (struct shard){.index = setup->own_threads ? setup->own_threads[i] : i,
                                            .control = &executor->control,
                                            .samples = &executor->samples[i]};
        shard_init(&threads->shards[i]);
        agents += threads->shards[i].player_count;
    }
    bool ok = net_reserve_descriptors(agents, threads->count, error);
    for (uint32_t i = 0; ok && i < threads->count; i++)
        ok = (threads->shards[i].loop = shard_loop_new(setup, error)) != NULL;
    if (!ok)
        free_threads(executor);
    return ok ? executor : NULL;
}
