#define _POSIX_C_SOURCE 200809L
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv) {
    char value[16];
    if (argc != 3 || !freopen(argv[1], "r", stdin) || !fgets(value, sizeof value, stdin))
        return 1;
    return chdir(argv[2]) || !freopen("table.h", "w", stdout) ||
           puts("extern \"C\" int table;") < 0 || !freopen("table.c", "w", stdout) ||
           printf("int table = %s;\n", value) < 0;
}
