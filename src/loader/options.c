// SPDX-License-Identifier: GPL-2.0
/* Reads the command line by the option table, and checks the options against each other. */
#include "loader/options.h"

#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "loader/option_table.h"
#include "loader/report.h"
#include "loader/values.h"
#include "loader/version.h"

#define USAGE "rkt-io-run [OPTIONS] IMAGE PROGRAM [ARGS...]"
#define HELP_COLUMN 28
#define DEFAULT_MEMORY (2ULL << 30)
#define MOST_DEFAULT_CPUS 8
#define IPV6_MIN_MTU 1280

static void print_row(const struct option_row *row)
{
	int column = row->letter ? printf("  -%c, ", row->letter) : printf("      ");

	column += printf("--%s", row->name);
	if (row->value)
		column += printf(" %s", row->value);
	if (column >= HELP_COLUMN) {
		putchar('\n');
		column = 0;
	}
	for (const char *line = row->help; *line; column = 0) {
		int size = strcspn(line, "\n");

		printf("%*s%.*s\n", HELP_COLUMN - column, "", size, line);
		line += size + !!line[size];
	}
}

static void print_help(void)
{
	puts("Usage: " USAGE "\n\n"
	     "Runs PROGRAM from the ext4, xfs or LUKS disk IMAGE inside an SGX enclave.\n"
	     "IMAGE and SOURCE are files, block devices, or pci:ADDRESS[,ns=N][,prp].\n"
	     "Options end at IMAGE.");
	for (const struct option_row *row = option_table; row->name; row++) {
		if (row->heading)
			printf("\n%s:\n", row->heading);
		print_row(row);
	}
	puts("\nThe exit status is the program's, or 128 plus its fatal signal; 125 when the\n"
	     "runtime fails, 126 when PROGRAM cannot be run, and 127 when it is not found.");
}

static void end_after_printing(void)
{
	if (fflush(stdout))
		report_fail("cannot write to standard output: %m");
	report_exit(0);
}

/*
 * getopt_long() would accept abbreviations, which the next new option breaks. `name_size` is that
 * of the option's name in the word, dashes included.
 */
static const struct option_row *find_row(const char *word, int name_size)
{
	for (const struct option_row *row = option_table; row->name; row++) {
		if (word[1] != '-' ? word[1] == row->letter :
				     (int)strlen(row->name) == name_size - 2 &&
					     !strncmp(word + 2, row->name, name_size - 2))
			return row;
	}
	report_fail("unknown option %.*s; see rkt-io-run --help",
		    word[1] == '-' ? name_size : (int)strlen(word), word);
}

static const char *set_option(struct options *options, const struct option_row *row,
			      const char *value)
{
	if (row->set)
		return row->set(options, value);
	if (!parse_boolean(value, (bool *)((char *)options + row->offset)))
		return "expected on or off";
	return NULL;
}

/* Returns the word after the option and its value. */
static char **parse_option(struct options *options, char **words)
{
	const char *word = *words++, *value = NULL, *problem;
	int name_size = word[1] == '-' ? strcspn(word, "=") : 2;
	const struct option_row *row = find_row(word, name_size);

	if (word[name_size])
		value = word + name_size + (word[name_size] == '=');
	else if (!row->value)
		value = "on";
	else if (*words)
		value = *words++;
	if (!value || !*value)
		report_fail("%.*s needs a value: %s", name_size, word, row->value ?: "on|off");
	problem = set_option(options, row, value);
	if (problem)
		report_fail("%.*s %s: %s", name_size, word, value, problem);
	return words;
}

/* One core is left to the software devices. */
static unsigned int default_cpus(void)
{
	cpu_set_t allowed;
	long cores = sched_getaffinity(0, sizeof(allowed), &allowed) ?
			     sysconf(_SC_NPROCESSORS_ONLN) :
			     CPU_COUNT(&allowed);

	return cores < 2 ? 1 : cores > MOST_DEFAULT_CPUS ? MOST_DEFAULT_CPUS : cores - 1;
}

static void check_network(const struct options *options)
{
	const char *needs_card = options->addresses.count ? "--ip" :
				 options->gateways.count  ? "--gateway" :
				 options->mtu		  ? "--mtu" :
				 options->has_mac	  ? "--mac" :
							    NULL;

	if (needs_card && !options_have_card(options))
		report_fail("%s needs a network; add --net tap:NAME or --net pci:ADDRESS",
			    needs_card);
	if (options->has_mac && options->real_card)
		report_fail("--mac is for a TAP; %s keeps its own address", options->real_card);
	for (unsigned int i = 0; i < options->addresses.count; i++) {
		if (options->addresses.items[i].version == 6 && options->mtu &&
		    options->mtu < IPV6_MIN_MTU)
			report_fail("--mtu %u: IPv6 needs at least %d", options->mtu, IPV6_MIN_MTU);
	}
}

void options_parse(struct options *options, char **argv)
{
	char **words = argv + !!*argv;

	*options = (struct options){
		.sgx = ENCLAVE_AUTO,
		.cpus = default_cpus(),
		.memory = DEFAULT_MEMORY,
		.hostname = "rkt-io",
		.disk_count = 1,
		.host_cache = true,
	};
	while (*words && (*words)[0] == '-' && (*words)[1]) {
		if (!strcmp(*words, "--")) {
			words++;
			break;
		}
		words = parse_option(options, words);
		if (options->help)
			print_help();
		else if (options->version)
			printf("rkt-io-run %s (Linux %s)\n", rkt_io_version, linux_version);
		if (options->help || options->version)
			end_after_printing();
	}

	if (!*words || !**words)
		report_fail("no image given; usage: " USAGE);
	options->disks[0].source = *words++;
	if (*words && !strcmp(*words, "--"))
		words++;
	else if (*words && **words == '-')
		report_fail("%s comes after the image; options go before it", *words);
	if (!*words)
		report_fail("no program given to run from %s; usage: " USAGE,
			    options->disks[0].source);
	options->arguments = words;

	if (options->read_only && options->ephemeral)
		report_fail("--read-only and --ephemeral exclude each other; choose one");
	options->disks[0].mode = options->read_only ? LAUNCH_DISK_READ_ONLY :
				 options->ephemeral ? LAUNCH_DISK_EPHEMERAL :
						      LAUNCH_DISK_WRITABLE;
	check_network(options);
}
