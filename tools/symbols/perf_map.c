// SPDX-License-Identifier: GPL-2.0
/* Lists functions as perf expects for code in anonymous memory: START SIZE NAME. */
#include <err.h>
#include <gelf.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "symbols.h"

struct function {
	Dwarf_Addr start, size;
	const char *name;
};

/* Of several names for one address, the one that a person would have written comes first. */
static int compare(const void *left, const void *right)
{
	const struct function *a = left, *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	return (!a->size - !b->size)					  ?:
		       (int)(strspn(a->name, "_") - strspn(b->name, "_")) ?:
		       (int)(strlen(a->name) - strlen(b->name));
}

static bool is_code(Elf *elf, GElf_Word section, const GElf_Sym *symbol)
{
	int type = GELF_ST_TYPE(symbol->st_info);
	GElf_Shdr header;

	return (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE) &&
	       gelf_getshdr(elf_getscn(elf, section), &header) && header.sh_flags & SHF_EXECINSTR;
}

static size_t find_functions(Dwfl_Module *module, struct function **functions)
{
	int symbol_count = MAX(module ? dwfl_module_getsymtab(module) : 0, 1);
	size_t count = 0;

	*functions = calloc(symbol_count, sizeof(**functions));
	if (!*functions)
		errx(1, "out of memory");
	for (int i = 1; i < symbol_count; i++) {
		Dwarf_Addr address;
		GElf_Word section;
		GElf_Sym symbol;
		Elf *elf;
		const char *name =
			dwfl_module_getsym_info(module, i, &symbol, &address, &section, &elf, NULL);

		if (name && *name && is_code(elf, section, &symbol))
			(*functions)[count++] = (struct function){ address, symbol.st_size, name };
	}
	qsort(*functions, count, sizeof(**functions), compare);
	return count;
}

static void print_gap(Dwarf_Addr start, Dwarf_Addr end, const char *filler)
{
	if (start >= end)
		return;
	printf("%" PRIx64 " %" PRIx64 " [", start, end - start);
	print_text(filler);
	puts("]");
}

void print_perf_map(Dwfl_Module *module, Dwarf_Addr start, Dwarf_Addr end, const char *filler)
{
	struct function *functions;
	size_t count = find_functions(module, &functions);

	for (struct function *each = functions; each < functions + count; each++) {
		struct function *next = each + 1;
		Dwarf_Addr size = each->size;

		if (each->start < start || each->start >= end)
			continue;
		/* Assembly often gives no size. */
		while (!size && next < functions + count)
			size = next++->start - each->start;
		size = MIN(size, end - each->start);
		if (!size)
			continue;
		print_gap(start, each->start, filler);
		printf("%" PRIx64 " %" PRIx64 " ", each->start, size);
		print_symbol(each->name);
		putchar('\n');
		start = each->start + size;
	}
	print_gap(start, end, filler);
	free(functions);
}
