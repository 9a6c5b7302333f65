/* Only a unity build lets it see that. */
int *unity = &in_first;
