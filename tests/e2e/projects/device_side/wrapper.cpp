void inner();

void wrapper() {
    inner();
}
