# SPDX-License-Identifier: GPL-2.0
# The enclave's edge: entry and exit, host calls, host memory, pages and rings.

EDGE_SOURCES := $(wildcard src/enclave/*.c src/enclave/*.S src/enclave/rings/*.c)
EDGE_OBJS := $(EDGE_SOURCES:src/%=$(B)/%.o)
ENCLAVE_OBJS += $(EDGE_OBJS)

$(EDGE_OBJS): $(B)/%.o: src/%
	@mkdir -p $(@D)
	@echo "  CC      $<"
	@$(CC) $(ENCLAVE_CFLAGS) $(WARNINGS) -Wa,--noexecstack -MMD -MP -MT $@ -c $< -o $@

-include $(EDGE_OBJS:.o=.d)
