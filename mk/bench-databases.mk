# make bench-databases   measures database failovers beside HAProxy; SCENARIOS=NAME... picks some

.PHONY: bench-databases

bench-databases:
	$(MAKE) -s -j$(JOBS) all
	bench/databases $(SCENARIOS)
