# SPDX-License-Identifier: GPL-2.0
# rkt-io-symbols, which names code for the loader, and the script that does so for gdb.

SYMBOLS_SRCS := $(wildcard tools/symbols/*.c)
SYMBOLS_OBJS := $(SYMBOLS_SRCS:%.c=$(B)/%.o)

$(SYMBOLS_OBJS): $(B)/%.o: %.c
	@mkdir -p $(@D)
	@echo "  CC      $<"
	@$(CC) $(HOST_CFLAGS) $(WARNINGS) -fPIE -MMD -MP -MT $@ -c $< -o $@

$(BIN)/rkt-io-symbols: $(SYMBOLS_OBJS)
	@mkdir -p $(@D)
	@echo "  LD      $(@F)"
	@$(CC) -pie -Wl,-z,relro,-z,now,-z,noexecstack $^ -ldw -lelf -o $@

$(LIB)/gdb_script.py: tools/symbols/gdb_script.py
	@install -D -m 644 $< $@

-include $(SYMBOLS_OBJS:.o=.d)

PRODUCTS += $(BIN)/rkt-io-symbols $(LIB)/gdb_script.py
