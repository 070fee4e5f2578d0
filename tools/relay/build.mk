# SPDX-License-Identifier: GPL-2.0
# rkt-io-relay, the far end of --via.

$(BIN)/rkt-io-relay: tools/relay/main.c src/host/runs_folder.h
	@mkdir -p $(@D)
	@echo "  CC      $(@F)"
	@$(CC) $(HOST_CFLAGS) $(WARNINGS) -fPIE -pie -pthread -Wl,-z,relro,-z,now,-z,noexecstack $< -o $@

PRODUCTS += $(BIN)/rkt-io-relay
