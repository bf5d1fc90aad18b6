# make plugin      builds kubectl why as one file, and packs it into build/; DEB_ARCH=arm64 cross-compiles

PLUGIN_PACKAGES = libcjson libevent_core libcurl yaml-0.1 libssl libcrypto zlib

# What runs a stage of a pipeline uses Linux's own system calls. The plugin needs only its timers.
LINUX_ONLY = $(filter-out %/timer.o,$(call objects,lib/stage))

$(OBJ)/libportable.a: $(filter-out $(LINUX_ONLY),$(call objects,lib))
	rm -f $@ && $(AR) qcs $@ $^

# packaging/plugin chooses the libraries and the linker's flags, which differ between the systems.
$(BIN)/kubectl-why: $(call objects,src/why) $(OBJ)/packaging/static-glibc.o $(OBJ)/libportable.a
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

.PHONY: plugin
plugin: $(filter setup,$(MAKECMDGOALS))
	MAKE='$(MAKE)' packaging/plugin $(VERSION) $(PLUGIN_PACKAGES)
