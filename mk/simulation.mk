# The seeded simulation, which is built and run with the unit tests. See tests/README.md.

$(OBJ)/unit/simulation: $(call objects,tests/simulation) $(OBJ)/libprograms.a $(OBJ)/libendpipe.a
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(LIBS)
