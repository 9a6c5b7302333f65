#pragma once

bool have_gpu();

// Sets sums[r] to 1*1 + 2*2 + ... + (r+1)*(r+1), with one child grid for each row.
// Returns null, or CUDA's description of what failed.
const char *sum_rows(int *sums, int rows);
