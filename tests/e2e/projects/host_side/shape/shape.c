extern int shape_inner;

int shape_value(void) {
    return shape_inner;
}
