# make test-unit   runs the unit tests of the pure modules: no cluster, and only seconds

UNIT_TESTS = $(patsubst tests/unit/%.c,$(OBJ)/unit/%,$(wildcard tests/unit/*.c)) $(OBJ)/unit/simulation

$(OBJ)/unit/%: $(OBJ)/tests/unit/%.o $(OBJ)/libprograms.a $(OBJ)/libendpipe.a
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(LIBS) $(shell $(PKG_CONFIG) --libs cmocka)

.PHONY: test-unit unit-tests

unit-tests: $(UNIT_TESTS)

test-unit:
	$(MAKE) -s -j$(JOBS) unit-tests
	tests/run $(UNIT_TESTS)
