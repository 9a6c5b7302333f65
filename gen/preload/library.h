/* What cubuild and the library that it preloads must agree on. */
#ifndef CUBUILD_PRELOAD_LIBRARY_H
#define CUBUILD_PRELOAD_LIBRARY_H

/* Holds the path of the file that is to be written line by line. */
#define LINE_BUFFERED_VARIABLE "CUBUILD_LINE_BUFFERED"

#endif
