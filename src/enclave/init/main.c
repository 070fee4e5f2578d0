// SPDX-License-Identifier: GPL-2.0
/*
 * init, process 1 of the enclave. It sets up the network and the disks as the launch description
 * says, runs the user's program, and ends the run with its status.
 *
 * docs/internals/glossary.md defines the terms of this folder, such as run, owner and helper.
 */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "enclave/init/control.h"
#include "enclave/init/disks/disks.h"
#include "enclave/init/disks/folders.h"
#include "enclave/init/disks/root.h"
#include "enclave/init/door/door.h"
#include "enclave/init/end.h"
#include "enclave/init/files.h"
#include "enclave/init/launch.h"
#include "enclave/init/network/linger.h"
#include "enclave/init/network/network.h"
#include "enclave/init/network/wireguard.h"
#include "enclave/init/owner/key_service.h"
#include "enclave/init/owner/provision.h"
#include "enclave/init/owner/secret_files.h"
#include "enclave/init/program/program.h"
#include "enclave/init/program/start.h"
#include "enclave/init/program/sysctl.h"
#include "enclave/init/program/user.h"
#include "enclave/init/shutdown.h"
#include "enclave/init/supervise.h"

static void configure_kernel(struct description *description)
{
	const char *hostname = description->hostname;

	if (hostname && sethostname(hostname, strlen(hostname)))
		fail("--hostname %s: %m", hostname);
	network_prepare(description);
	for (size_t i = 0; i < description->sysctls.count; i++)
		sysctl_apply(description->sysctls.items[i]);
	network_start(description);
}

int main(void)
{
	static struct description description;
	bool root_lacks_something, has_door;
	struct user user;
	int status;

	umask(022);
	control_open();
	end_set_shutdown(shut_down);
	supervise_init();
	mount_special("proc", "/proc", 0, NULL);
	mount_special("sysfs", "/sys", 0, NULL);
	launch_take_description(&description);
	linger_set_patience(description.linger_seconds);
	has_door = door_find();

	/* All that can be wrong with the user's input comes before the first write to a disk. */
	configure_kernel(&description);
	disks_find(&description);
	provision_await(&description);
	key_service_ask(&description);
	disks_unlock(&description);
	key_service_claim(&description);
	wireguard_start(&description);
	disks_mount();
	enter_root(disk_folder(0));
	start_apply(&description);
	user_find(&user, description.user);
	return_to_initramfs();
	folders_mount(&description, user.uid, user.gid);
	root_lacks_something = root_survey(&description);

	disks_allow_writes(user.uid, user.gid);
	root_assemble(&description, root_lacks_something);
	secret_files_write(&description, user.uid, user.gid);
	program_prepare(&description, &user, has_door || description.reports_output);
	door_open(&description, &user);
	status = program_run(&description, &user);
	door_close();
	program_end(&description, status);
}
