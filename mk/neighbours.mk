# make bench-neighbours   times a failover beside each bad neighbour; RUNS=N sets the repeats

.PHONY: bench-neighbours

bench-neighbours:
	$(MAKE) -s -j$(JOBS) all tools
	bench/neighbours
