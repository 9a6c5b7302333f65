# Read after the Makefile of a build that tests/fuzz/run has configured for libFuzzer.
fuzzer: $(patsubst %.c,obj/%.o,$(call relative,tests/fuzz/*.c)) obj/libcubuild.a
	$(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(LIBS)

-include $(wildcard obj/tests/fuzz/*.d)
