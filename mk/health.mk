# ep-health speaks HTTP/2 for the gRPC check.
LIBS += $(shell $(PKG_CONFIG) --libs libnghttp2 2>/dev/null)
# The C library's parser of DNS messages, for answers that come over TCP.
LIBS += -lresolv

$(OBJ)/tools/allow-verdict: $(OBJ)/src/health/allow.o $(OBJ)/src/health/reason.o
