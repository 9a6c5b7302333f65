namespace stats {

__device__ int distance(int a, int b) {
    return a < b ? b - a : a - b;
}

} // namespace stats
