const char *text = TEXT;

__global__ void copy_text(char *out) {
    *out = TEXT[threadIdx.x];
}
