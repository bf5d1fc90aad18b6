# make bench   measures endpipe beside its peers; BENCH=PART... picks parts, and RUNS=N the repeats

BENCH_TOOLS = $(patsubst bench/%.c,$(OBJ)/tools/bench-%,$(wildcard bench/*.c))

$(OBJ)/tools/bench-%: $(OBJ)/bench/%.o $(OBJ)/libendpipe.a
	$(link)

.PHONY: bench
tools: $(BENCH_TOOLS)

bench: $(filter setup,$(MAKECMDGOALS))
	$(MAKE) -s -j$(JOBS) all tools
	bench/run $(BENCH)
