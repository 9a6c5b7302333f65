/* Stands in for the C compiler, so that a tree of 100,000 sources can be built once before its
 * no-op is timed. For a source TREE/libN/unit_*.c it writes an object that holds the source's name,
 * and a depfile of the paths, from TREE, that follow "// " on the source's lines. Any other command
 * goes to REAL_CC, an absolute path. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#ifndef REAL_CC
#define REAL_CC "/usr/bin/cc"
#endif

static const char *value_of(char **argv, const char *option) {
    for (; argv[0] && argv[1]; argv++)
        if (strcmp(argv[0], option) == 0)
            return argv[1];
    return NULL;
}

static const char *unit_of(char **argv) {
    for (; *argv; argv++) {
        const char *name = strrchr(*argv, '/');
        name = name ? name + 1 : *argv;
        if (strncmp(name, "unit_", 5) == 0 && strcmp(name + strlen(name) - 2, ".c") == 0)
            return *argv;
    }
    return NULL;
}

int main(int argc, char **argv) {
    (void)argc;
    const char *source = unit_of(argv), *object = value_of(argv, "-o");
    const char *depfile = value_of(argv, "-MF");
    if (!source || !object || !depfile) {
        argv[0] = REAL_CC;
        execv(REAL_CC, argv);
        perror(REAL_CC);
        return 127;
    }
    FILE *in = fopen(source, "r"), *out = fopen(object, "w"), *deps = fopen(depfile, "w");
    if (!in || !out || !deps) {
        perror(source);
        _exit(1);
    }
    fprintf(out, "%s\n", source);
    fprintf(deps, "%s: %s", object, source);
    const char *library = strrchr(source, '/');
    while (library && library > source && library[-1] != '/')
        library--;
    int tree_length = library ? (int)(library - source) : 0;
    for (char line[256]; fgets(line, sizeof line, in);) {
        const char *path = strstr(line, "// ");
        if (path)
            fprintf(deps, " %.*s%.*s", tree_length, source, (int)strcspn(path + 3, "\n"), path + 3);
    }
    fputc('\n', deps);
    return (fclose(in) != 0) + (fclose(out) != 0) + (fclose(deps) != 0);
}
