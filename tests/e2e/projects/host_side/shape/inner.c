int shape_inner = INNER;
