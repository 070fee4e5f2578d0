# SPDX-License-Identifier: GPL-2.0
obj-y += checksum.o copy.o inat.o insn.o uaccess.o

# The tables of x86's instruction decoder.
quiet_cmd_inat_tables = GEN     $@
      cmd_inat_tables = $(AWK) -f $(real-prereqs) > $@

$(obj)/inat-tables.c: $(srctree)/arch/x86/tools/gen-insn-attr-x86.awk \
		      $(srctree)/arch/x86/lib/x86-opcode-map.txt
	$(call cmd,inat_tables)

$(obj)/inat.o: $(obj)/inat-tables.c
