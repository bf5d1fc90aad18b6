# ep-disconnect, the only program that links libnetfilter_conntrack.

PROGRAMS += ep-disconnect

$(BIN)/ep-disconnect: $(call objects,src/disconnect)
