/* SPDX-License-Identifier: GPL-2.0 */
/* One read-only segment whose file offsets are its addresses, so that it needs no loading. */
PHDRS {
	text PT_LOAD FLAGS(5) FILEHDR PHDRS;
	dynamic PT_DYNAMIC FLAGS(4);
	unwind PT_GNU_EH_FRAME;
}

SECTIONS {
	. = SIZEOF_HEADERS;
	.hash : { *(.hash) } :text
	.gnu.hash : { *(.gnu.hash) }
	.dynsym : { *(.dynsym) }
	.dynstr : { *(.dynstr) }
	.gnu.version : { *(.gnu.version) }
	.gnu.version_d : { *(.gnu.version_d) }
	.dynamic : { *(.dynamic) } :text :dynamic
	.eh_frame_hdr : { *(.eh_frame_hdr) } :text :unwind
	.eh_frame : { *(.eh_frame) } :text
	.text : { *(.text*) *(.rodata*) }
	/DISCARD/ : { *(.note*) *(.comment) *(.discard*) *(.data*) *(.bss*) }
}

VERSION {
	LINUX_2.6 {
	global:
		__vdso_*;
	local:
		*;
	};
}
