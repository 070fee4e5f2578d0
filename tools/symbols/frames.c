// SPDX-License-Identifier: GPL-2.0
/* Prints the lines of a backtrace. */
#include <dwarf.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "symbols.h"

struct place {
	const char *file;
	int line;
};

static void print_start(Dwarf_Addr address)
{
	static unsigned int count;

	printf("  #%-2u 0x%09" PRIx64 " ", count++, address);
}

static void print_place(struct place place)
{
	if (!place.file || !place.line)
		return;
	printf(" at ");
	print_text(basename(place.file));
	printf(":%d", place.line);
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) ? 0 : number;
}

static struct place place_of_call(Dwarf_Die *unit, Dwarf_Die *inlined)
{
	struct place place = { .line = number_of(inlined, DW_AT_call_line) };
	Dwarf_Files *files;

	if (!dwarf_getsrcfiles(unit, &files, NULL))
		place.file = dwarf_filesrc(files, number_of(inlined, DW_AT_call_file), NULL, NULL);
	return place;
}

/* Prints the functions that were inlined at `within`. Returns the place in the one that was not. */
static struct place print_inlined(Dwfl_Module *module, Dwarf_Addr address, Dwarf_Addr within)
{
	Dwarf_Die *unit, *innermost, *scopes = NULL;
	struct place place = { 0 };
	Dwarf_Addr bias;
	int count;

	/* For code without debugging information, libdw gives the nearest unit. */
	unit = dwfl_module_addrdie(module, within, &bias);
	if (!unit || dwarf_haspc(unit, within - bias) <= 0)
		return place;
	place.file = dwfl_lineinfo(dwfl_module_getsrc(module, within), NULL, &place.line, NULL,
				   NULL, NULL);
	if (dwarf_getscopes(unit, within - bias, &innermost) <= 0)
		return place;
	count = dwarf_getscopes_die(innermost, &scopes);
	for (int i = 0; i < count; i++) {
		if (dwarf_tag(&scopes[i]) != DW_TAG_inlined_subroutine)
			continue;
		print_start(address);
		print_text(dwarf_diename(&scopes[i]) ?: "??");
		print_place(place);
		printf(" (inlined)\n");
		place = place_of_call(unit, &scopes[i]);
	}
	free(scopes);
	free(innermost);
	return place;
}

void print_frame(Dwarf_Addr address, Dwarf_Addr within, const struct debug_mapping *mapping)
{
	Dwfl_Module *module = dwfl_addrmodule(dwfl, within);
	struct place place = { 0 };
	const char *name = NULL;
	Dwarf_Addr bias = 0;
	GElf_Off offset;
	GElf_Sym symbol;

	/* libdw gives the nearest module below. */
	if (module && !mapping &&
	    (module != kernel ||
	     !dwfl_module_address_section(module, &(Dwarf_Addr){ within }, &bias)))
		module = NULL;
	if (module) {
		name = dwfl_module_addrinfo(module, within, &offset, &symbol, NULL, NULL, NULL);
		place = print_inlined(module, address, within);
	}
	print_start(address);
	print_symbol(name ?: "??");
	if (name && !place.line)
		printf("+0x%" PRIx64, offset + address - within);
	print_place(place);
	if (mapping) {
		/* The address that addr2line takes for that file. */
		if (!module || !dwfl_module_getelf(module, &bias))
			bias = mapping->start - mapping->offset;
		printf(" (");
		print_text(mapping->name);
		printf("+0x%" PRIx64 ")", address - bias);
	}
	putchar('\n');
	/* What is known stays known if a later frame's file makes libdw crash. */
	fflush(stdout);
}
