// SPDX-License-Identifier: GPL-2.0
/*
 * Fits the host's options to an owner's bundle, or to the configuration that will become one. This
 * is for clear errors: a production enclave enforces its own settings.
 */
#include "loader/settings/signed.h"

#include <string.h>
#include <unistd.h>

#include "host/report.h"
#include "loader/bundle/bundle.h"
#include "loader/settings/configuration.h"
#include "loader/settings/disks.h"
#include "loader/settings/files/inputs.h"
#include "loader/settings/flags.h"

#define CONFIGURATION "the configuration"

static void refuse_owners_flags(const struct options *options)
{
	const char *way = options->signed_path ? "--signed" : "a configuration";

	for_each_setting(row) {
		if (flag_was_given(row) &&
		    (row->giver == GIVER_OWNER ||
		     (row->giver == GIVER_DEBUGGING && options->signed_path)))
			report_fail("--%s does not go with %s: the host chooses only the devices",
				    row->flag, way);
	}
	if (options->arguments.count)
		report_fail("%s: %s names the program", *options->arguments.items,
			    options->signed_path ? "with --signed, the bundle" : CONFIGURATION);
}

static struct bundle *read_bundle(const char *path)
{
	int fd = input_open(path);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	static struct bundle bundle;
	const char *problem;

	if (!file)
		report_fail("--signed %s: %m", path);
	problem = bundle_read(&bundle, file);
	if (problem && ferror(file))
		report_fail("--signed %s: %m", path);
	if (problem)
		report_fail("%s %s", path, problem);
	fclose(file);
	return &bundle;
}

static void append_text(struct text_list *list, const struct launch_record *record)
{
	char *text = text_format("%.*s", (int)record->size, (const char *)(record + 1));

	list_append(list, &text, sizeof(text));
}

/* Takes only what the host must know. Text is copied, as the pages go once the enclave is built. */
static void take_bundle(struct options *options)
{
	const struct bundle *bundle = options->bundle = read_bundle(options->signed_path);
	const struct launch_record *record = NULL;
	struct disk_options *disk = NULL;

	options->cpus = bundle->params->cpus;
	options->memory = bundle->params->memory;
	options->network = bundle->policy->flags & POLICY_NETWORK;
	options->takes_host_dns = bundle->policy->flags & POLICY_HOST_DNS;
	while ((record = bundle_next_record(bundle, record))) {
		const char *value = (const char *)(record + 1);

		if (record->tag == LAUNCH_DISK)
			disk = disk ? options_add_disk(options) : options->disks;
		if (record->tag == LAUNCH_DISK && disk && record->size == sizeof(disk->mode))
			memcpy(&disk->mode, value, record->size);
		if (record->tag == LAUNCH_DISK_AT && disk)
			disk->at = text_format("%.*s", (int)record->size, value);
		if (record->tag == SIGNED_HOST_VARIABLE)
			append_text(&options->host_variables, record);
		/* They may turn IPv6 off. */
		if (record->tag == LAUNCH_SYSCTL)
			append_text(&options->sysctls, record);
		options->has_owner |= record->tag == SIGNED_OWNER;
		options->uses_key_service |= record->tag == SIGNED_KEY_SERVICE;
	}
}

static void take_configuration(struct options *options)
{
	struct configuration_mistake mistake;

	if (!configuration_read(options, options->configuration_fd, &mistake))
		report_fail(CONFIGURATION ": %s", mistake.text);
	close(options->configuration_fd);
	/* The secrets come with the launch, so the enclave waits for nobody. */
	options->has_owner = false;
}

static void attach_disk(struct options *options, const struct disk_options *given)
{
	struct disk_options *disk = disk_at(options, given->at ?: "/");

	if (!disk)
		report_fail("--disk: %s has no disk at %s%s", options->signed_path ?: CONFIGURATION,
			    given->at, options->signed_path ? "; see `rkt-io inspect`" : "");
	if (given->key_file || given->has_verity || given->raw ||
	    (given->read_only && disk->mode != LAUNCH_DISK_READ_ONLY))
		report_fail("--disk %s: give only SOURCE,at=DIR; %s and its owner decide the rest",
			    given->source, options->signed_path ?: CONFIGURATION);
	disk->source = given->source;
	disk->on_uring = given->on_uring;
	disk->create_size = given->create_size;
}

/* -e and --dns are the owner's, but for what the owner has left to the host. */
static void set_supplied_aside(struct options *options)
{
	options->supplied_variables = options->variables;
	options->variables = (struct text_list){ 0 };
	options->supplied_name_servers = options->name_servers;
	options->name_servers = (struct address_list){ 0 };
}

static void check_supplied(const struct options *options, const char *name)
{
	if (options->supplied_name_servers.count && !options->takes_host_dns)
		report_fail("--dns: %s lacks `dns = \"host\"`, so its owner names the name servers",
			    name);
	if (options->supplied_variables.count > SIGNED_MAX_SECRETS)
		report_fail("--env: the host may set up to %d variables", SIGNED_MAX_SECRETS);
	for (char **each = options->supplied_variables.items; each && *each; each++) {
		if (!texts_hold(&options->host_variables, *each))
			report_fail("--env %.*s: it is not among the host-variables of %s",
				    (int)strcspn(*each, "="), *each, name);
	}
}

void signed_apply(struct options *options)
{
	const char *name = options->signed_path ?: CONFIGURATION;
	unsigned int given_count = options->disk_count;
	struct disk_options given[LAUNCH_MAX_DISKS];

	refuse_owners_flags(options);
	set_supplied_aside(options);
	memcpy(given, options->disks, sizeof(given));
	options->disk_count = 0;
	options_add_disk(options);
	if (options->signed_path)
		take_bundle(options);
	else
		take_configuration(options);
	check_supplied(options, name);

	for (unsigned int i = 0; i < given_count; i++)
		attach_disk(options, &given[i]);
	for (unsigned int i = 1; i < options->disk_count; i++) {
		if (!options->disks[i].source)
			report_fail("%s needs --disk SOURCE,at=%s", name, options->disks[i].at);
	}
	/* Otherwise the card that --key-service implies would take the blame. */
	if (options->key_services.count && !(options->bundle && options->uses_key_service))
		return;
	if (options_have_card(options) && !options->network)
		report_fail("%s %s `network = true`, so it takes no network", name,
			    options->bundle ? "was signed without" : "lacks");
	if (!options_have_card(options) && options->has_owner && !options->uses_key_service)
		report_fail("%s waits for its owner, so it needs a network; add --net or -p", name);
}
