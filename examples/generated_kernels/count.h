#pragma once

enum { NO_GPU = -1, FAILED = -2 };

// Has a block of this size count its own threads, by a reduction in shared memory.
template <int BlockSize> int count_threads();
