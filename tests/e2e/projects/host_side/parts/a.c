int object = 11;
static int in_first = 3;
