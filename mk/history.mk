# ep-history serves the replay and why pipelines. It links the jobs' code, so that its reasons are
# the ones that decided.
PROGRAMS += ep-history
LIBS += -pthread

$(BIN)/ep-history: $(call objects,src/history/*.c) \
	$(filter-out %/main.o,$(call objects,src/compute/*.c))

# Each file in tests/preload/ is a library that tests put in LD_PRELOAD.
tools: $(patsubst tests/preload/%.c,$(OBJ)/tools/%.so,$(wildcard tests/preload/*.c))

$(OBJ)/tools/%.so: tests/preload/%.c
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -std=c11 $(WARNINGS) $(WERROR) -O2 -shared -fPIC -o $@ $<
