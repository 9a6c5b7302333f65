#include "image.h"

#include <cstdio>

#ifndef HAVE_HOPPER
#define HAVE_HOPPER 0
#endif

extern int fallback;
extern const char *text;
void wrapper(), closed();

int main() {
    wrapper();
    closed();
    std::printf("hopper=%d fallback=%d image=%x%x text=%s\n", HAVE_HOPPER, fallback, image[1],
                image[0], text);
}
