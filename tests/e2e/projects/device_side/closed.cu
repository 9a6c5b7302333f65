__global__ void closed_kernel() {
}

void closed() {
    closed_kernel<<<1, 1>>>();
}
