# make bench-databases   measures database failovers beside HAProxy; INCIDENTS=NAME... picks some

.PHONY: bench-databases

bench-databases:
	$(MAKE) -s -j$(JOBS) all tools
	bench/databases $(INCIDENTS)
