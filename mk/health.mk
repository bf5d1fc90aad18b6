# ep-health speaks HTTP/2 for the gRPC check.
LIBS += $(shell $(PKG_CONFIG) --libs libnghttp2 2>/dev/null)
