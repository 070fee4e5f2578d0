// SPDX-License-Identifier: GPL-2.0
/* Opens the control device, and takes the launch description from it. */
#include "enclave/init/control.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <unistd.h>

#include "enclave/init/end.h"

int control_fd;

void control_open(void)
{
	if (mount("devtmpfs", "/dev", "devtmpfs", MS_NOSUID, NULL))
		_exit(STATUS_RUNTIME_FAILURE);
	/* The standard descriptors are kept free for the program. */
	while ((control_fd = open("/dev/null", O_RDWR)) >= 0 && control_fd < STDERR_FILENO)
		;
	control_fd = open("/dev/" CONTROL_DEVICE, O_RDONLY | O_CLOEXEC);
	if (control_fd < 0)
		_exit(STATUS_RUNTIME_FAILURE);
	unlink("/dev/" CONTROL_DEVICE);
}

void control_take_description(struct description *description)
{
	int size = ioctl(control_fd, CONTROL_LAUNCH_SIZE);
	char *untrusted_bytes = malloc(size);

	if (!untrusted_bytes || ioctl(control_fd, CONTROL_TAKE_LAUNCH, untrusted_bytes))
		fail("cannot take the launch description: %m");
	errno = -description_parse(description, untrusted_bytes, size);
	if (errno)
		fail("the loader's launch description is unusable: %m");
}
