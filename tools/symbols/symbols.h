/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of rkt-io-symbols share. */
#ifndef SYMBOLS_H
#define SYMBOLS_H

#include <elfutils/libdwfl.h>

#include "abi/debug.h"

/* modules.c: the enclave's image, and the files of these mappings. Their names gain a NUL. */
extern Dwfl *dwfl;
extern Dwfl_Module *kernel;

void modules_load(const char *enclave_path, struct debug_mapping *mappings, size_t count);
/* Prints a name from the enclave, without control characters. */
void print_text(const char *text);
void print_symbol(const char *name);

/* frames.c: `address` is shown, and `within` is in the frame's instruction. */
void print_frame(Dwarf_Addr address, Dwarf_Addr within, const struct debug_mapping *mapping);

/* unwind.c */
void print_crash(const struct debug_crash *crash);

/* perf_map.c: code without a symbol goes by `filler`. */
void print_perf_map(Dwfl_Module *module, Dwarf_Addr start, Dwarf_Addr end, const char *filler);

#endif
