# SPDX-License-Identifier: GPL-2.0
# Builds the rkt-io command: a small script, and a copy of the package tools/rkt_io that it finds
# by its own place. Also includes the compiled programs that the command and the loader start.

PYTHON_LIB := $(LIB)/python
COMMAND_SRCS := $(sort $(shell find tools/rkt_io -name '*.py'))

# Depending on the folders notices a module that is gone.
$(BIN)/rkt-io: tools/rkt_io_main.py $(COMMAND_SRCS) $(sort $(dir $(COMMAND_SRCS))) tools/build.mk
	@echo "  PYTHON  $(@F)"
	@rm -rf $(PYTHON_LIB) && install -d $(PYTHON_LIB)
	@for file in $(COMMAND_SRCS:tools/%=%); do \
		install -D -m 644 tools/$$file $(PYTHON_LIB)/$$file || exit; done
	@install -D -m 755 $< $@

PRODUCTS += $(BIN)/rkt-io

# A signed enclave records the version.
$(LIB)/init.packages: $(VERSION_FILE)

include tools/image-agent/build.mk
include tools/integrity/build.mk
include tools/relay/build.mk
include tools/symbols/build.mk
