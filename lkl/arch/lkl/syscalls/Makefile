# SPDX-License-Identifier: GPL-2.0
# The system call numbers and table are those of x86-64.

table := $(srctree)/arch/x86/entry/syscalls/syscall_64.tbl
numbers := arch/lkl/include/generated/uapi/asm/unistd_64.h
entries := arch/lkl/include/generated/asm/syscalls_64.h

quiet_cmd_generate = GEN     $@
      cmd_generate = mkdir -p $(@D); $(CONFIG_SHELL) $(srctree)/scripts/$(script) --abis common,64 $< $@

$(numbers): script := syscallhdr.sh --emit-nr
$(entries): script := syscalltbl.sh
$(numbers) $(entries): $(table) FORCE
	$(call if_changed,generate)

targets += $(addprefix ../../../,$(numbers) $(entries))

PHONY += all
all: $(numbers) $(entries)
	@:
