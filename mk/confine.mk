# A build with AddressSanitizer or coverage must write its reports, so it is confined less.

$(OBJ)/lib/stage/confine.o: ALL_CPPFLAGS += $(if $(filter -fsanitize=%,$(CFLAGS)),-DIS_SANITIZED=true) \
	$(if $(filter --coverage -fprofile-arcs,$(CFLAGS)),-DCOVERAGE_DIR='"$(abspath $(OBJ))"')
