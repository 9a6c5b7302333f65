/* What is taken for a jobserver. A pseudo-terminal serves as the character device. */
#include "unit.h"

#include "pool/jobserver.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <termios.h>
#include <unistd.h>

/* Returns the end that plays the server. */
static int open_device(void) {
    int fd = posix_openpt(O_RDWR | O_NOCTTY);
    if (fd < 0)
        skip();
    struct termios mode;
    assert_int_equal(unlockpt(fd) | tcgetattr(fd, &mode), 0);
    cfmakeraw(&mode);
    assert_int_equal(tcsetattr(fd, TCSANOW, &mode), 0);
    return fd;
}

TEST(a_character_device_gives_tokens_and_takes_them_back) {
    int device = open_device();
    Jobserver server =
        jobserver_connect(arena, str_format(arena, "--jobserver-auth=fifo:%s", ptsname(device)));
    assert_true(server.fd >= 0);
    char token = 0, returned = 0;
    assert_false(jobserver_take(&server, &token));
    assert_int_equal(write(device, "a", 1), 1);
    assert_int_equal(poll(&(struct pollfd){server.fd, POLLIN, 0}, 1, 60000), 1);
    assert_true(jobserver_take(&server, &token));
    jobserver_give(&server, token);
    assert_int_equal(read(device, &returned, 1), 1);
    assert_int_equal(returned, 'a');
    close(server.fd);
    close(device);
}

TEST(a_terminal_on_the_descriptors_of_a_closed_pipe_is_left_alone) {
    int device = open_device(), fd = open(ptsname(device), O_RDWR | O_NOCTTY);
    assert_true(fd >= 0);
    const char *flags = str_format(arena, "--jobserver-auth=%d,%d", fd, fd);
    assert_int_equal(jobserver_connect(arena, flags).fd, -1);
    close(fd);
    close(device);
}

TEST(a_regular_file_is_no_jobserver) {
    unit_write("tokens", "abc");
    assert_int_equal(jobserver_connect(arena, "--jobserver-auth=fifo:tokens").fd, -1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ENTRY(a_character_device_gives_tokens_and_takes_them_back),
        ENTRY(a_terminal_on_the_descriptors_of_a_closed_pipe_is_left_alone),
        ENTRY(a_regular_file_is_no_jobserver)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
