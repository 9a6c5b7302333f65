/* nvcc compiles each source of such a command just as it would under -c, and accepts the link's
 * options there. So a piece is the command itself, without the other inputs. */
#include "drivers/nvcc/divide.h"

#include "base/path.h"
#include "drivers/nvcc/args.h"

static bool is_source(const NvccLayout *layout, const char *path) {
    return layout->language || str_among(path_extension(path), ".cu " HOST_EXTENSIONS);
}

static void add_option(Arena *arena, Strs *argv, const char *name, const char *value) {
    VEC_PUSH(arena, argv, name);
    VEC_PUSH(arena, argv, value);
}

/* In a link every source's depfile has the link's name and target, so only the last one's stays. */
static Strs piece_for(Arena *arena, Strs argv, const NvccLayout *layout, size_t source,
                      bool is_last) {
    Strs piece = {0};
    for (size_t i = 0; i < argv.len; i++) {
        WordRole role = layout->roles[i];
        bool is_for_link =
            role == WORD_OUTPUT || role == WORD_LINK || (role == WORD_DEPFILE && !is_last);
        if (role == WORD_INPUT ? i == source : !(layout->links && is_for_link))
            VEC_PUSH(arena, &piece, argv.items[i]);
    }
    if (!layout->links)
        return piece;
    VEC_PUSH(arena, &piece, "-c");
    if (layout->wants_depfile && is_last && !layout->depfile.path)
        add_option(arena, &piece, "-MF", path_with_extension(arena, layout->output, ".d"));
    if (layout->wants_depfile && is_last && !layout->depfile.target)
        add_option(arena, &piece, "-MT", layout->output);
    return piece;
}

static bool can_divide(const NvccLayout *layout) {
    if (!layout->is_plain || layout->has_hidden_roles)
        return false;
    if (!layout->links)
        return !layout->output && !layout->depfile.path;
    return !layout->has_mode && !layout->output_dir && (layout->output || !layout->wants_depfile);
}

/* Under these the program holds the path of a file beside each object, and ours are temporary. */
static bool records_objects(Strs argv) {
    VEC_EACH (word, argv)
        if (strstr(*word, "-coverage") || strstr(*word, "-fprofile") ||
            strstr(*word, "-gsplit-dwarf"))
            return true;
    return false;
}

Division divide_nvcc(Arena *arena, Strs argv) {
    NvccLayout layout = args_layout_of_nvcc(arena, argv);
    if (!can_divide(&layout) || records_objects(argv))
        return (Division){0};
    size_t last = 0, inputs = 0;
    for (size_t i = 0; i < argv.len; i++) {
        inputs += layout.roles[i] == WORD_INPUT;
        last = layout.roles[i] == WORD_INPUT && is_source(&layout, argv.items[i]) ? i : last;
    }
    if (!layout.links && inputs < 2)
        return (Division){0};
    Division division = {.output = layout.output ? layout.output : "a.out"};
    Map stems = {0};
    for (size_t i = 0; i < argv.len; i++) {
        const char *word = argv.items[i];
        if (layout.roles[i] == WORD_INPUT && is_source(&layout, word)) {
            Piece piece = {piece_for(arena, argv, &layout, i, i == last), division.link.len};
            /* Without a link, two sources of one name write the same file, and the last must win.
             */
            if (args_of_nvcc(arena, &(Paths){0}, piece.argv).declined ||
                (!layout.links &&
                 !map_add(arena, &stems, path_with_extension(arena, path_base(word), ""))))
                return (Division){0};
            VEC_PUSH(arena, &division.pieces, piece);
        } else if (layout.roles[i] == WORD_INPUT && !layout.links) {
            return (Division){0};
        }
        if (layout.links && layout.roles[i] != WORD_LANGUAGE && layout.roles[i] != WORD_DEPFILE)
            VEC_PUSH(arena, &division.link, word);
    }
    return division;
}
