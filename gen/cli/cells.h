/* The cells of a matrix: each is a configuration with a build folder of its own. */
#ifndef CUBUILD_CLI_CELLS_H
#define CUBUILD_CLI_CELLS_H

#include "cli/options.h"
#include "graph/graph.h"

typedef struct {
    const char *name;
    Options options;     /* its whole configuration */
    const char *problem; /* why it cannot be built, or NULL */
    const Graph *graph;
    int lock;
} Cell;

typedef VEC(Cell) Cells;

/* The cells that the options choose, in the matrix's order. */
bool cells_list(Arena *arena, const Options *options, Cells *cells, Error *err);
/* Locks each cell's folder, and gives the cell its graph or its problem. */
void cells_configure(Arena *arena, Cells cells);
void cells_unlock(Cells cells);

#endif
