__global__ void in_image() {
}
