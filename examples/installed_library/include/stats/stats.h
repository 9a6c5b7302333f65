#pragma once

namespace stats {

bool have_gpu();

// The sum of each value's distance from `centre`, or -1 when CUDA fails.
int total_distance(const int *values, int count, int centre);

} // namespace stats
