__global__ void inner_kernel() {
}

void inner() {
    inner_kernel<<<1, 1>>>();
}
