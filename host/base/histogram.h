/* Durations in buckets under 0.8% wide. Histograms merge exactly. A zeroed one is empty. */
#pragma once

#include <stdint.h>

enum { HISTOGRAM_STEP_BITS = 7, HISTOGRAM_BUCKETS = 26 << HISTOGRAM_STEP_BITS };

struct histogram {
    uint64_t count, sum_us;
    int64_t max_us;
    uint64_t buckets[HISTOGRAM_BUCKETS];
};

void histogram_add(struct histogram *histogram, int64_t us);
void histogram_merge(struct histogram *into, const struct histogram *from);
/* Subtracts an earlier copy of the histogram. The maximum is then accurate only to its bucket. */
void histogram_subtract(struct histogram *histogram, const struct histogram *earlier);
uint64_t histogram_count_up_to(const struct histogram *histogram, int64_t us);
/* The nearest-rank percentile, as the middle of its bucket; 0 when empty. */
int64_t histogram_percentile(const struct histogram *histogram, unsigned percent);
