// SPDX-License-Identifier: GPL-2.0
/* rkt-io-run: from the command line to the program's exit status. */
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "abi/host.h"
#include "abi/linger.h"
#include "host/own_folder.h"
#include "host/report.h"
#include "loader/bundle/bundle.h"
#include "loader/console/console.h"
#include "loader/console/signals.h"
#include "loader/debug/debug.h"
#include "loader/devices/devices.h"
#include "loader/devices/image/blank.h"
#include "loader/devices/io_calls.h"
#include "loader/devices/net.h"
#include "loader/devices/vfio/drive.h"
#include "loader/devices/vfio/interrupts.h"
#include "loader/devices/vfio/vfio.h"
#include "loader/folders/folders.h"
#include "loader/metrics/metrics.h"
#include "loader/named/lines.h"
#include "loader/named/named.h"
#include "loader/named/snapshots.h"
#include "loader/notices.h"
#include "loader/quoting/quoting.h"
#include "loader/scrub.h"
#include "loader/settings/command_line.h"
#include "loader/settings/encode.h"
#include "loader/settings/files/resolve.h"
#include "loader/sgx/enclave.h"
#include "loader/stats.h"
#include "loader/wake.h"

/* ../lib/rkt-io/NAME, seen from the folder of this program. */
static const char *library_file(const char *name)
{
	char room[PATH_MAX];
	const char *folder = own_folder(room);

	if (!folder)
		report_fail("cannot find where rkt-io is installed: /proc/self/exe: %m");
	return text_format("%.*slib/rkt-io/%s", (int)(basename(folder) - folder), folder, name);
}

static void require(bool succeeded, const struct device_error *error)
{
	if (!succeeded)
		report_fail("%s", error->text);
}

static struct device *opened(struct device *device, const struct device_error *error)
{
	require(device, error);
	return device;
}

static void create_missing_disks(const struct options *options)
{
	struct device_error error;

	for (unsigned int i = 0; i < options->disk_count; i++) {
		const struct disk_options *disk = &options->disks[i];

		if (disk->create_size)
			require(blank_create(disk->source, disk->create_size, &error), &error);
	}
}

static const struct host_pci *start_devices(const struct options *options)
{
	const uint8_t *mac = options->has_mac ? options->mac : NULL;
	struct device *devices[LAUNCH_MAX_DISKS + 2];
	const struct host_pci *pci;
	struct device_error error;
	unsigned int count = 0;

	for (unsigned int i = 0; i < options->disk_count; i++) {
		struct nvme_options disk = {
			.path = options->disks[i].source,
			.read_only = options->disks[i].mode != LAUNCH_DISK_WRITABLE,
			.host_cache = options->host_cache,
			.allows_snapshots = options->run_name,
			.cpus = options->cpus,
		};

		if (options->io != IO_DIRECT)
			require(io_calls_open_disk(&disk, &error), &error);
		else if (vfio_address(disk.path))
			devices[count++] = opened(drive_open(&disk, &error), &error);
		else if (!options->disks[i].on_uring)
			devices[count++] = metrics_watch_disk(
				i, snapshots_offer(i, opened(nvme_open(&disk, &error), &error)));
		else
			require(uring_open(&disk, i, &error), &error);
	}
	if (options->io != IO_DIRECT) {
		require(!options->net.tap || io_calls_open_tap(options->net.tap, mac, &error),
			&error);
		devices[count++] = io_calls_device(options->io);
	} else if (options->net.tap || options->net.is_user || options->container) {
		struct net_options card = {
			.tap = options->net.tap,
			.user = &options->user_network,
			.container = options->container,
			.kept_port = options->metrics.port,
			.mac = mac,
			.mtu = options->nic.mtu,
		};

		devices[count++] = metrics_watch_card(opened(net_open(&card, &error), &error));
	}
	if (options->net.real_card)
		devices[count++] = opened(vfio_open_card(options->net.real_card, &error), &error);
	if (*options->net.xdp.interface &&
	    !xdp_open(&options->net.xdp, options->addresses.items, options->addresses.count,
		      options->nic.mtu, &error))
		report_fail("%s", error.text);
	if (rings_monitor())
		devices[count++] = rings_monitor();
	report_at_end(vfio_give_back);
	report_at_end(devices_stop);
	pci = devices_start(devices, count, options->cpus, &error);
	if (!pci)
		report_fail("%s", error.text);
	return pci;
}

static void device_process_died(const char *cause)
{
	enclave_fail("%s", cause);
}

static void describe_launch(struct buffer *launch, struct options *options)
{
	resolve_secrets(options);
	encode_for_launch(launch, options);
	resolve_forget_secrets(options);
}

static bool has_encrypted_disk(const struct options *options)
{
	for (unsigned int i = 0; i < options->disk_count; i++) {
		if (options->disks[i].has_key || options->disks[i].has_pin)
			return true;
	}
	return false;
}

static void build_enclave(const struct options *options)
{
	const char *archives[3] = { library_file("init.cpio.zst") };
	struct enclave_config config = {
		.layout = options->layout,
		.xfrm = options->xfrm,
		.elf_path = library_file("enclave.elf"),
		.initrd_paths = archives,
		.initrd_count = 1,
		.cpus = options->cpus,
		.memory = options->memory,
		.address_bits = options->address_bits,
		.takes_fewer_addresses = !options->has_address_bits,
	};

	if (has_encrypted_disk(options))
		archives[config.initrd_count++] = library_file("unlock.cpio.zst");
	if (options->run_name)
		archives[config.initrd_count++] = library_file("attach.cpio.zst");
	if (options->sgx_costs)
		enclave_charge_costs();
	if (options->bundle ? enclave_build_signed(options->sgx, options->bundle) :
			      enclave_build(options->sgx, &config))
		report_fail("%s", enclave_error());
	if (options->sgx_costs && !enclave_is_emulated())
		report_warn("warning: --sgx-costs is ignored, since this enclave runs on SGX");
	report_info("%s enclave with %u CPUs and %llu MiB",
		    enclave_is_emulated() ? "emulated" : "hardware", options->cpus,
		    (unsigned long long)options->memory >> 20);
}

static long serve(unsigned int cpu, unsigned long call, const unsigned long args[4])
{
	(void)cpu;
	if (call == HOST_CONSOLE_NOTIFY)
		return console_notify(args[0]);
	if (call == HOST_DOOR_NOTIFY)
		return lines_notify(args[0]);
	if (call == HOST_IO_CALL)
		return io_calls_serve(args[0]);
	if (call == HOST_NOTICE)
		return notices_serve(args[0]);
	if (call == HOST_QUOTING)
		return quoting_call(args[0]);
	if (call == HOST_DEBUG && args[0] == DEBUG_FOLDER_REQUEST)
		return folders_request(args[1], args[2]);
	if (call == HOST_DEBUG)
		return debug_host_call(args);
	return devices_host_call(call, args[0], args[1], args[2], args[3]);
}

static void print_kernel_log(const char *text, size_t size)
{
	fwrite(text, 1, size, stderr);
}

static void print_last_lines(const char message[LAUNCH_MESSAGE_SIZE])
{
	for (size_t start = 0, size; start < LAUNCH_MESSAGE_SIZE && message[start];
	     start += size + 1) {
		size = strnlen(message + start, LAUNCH_MESSAGE_SIZE - start);
		report_warn("%.*s", (int)size, message + start);
	}
}

int main(int argc, char **argv)
{
	static struct options options;
	struct enclave_host host = { .serve = serve };
	const struct launch_result *result;
	const struct host_console *console;
	struct launch_streams streams;
	struct buffer launch = { 0 };
	struct device_error error;
	unsigned int cut_short;
	int status;

	(void)argc;
	console_find_streams(&streams);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	command_line_read(&options, argv);
	options.streams = streams;
	options.has_streams = true;
	resolve_files(&options);
	report_verbose = options.verbose;
	if (options.verbose) {
		host.flags |= HOST_BOOT_VERBOSE;
		host.log = print_kernel_log;
	}

	named_claim(&options);
	status = wake_init(options.cpus);
	if (status)
		report_fail("cannot set up %u virtual CPUs: %s", options.cpus, strerror(-status));
	create_missing_disks(&options);
	/*
	 * The device process must never hold a key. And with zero-copy, the interface may stop
	 * receiving until the enclave runs, so a passphrase could not arrive by then.
	 */
	if (options.net.xdp.zero_copy) {
		describe_launch(&launch, &options);
		buffer_hide_from_children(&launch);
		scrub_thread();
		host.pci = start_devices(&options);
	} else {
		host.pci = start_devices(&options);
		describe_launch(&launch, &options);
		scrub_thread();
	}
	host.launch = launch.bytes;
	host.launch_size = launch.size;
	stats_open(&options);
	quoting_init(options.aesm);

	debug_prepare(folders_start(&options));
	if (options.bundle)
		console_limit_sighup(bundle_takes_reloads(options.bundle),
				     options.bundle->policy->flags & POLICY_CONSOLE);
	host.console = console = console_start();
	if (!devices_watch(device_process_died, &error) || !vfio_forward_interrupts(&error))
		report_fail("%s", error.text);
	build_enclave(&options);
	if (enclave_fallback_cause())
		report_warn(
			"warning: %s, so the enclave is emulated and protects nothing; --sgx emulated hides this line",
			enclave_fallback_cause());
	if (!options.bundle)
		host.debug = debug_start(&options, &streams, library_file("enclave.elf"));
	host.door = named_start();
	metrics_start(&options);
	status = enclave_run(&host);
	lines_finish();
	if (status < 0)
		report_fail("%s", enclave_error());

	cut_short = user_network_drain(options.linger_seconds, signals_are_hurried);
	/* The images are free again before a slow reader has taken the last output. */
	devices_stop();
	vfio_give_back();
	if (!console_finish() && !status)
		status = STATUS_RUNTIME_FAILURE;
	debug_explain_end(status);
	result = &console->result;
	print_last_lines(result->message);
	if (*result->message && status == STATUS_RUNTIME_FAILURE)
		report_exit(status);
	if (cut_short) {
		report_warn("%u TCP connection%s " LINGER_RESET ": %s", cut_short,
			    cut_short == 1 ? " was" : "s were",
			    signals_are_hurried() ? LINGER_HURRIED : LINGER_STALLED);
		status = status ?: STATUS_RUNTIME_FAILURE;
	}
	stats_write(&options, result, &console->memory_result);
	report_exit(status);
}
