# ep-disconnect, the only program that links libnetfilter_conntrack, libnftables and libmnl.

PROGRAMS += ep-disconnect

$(BIN)/ep-disconnect: $(call objects,src/disconnect)
