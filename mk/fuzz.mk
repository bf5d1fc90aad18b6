# make fuzz   fuzzes each parser and state machine for FUZZ_SECONDS; FUZZ=TARGET... picks some

FUZZ_SECONDS ?= 60

$(OBJ)/fuzzer: $(call objects,tests/fuzz) $(OBJ)/libprograms.a $(OBJ)/libendpipe.a
	$(CC) $(ALL_CFLAGS) -fsanitize=fuzzer -o $@ $^ $(LIBS)

.PHONY: fuzz fuzzer

# The tests' short run is built with FUZZ_LEVEL=0, since compiling is most of its time.
FUZZ_LEVEL ?= 1
FUZZ_FLAGS_0 = -gline-tables-only -fno-sanitize-coverage=trace-cmp,stack-depth \
	-fsanitize-address-outline-instrumentation

fuzzer:
	$(MAKE) -s -j$(JOBS) build/fuzz-O$(FUZZ_LEVEL)/fuzzer OBJ=build/fuzz-O$(FUZZ_LEVEL) CC=clang \
		CFLAGS='$(SANITIZE) -O$(FUZZ_LEVEL) -fsanitize=fuzzer-no-link $(FUZZ_FLAGS_$(FUZZ_LEVEL))' \
		HARDEN_CFLAGS= WERROR=

fuzz: $(filter setup,$(MAKECMDGOALS))
	$(MAKE) -s -j$(JOBS) all tools
	$(MAKE) -s fuzzer
	tests/fuzz/run build/fuzz-O$(FUZZ_LEVEL)/fuzzer build/fuzz -max_total_time=$(FUZZ_SECONDS) $(FUZZ)
